"""What a library's kernel does, by its name. `library_kernels.toml` has the kinds."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=1 << 16)
def is_kind(kernel: str | None, kind: str) -> bool:
    """`kernel` is a name or a signature. For plain words it can be a mangled symbol too."""
    name, (some, unless) = kernel or "", _patterns(kind)
    return any(one.search(name) for one in some) and not any(one.search(name) for one in unless)


def compile_patterns() -> None:
    for kind in _table():
        _patterns(kind)


def of_kind(kernels: Iterable[str | None], kind: str) -> NDArray[np.bool_]:
    return np.array([is_kind(kernel, kind) for kernel in kernels], bool)


def words_of(kind: str) -> list[str]:
    """For a kind of plain words: the symbol of each of its kernels holds one of these."""
    return _table()[kind]["any"]


@cache
def _patterns(kind: str) -> list[list[re.Pattern[str]]]:
    return [list(map(re.compile, _table()[kind].get(key, ()))) for key in ("any", "unless")]


@cache
def _table() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
