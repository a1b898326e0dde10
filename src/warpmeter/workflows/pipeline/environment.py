"""What a command's jobs get through their environment, which Snakemake and Slurm pass on.

That is the user's folder and threads, which Snakemake changes, and the key of the job files. Those
hold a program's real arguments and variables, and a command that is killed leaves them behind.
"""

import hashlib
import json
import os
import sys
from collections.abc import MutableMapping
from functools import cache
from pathlib import Path

# The command of every step.
STEP = (sys.executable, "-P", "-m", "warpmeter.workflows.pipeline.steps")
# Names the saved plan. Snakemake reads the Snakefile again in every cluster job, where planning
# anew would see other GPUs, and sources that were edited while the job waited.
PLAN_VARIABLE = "WARPMETER_PLAN"
# The text of `slurm.prologue`, which may export a secret.
PROLOGUE_VARIABLE = "WARPMETER_PROLOGUE"
_SAVED_VARIABLE = "WARPMETER_SAVED"
_KEY_VARIABLE = "WARPMETER_JOB_KEY"

# Snakemake sets these to 1, which would slow a program's host code beside `warpmeter profile`.
_THREAD_VARIABLES = (
    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def job_environment(plan: Path, cluster: bool) -> dict[str, str]:
    """The variables to start Snakemake with. On a cluster, the allocation decides the threads."""
    threads = {} if cluster else {name: os.environ.get(name) for name in _THREAD_VARIABLES}
    saved = {"cwd": str(Path.cwd()), "variables": threads}
    return {PLAN_VARIABLE: str(plan), _SAVED_VARIABLE: json.dumps(saved), _KEY_VARIABLE: _key()}


def step_environment() -> dict[str, str]:
    """For a step that a job starts."""
    return {**os.environ, _KEY_VARIABLE: _key()}


def restore_environment(environment: MutableMapping[str, str]) -> None:
    """In a job. Relative paths, such as a tracking URI's, then mean what they did to the user."""
    _key()
    for name in (PLAN_VARIABLE, PROLOGUE_VARIABLE, _KEY_VARIABLE):
        environment.pop(name, None)
    if _SAVED_VARIABLE not in environment:
        return
    saved = json.loads(environment.pop(_SAVED_VARIABLE))
    for name, value in saved["variables"].items():
        environment.pop(name, None)
        if value is not None:
            environment[name] = value
    if Path(saved["cwd"]).is_dir():
        os.chdir(saved["cwd"])


def write_job(path: Path, text: str) -> None:
    path.write_bytes(_ciphered(path, text.encode()))


def read_job(path: Path) -> bytes:
    return _ciphered(path, path.read_bytes())


def _ciphered(path: Path, content: bytes) -> bytes:
    """Its own inverse. A job file is written once, so no two texts share a stream."""
    seed = os.fsencode(f"{_key()}/{path.parent.name}/{path.name}")
    stream = hashlib.shake_256(seed).digest(len(content))
    return (int.from_bytes(content) ^ int.from_bytes(stream)).to_bytes(len(content))


@cache
def _key() -> str:
    return os.environ.get(_KEY_VARIABLE) or os.urandom(32).hex()
