"""Runs that share a job.

A run takes a second or two. Alone, it would spend a quarter of that starting Python, and on a
cluster minutes in the queue.
"""

import math
from collections import defaultdict
from typing import Any

from warpmeter.hardware.gpus import cards
from warpmeter.workflows.pipeline.jobs import Batch
from warpmeter.workflows.pipeline.plan import Plan

# By this many, a job's start is about a hundredth of its time.
RUNS_PER_LOCAL_JOB = 20
# Runs differ in length, so several cards stay busy only with several jobs each.
JOBS_PER_CARD = 4


def plan_batches(plan: Plan) -> list[Batch]:
    by_gpu = defaultdict(list)
    for run in plan.collections:
        by_gpu[str(run.request.cell.gpu), run.layout].append(run)
    batches = []
    for (gpu, layout), runs in by_gpu.items():
        size = plan.slurm.runs_per_job if plan.cluster else _local_size(len(runs))
        size = len(runs) if plan.together else size
        sizes = [layout.gpus] if layout.tasks == 1 else list(dict(layout).values())
        label = "".join(f"x{n}" for n in sizes if sizes != [1])
        cpus = math.ceil((plan.slurm.cpus_per_run or layout.gpus) / layout.tasks_per_node)
        own: dict[str, Any] = {
            "gpu": gpu,
            "layout": layout,
            "cpus_per_task": cpus if plan.cluster else None,
        }
        for number, start in enumerate(range(0, len(runs), size), 1):
            chosen = tuple(runs[start : start + size])
            batches.append(Batch(name=f"collect_{gpu}{label}_{number}", runs=chosen, **own))
    return batches


def _local_size(runs: int) -> int:
    jobs = JOBS_PER_CARD * len(cards()) if len(cards()) > 1 else 1
    return min(RUNS_PER_LOCAL_JOB, math.ceil(runs / jobs))
