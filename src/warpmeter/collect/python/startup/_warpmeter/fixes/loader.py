"""A DataLoader makes its batches in worker processes, and in pinned memory."""

from __future__ import annotations

import os
from typing import Any

from ..trial.job import Job

ADVICE = ("host-work", "pageable-copies")
MOST_WORKERS = 8


def _changes(job: Job, has: dict[str, Any]) -> dict[str, Any]:
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    workers = max(1, min(MOST_WORKERS, cores - 1))
    changes: dict[str, Any] = {}
    # Each worker would give all of an iterable's items, unless that shares them out itself.
    is_iterable = isinstance(has["dataset"], job.torch.utils.data.IterableDataset)
    if has["num_workers"] < workers and not is_iterable:
        changes |= {"num_workers": workers, "persistent_workers": True}
    if not has["pin_memory"] and job.torch.cuda.is_available():
        changes["pin_memory"] = True
    return changes


def unfit(job: Job) -> str | None:
    return None if lines(job) else "no DataLoader lacks workers or pinned memory"


def prepare(job: Job) -> None:
    job.change_arguments(job.torch.utils.data.DataLoader, lambda x: x.update(_changes(job, x)))


def missed(job: Job) -> str | None:
    return None if job.loaders else "no DataLoader was read"


def lines(job: Job) -> list[str]:
    found = []
    for made in job.loaders:
        prefix = "dataloader_" * made.by_trainer
        changes = _changes(job, vars(made.value)).items()
        if words := ", ".join(f"{prefix}{name}={value}" for name, value in changes):
            place = "TrainingArguments" if made.by_trainer else f"DataLoader(...) at {made.place}"
            found.append(f"in {place}: {words}")
    return found
