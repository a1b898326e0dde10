"""Whose code a file is. A launch gets the innermost line of the highest owner on its stack."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

Owners = list[tuple[str, int]]

# As in functions.hpp.
NOBODY, FRAMEWORK, LIBRARY, USER = range(4)

FRAMEWORKS = ("torch", "triton", "cupy", "cupyx", "numba", "jax")
_OF_TORCH = ("nn/", "optim/", "autograd/", "cuda/", "utils/", "distributed/", "serialization", "_")
_INSTALLED = re.compile(
    r".*/(?:(?:site|dist)-packages|lib(?:64)?/python3\.\d+|torchinductor_[^/]*)/"
)


def owners(scripts: str | None, is_command: bool, targets: Iterable[str] = ()) -> Owners:
    """Parts of a path, and their owners. The first that matches counts, and none is the user."""
    installed = ("/site-packages/", "/dist-packages/", *targets)
    return [
        ("/_warpmeter/", NOBODY),
        *((f"{folder}{name}/", FRAMEWORK) for folder in installed for name in FRAMEWORKS),
        *((folder, LIBRARY) for folder in installed),
        *((part, NOBODY) for part in ("/lib/python3.", "/lib64/python3.", "/torchinductor_")),
        # A command such as `vllm` is a script of five lines.
        *([(scripts + "/", NOBODY)] if scripts else []),
        # PyTorch, where it is installed from its sources.
        *((f"/torch/{part}", FRAMEWORK) for part in _OF_TORCH),
        *((part, USER) for part in ("<stdin>", "<ipython-input")),
        ("<string>", USER if is_command else NOBODY),
        ("<", NOBODY),
    ]


def pip_targets(environment: Mapping[str, str], cwd: str) -> list[str]:
    """What `pip install --target` filled, unless the user works in there too."""
    folders = (Path(cwd, entry) for entry in environment.get("PYTHONPATH", "").split(":"))
    apart = (
        one
        for one in map(Path, map(os.path.normpath, folders))
        if not Path(cwd).is_relative_to(one)
    )
    return [f"{one}/" for one in apart if any(one.glob("*.dist-info"))]


@cache
def own_owners() -> Owners:
    targets = pip_targets(os.environ, str(Path.cwd()))
    return owners(sysconfig.get_path("scripts"), sys.argv[:1] == ["-c"], targets)


def owner_of(file: str, known: Owners) -> int:
    return next((owner for part, owner in known if part in file), USER)


def short_file(file: str, cwd: str) -> str:
    """The name is then the same in every checkout and environment, and names no home."""
    return _INSTALLED.sub("", file).removeprefix(f"{cwd}/")
