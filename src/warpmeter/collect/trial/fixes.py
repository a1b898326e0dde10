"""The values of the axis `fixes`, such as `tf32+compile`."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from warpmeter.collect.python.environment import STARTUP
from warpmeter.support.errors import InputError, suggestion
from warpmeter.support.redaction import Secrets

BASELINE = "none"
BUILT_IN = tuple(sorted(file.stem for file in (STARTUP / "_warpmeter/fixes").glob("[!_]*.py")))
# They start the program where neither a fix nor the shield reaches it.
ELSEWHERE = frozenset(
    {"apptainer", "docker", "kubectl", "podman", "sbatch", "singularity", "srun", "ssh", "sudo"}
)

_VARIABLE = re.compile(r"[A-Za-z_]\w*=")


def split(value: str) -> list[str]:
    return [] if value == BASELINE else value.split("+")


def joined(fixes: Sequence[str]) -> str:
    return "+".join(sorted(fixes)) or BASELINE


def is_variable(fix: str) -> bool:
    return bool(_VARIABLE.match(fix))


def identify(fix: str, folder: Path) -> str:
    """What stands for it in a run's key. It refuses what is no fix."""
    if is_variable(fix) and Secrets(("env", fix), environment={}).hide(fix) != fix:
        cause = f"the fix {fix.partition('=')[0]} looks like a secret, and would be stored"
        raise InputError(cause, "Set it in the environment.")
    if fix in BUILT_IN or is_variable(fix):
        return fix
    if not fix.endswith(".py") or "=" in fix:
        choices = f"Choose from {', '.join(BUILT_IN)}, or give FILE.py or NAME=VALUE."
        raise InputError(f"no fix {fix!r}", suggestion(fix, BUILT_IN) + choices)
    if not (folder / fix).is_file():
        raise InputError(f"no fix {fix!r}: there is no such file in {folder}")
    return hashlib.sha256((folder / fix).read_bytes()).hexdigest()


def check_command(words: Sequence[str]) -> None:
    if (name := PurePath(words[0]).name) in ELSEWHERE:
        raise InputError(
            f"{name} starts the program where a trial can neither patch it nor protect your files",
            "Run warpmeter where the program runs. For Slurm, use --profile slurm.",
        )
