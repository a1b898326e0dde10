"""A step's time in each variant, and how sure its saving is. Each run gives one value.

A shared host's speed drifts from minute to minute, so runs are compared within their round.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from warpmeter.analyses.cells.intervals import SINGLE_RUN_SHARE, TAIL

Times = Mapping[str, Sequence[float]]
"""A variant's, by round."""


def step_ns(durations_ns: Sequence[float], block_steps: int) -> float:
    """A run's. One long step, such as a checkpoint's, spoils only its own block."""
    blocks = np.array_split(durations_ns, max(1, len(durations_ns) // block_steps))
    return float(np.median([block.mean() for block in blocks]))


def typical(times: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(times))))


def ratio(own: Times, other: Times) -> float | None:
    """In the rounds that the two share."""
    shared = [time / typical(other[name]) for name in own if name in other for time in own[name]]
    return typical(shared) if shared else None


def intervals(baseline: Times, variants: Sequence[Times]) -> list[tuple[float, float] | None]:
    """Of each one's saving. They hold together 19 times in 20. Each round needs a baseline."""
    scatters = [_within(baseline), *map(_within, variants)]
    scatters += (_between(own, baseline) for own in variants)
    squares, freedom = np.sum(scatters, axis=0)
    if not freedom or sum(map(len, baseline.values())) < 2:
        return [None] * len(variants)
    # A fix that makes the GPU the limit also makes the steps steadier than the baseline's.
    variance = max(squares / freedom, scatters[0][0] / max(scatters[0][1], 1))
    factor = -stdtrit(freedom, TAIL / max(len(variants), 1))
    found: list[tuple[float, float] | None] = []
    for own in variants:
        runs = sum(map(len, own.values()))
        theirs = sum((len(own[name]) / runs) ** 2 / len(baseline[name]) for name in own)
        margin = math.hypot(factor * math.sqrt(variance * (1 / runs + theirs)), SINGLE_RUN_SHARE)
        change = math.log(ratio(own, baseline) or 1)
        found.append((-math.expm1(change + margin), -math.expm1(change - margin)))
    return found


def _within(own: Times) -> tuple[float, int]:
    """How the runs of one round differ: a sum of squares, and its degrees of freedom."""
    squares = sum(len(times) * np.log(times).var() for times in own.values())
    return float(squares), sum(len(times) - 1 for times in own.values())


def _between(own: Times, baseline: Times) -> tuple[float, int]:
    """The same for its savings in different rounds, since a drift need not slow both alike."""
    changes = np.log([typical(own[name]) / typical(baseline[name]) for name in own])
    weights = [1 / (1 / len(own[name]) + 1 / len(baseline[name])) for name in own]
    return float(weights @ (changes - np.average(changes, weights=weights)) ** 2), len(own) - 1
