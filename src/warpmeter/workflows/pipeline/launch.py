"""Running Snakemake on a plan."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from warpmeter.support import shipped
from warpmeter.support.errors import InputError, WarpmeterError
from warpmeter.workflows.pipeline.environment import job_environment
from warpmeter.workflows.pipeline.jobs import BAD_INPUT
from warpmeter.workflows.pipeline.plan import Plan, Stage
from warpmeter.workflows.pipeline.planner import save_plan
from warpmeter.workflows.pipeline.stopping import cancel, interrupt, watched

TARGETS: dict[Stage, str] = {
    "build": "all_builds",
    "collect": "collect",
    "tables": "all_tables",
    "publish": "all",
}
# Often enough for a progress bar to look alive.
POLL_S = 0.25
# After Ctrl-C, Snakemake needs this long to cancel a cluster's jobs. A second one would stop that.
GRACE_S = 3
# Enough of Snakemake's own output to hold the error that ended it.
TAIL_LINES = 25

_SNAKEMAKE = (
    "from warpmeter.support.own_process import seldom_collect_garbage; seldom_collect_garbage(); "
    "from snakemake.cli import main; main()"
)

RESUMES = "What was finished is kept, and the same command goes on from there."


def find_profile(name: str) -> Path:
    """A shipped profile by name, or the user's own by its folder."""
    for folder in (Path(name), shipped.PROFILES / name):
        if any(folder.glob("config*.yaml")):
            return folder.resolve()
    raise InputError(f"no profile {name!r}", "Use workstation, slurm, or a copy of their folders.")


def is_cluster(profile: Path) -> bool:
    return (profile / "cluster.yaml").exists()


def run_snakemake(
    plan: Plan, profile: Path, until: Stage, extra: Sequence[str], on_tick: Callable[[], None]
) -> None:
    save_plan(plan)
    command = [sys.executable, "-P", "-c", _SNAKEMAKE, TARGETS[until]]
    command += ["--snakefile", str(shipped.SNAKEFILE), "--profile", str(profile), *extra]
    environment = os.environ | job_environment(plan.path, plan.cluster)
    # Snakemake starts in the results folder, to leave no .snakemake/ anywhere else.
    with (
        (plan.folder / "snakemake.txt").open("wb") as log,
        subprocess.Popen(
            command,
            cwd=plan.results,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
        ) as snakemake,
        watched(snakemake.pid, plan.folder),
    ):
        try:
            while snakemake.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    snakemake.wait(POLL_S)
                on_tick()
        except (KeyboardInterrupt, SystemExit) as stop:
            cancel(plan.folder)
            try:
                snakemake.wait(GRACE_S if isinstance(stop, KeyboardInterrupt) else 0)
            except subprocess.TimeoutExpired:
                interrupt(snakemake.pid)
            raise
    if snakemake.returncode != 0:
        raise _failure(plan)


def finish(plan: Plan) -> list[str]:
    """Removes the job files, and returns what the jobs had to say."""
    notes = _logs(plan)
    shutil.rmtree(plan.folder, ignore_errors=True)
    with suppress(OSError):
        plan.folder.parent.rmdir()
    return notes


def _logs(plan: Plan) -> list[str]:
    paths = sorted(plan.folder.glob("*.log"))
    texts = (path.read_text(errors="replace").strip() for path in paths)
    return list(dict.fromkeys(filter(None, texts)))


def _failure(plan: Plan) -> WarpmeterError:
    failed = [text for text in _logs(plan) if "error: " in text or "Traceback" in text]
    output = (plan.folder / "snakemake.txt").read_text(errors="replace").splitlines()
    cause = "\n".join(failed[:3] or output[-TAIL_LINES:])
    fix = f"{RESUMES} Logs: {plan.folder}"
    if cause.startswith("error: "):
        kind = InputError if (plan.folder / BAD_INPUT).exists() else WarpmeterError
        return kind(cause.removeprefix("error: "), fix)
    return WarpmeterError(f"the pipeline stopped\n{cause}", fix)
