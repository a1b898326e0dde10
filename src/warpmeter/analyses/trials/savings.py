"""A step's time in each variant, and how sure its saving is. Each run gives one value."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from warpmeter.analyses.cells.intervals import SINGLE_RUN_SHARE, TAIL

# A loader's workers deliver in bursts of up to so many batches, which a median would not see.
BLOCK_STEPS = 8


def step_ns(durations_ns: Sequence[float]) -> float:
    """A run's. One long step, such as a checkpoint's, spoils only its own block."""
    blocks = np.array_split(durations_ns, max(1, len(durations_ns) // BLOCK_STEPS))
    return float(np.median([block.mean() for block in blocks]))


def typical(times: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(times))))


def intervals(
    baseline: Sequence[float], variants: Sequence[Sequence[float]]
) -> list[tuple[float, float] | None]:
    """Of each one's saving. They hold together 19 times in 20. One baseline gives none."""
    if len(baseline) < 2:
        return [None] * len(variants)
    logs = [np.log(times) for times in (baseline, *variants)]
    freedom = sum(len(one) - 1 for one in logs)
    pooled = sum(len(one) * one.var() for one in logs) / freedom
    # A fix that makes the GPU the limit also makes the steps steadier than the baseline's.
    variance = max(pooled, logs[0].var(ddof=1))
    factor = -stdtrit(freedom, TAIL / max(len(variants), 1))
    found: list[tuple[float, float] | None] = []
    for own in logs[1:]:
        error = math.sqrt(variance * (1 / len(own) + 1 / len(baseline)))
        margin, change = math.hypot(factor * error, SINGLE_RUN_SHARE), own.mean() - logs[0].mean()
        found.append((-math.expm1(change + margin), -math.expm1(change - margin)))
    return found
