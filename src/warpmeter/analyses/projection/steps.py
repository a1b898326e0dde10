"""A run's step on each target: its kernels as projected, and the host's part as it was."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.timeline.replay import Replay
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import codes, equals, integers, positions, reals
from warpmeter.support.library_kernels import of_kind

_PROJECTED = ("projected_ns", "low_ns", "high_ns")


def step_projections(run: StoredRun) -> Iterator[dict[str, Any]]:
    """Of the process that sets the pace. Collectives and kernels out of scope keep their times."""
    step = next(iter(run.read("step_verdicts").to_pylist()), None)
    if not step or not (replay := Replay(run, step)):
        return
    launches = integers(run.read("launches", ["launch"]), "launch")
    every = run.read("projections", ("launch", "kernel", "target", "measured_ns", *_PROJECTED))
    measured = step["untraced_ns"] or step["mean_ns"]
    for target in codes(every, "target")[1]:
        own = every.filter(equals(every, "target", target))
        row = positions(integers(own, "launch"), launches)
        times = {name: measured + replay.change_ns(_factors(own, name)[row]) for name in _PROJECTED}
        yield {"target": target, "measured_ns": measured, **times}


def _factors(projections: pa.Table, column: str) -> Any:
    kernel, kernels = codes(projections, "kernel")
    factors = reals(projections, column) / reals(projections, "measured_ns")
    stays = of_kind(kernels, "communication")[kernel] | ~np.isfinite(factors)
    return np.append(np.where(stays, 1, factors), 1)
