"""The causes of `causes.toml`, and each one's fix in the terms of the program's framework."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from warpmeter.store.stored import StoredRun
from warpmeter.support.library_kernels import is_kind

FRAMEWORKS = ("pytorch", "jax", "cupy")


@cache
def causes() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def program_fix(code: str, variant: str | None, framework: str | None) -> str:
    texts = causes()[code][variant] if variant else causes()[code]
    return " ".join(
        filter(None, (texts["fix"], texts.get(framework or "other", texts.get("other"))))
    )


def framework_of(run: StoredRun, shapes: Sequence[Mapping[str, Any]]) -> str | None:
    """The one with most launches. A program that only calls libraries shows by its operators."""
    launches = {
        name: sum(shape["launches"] + 1 for shape in shapes if is_kind(shape["kernel"], name))
        for name in FRAMEWORKS
    }
    if any(launches.values()):
        return max(launches, key=launches.__getitem__)
    operators = (batch["operator"] for batch in run.batches("launches", ["operator"]))
    return "pytorch" if any(each.null_count < len(each) for each in operators) else None
