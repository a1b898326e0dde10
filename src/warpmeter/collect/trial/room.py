"""How many trials of a program fit on this machine side by side."""

import os
import re
from pathlib import Path

import psutil

from warpmeter.collect.trial.report import Report
from warpmeter.collect.trial.turns import Trial
from warpmeter.support.atomic import atomic_file
from warpmeter.support.model import digest
from warpmeter.toolchains.cache import cache_root

# A fix can need more memory than the baseline did: compiling does, and a loader's workers.
MEMORY_FACTOR = 1.5
COMPILER_BYTES = 2 << 30
# A CUDA context and the libraries' workspaces, as a share of a card.
CONTEXT_SHARE = 0.03
CORES_A_TRIAL = 4 / 3

_CROWDED = re.compile(r"out ?of ?memory|alloc_failed|already in use|no space|status -9", re.I)


def width(trial: Trial) -> int:
    """One, until a baseline has shown what the program needs."""
    try:
        known = Report.model_validate_json(_path(trial).read_bytes())
    except (OSError, ValueError):
        return 1
    limits = (
        len(os.sched_getaffinity(0)) / CORES_A_TRIAL,
        _free_bytes() / (MEMORY_FACTOR * known.host_bytes + COMPILER_BYTES),
        1 / (MEMORY_FACTOR * (known.memory_share or 0) + CONTEXT_SHARE),
    )
    # A rank that waits for another keeps its card busy, and launchers share one port.
    return 1 if known.ranks > 1 else max(1, int(min(limits)))


def remember(trial: Trial, report: Report) -> None:
    needs = report.model_dump_json(include={"host_bytes", "memory_share", "ranks"})
    with atomic_file(_path(trial)) as scratch:
        scratch.write_text(needs)


def program_of(trial: Trial) -> str:
    request, given = trial
    cell = request.cell.model_copy(update={"fixes": None})
    return digest(cell, given.argv, str(given.cwd), given.source.source_hash, given.cards)


def may_have_been_crowded(report: Report) -> bool:
    return bool(_CROWDED.search(report.error or ""))


def _path(trial: Trial) -> Path:
    return cache_root() / "trials" / f"needs-{program_of(trial)}.json"


def _free_bytes() -> int:
    """A container or a Slurm job can have less than the machine."""
    free = [psutil.virtual_memory().available]
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    for group in (Path(own), *Path(own).parents):
        for name in ("{}/memory.max", "memory/{}/memory.limit_in_bytes"):
            path = Path("/sys/fs/cgroup", name.format(group))
            if os.access(path, os.R_OK) and (limit := path.read_text().strip()).isdigit():
                free.append(int(limit))
    return min(free)
