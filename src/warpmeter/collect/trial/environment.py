"""The variables that make an execution a trial: its orders, its fixes and its shield."""

import json
import os
import platform
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from warpmeter.collect.python.environment import STARTUP
from warpmeter.collect.request import Invocation, Request
from warpmeter.collect.trial.fixes import BASELINE, BUILT_IN, is_variable, split
from warpmeter.support.model import digest
from warpmeter.toolchains.cache import ToolchainError, cache_root, cached_folder
from warpmeter.toolchains.native import NEEDS_COMPILER, host_compiler, source_hash

NATIVE = Path(__file__).with_name("native")
SHIELD = "libwarpmeter-shield.so"
FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-shared")
NETWORK = "WARPMETER_TRIAL_NETWORK"
# What compilers keep. Trials share it, so that only the first of a kind waits for them. Python is
# one: uv and many images install no bytecode, and the shield would drop what an import writes.
CACHES = (
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "CUDA_CACHE_PATH",
    "PYTHONPYCACHEPREFIX",
)


def trial_environment(
    request: Request,
    invocation: Invocation,
    folder: Path,
    traced: range = range(0),
    side_by_side: int = 1,
) -> dict[str, str]:
    """What to add to warpmeter's own. `startup/_warpmeter/trial` carries the orders out."""
    value = request.cell.fixes or BASELINE
    cwd = (invocation.cwd or Path.cwd()).absolute()
    variables = dict(fix.split("=", 1) for fix in split(value) if is_variable(fix))
    fixes = [fix if fix in BUILT_IN or is_variable(fix) else str(cwd / fix) for fix in split(value)]
    orders = {
        "folder": str(folder),
        "warpmeter": os.getpid(),
        "fixes": dict(zip(split(value), fixes, strict=True)),
        "offered": [] if fixes else BUILT_IN,
        "nudge": 0 if fixes else request.repeat,
        "side_by_side": side_by_side,
        "traced_from": traced.start,
        "traced_steps": len(traced),
    }
    own = {**invocation.env, **variables}
    whole = {**os.environ, **own}
    own |= shield_environment(whole, folder)
    return own | {
        "WARPMETER_TRIAL": json.dumps(orders),
        "WARPMETER_TRIAL_STARTUP": str(STARTUP),
        "PYTHONPATH": _first(STARTUP, whole.get("PYTHONPATH")),
    }


def shield_environment(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """With these, whatever a program writes ends up in `folder`."""
    caches = cache_root().resolve() / "trials"
    for path in (folder / "files", folder / "tmp", caches):
        path.mkdir(parents=True, exist_ok=True)
    offline = {} if NETWORK in environment else {"HF_HUB_OFFLINE": "1"}
    return {
        "LD_PRELOAD": _first(_shield(), environment.get("LD_PRELOAD")),
        "WARPMETER_SHIELD": str(folder),
        "WARPMETER_SHIELD_CACHE": str(caches.parent),
        "TMPDIR": str(folder / "tmp"),
        **{name: str(caches / name.lower()) for name in CACHES},
        "PYTHONDONTWRITEBYTECODE": "",
        **offline,
    }


def _first(path: Path, others: str | None) -> str:
    return os.pathsep.join(filter(None, (str(path), others)))


def _shield() -> Path:
    def build(folder: Path) -> None:
        sources = sorted(file.name for file in NATIVE.glob("*.cpp"))
        link = ["-Wl,--as-needed", "-ldl", "-o", str(folder / SHIELD)]
        command = [*host_compiler(), *FLAGS, *sources, *link]
        done = subprocess.run(command, cwd=NATIVE, capture_output=True, text=True, errors="replace")
        if done.returncode:
            cause = f"{NATIVE} does not compile\n{done.stderr.strip()}"
            raise ToolchainError(cause, NEEDS_COMPILER)

    key = digest(source_hash(NATIVE), FLAGS, platform.machine())
    library = cached_folder(f"native/shield-{key}", build, SHIELD) / SHIELD
    if re.search(r"[\s:]", str(library)):
        cause = f"a trial cannot load its shield from a path with a space or a colon: {library}"
        raise ToolchainError(cause, "Set WARPMETER_CACHE to a folder with a plainer name.")
    return library
