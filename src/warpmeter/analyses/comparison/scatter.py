"""Learns a kernel's noise from how the changes of the other kernels scatter.

Most kernels of a program do not change between two commits, so their changes are noise.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from warpmeter.analyses.cells.intervals import SINGLE_RUN_SHARE, TAIL
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import quotient

# Fewer other kernels than this cannot tell their noise from changes of their own.
ENOUGH_KERNELS = 10
# So the noise of their runs is taken to be at most this. The tests' simulation shows that the gate
# then keeps its promise up to a noise of 5%.
MOST_ASSUMED = 0.042
# A lone value has one chance to be off, so less keeps the same promise.
MOST_ASSUMED_ALONE = 0.03
# Kernels that scatter by more than this a run have changed, as under another precision.
MOST_LEARNED = 0.08
# From this many on, a change that all kernels share, as on another card, is not taken for noise.
ENOUGH_FOR_A_MEAN = 3
# A kernel this many deviations from the median has changed, and is not learned from.
OUTLIER = 5
_MAD_TO_DEVIATION = float(1 / ndtri(0.75))


@dataclass(frozen=True)
class Scatter:
    """For each kernel, what the others show."""

    change: Reals
    others: Reals
    centre: Reals
    deviation: Reals
    freedom: Reals

    @property
    def is_learned(self) -> Flags:
        return self.others >= ENOUGH_KERNELS

    def margins(self, tail: float) -> Reals:
        """A kernel with no other has only its own change to show how large its noise may be."""
        learned = -stdtrit(self.freedom, tail) * self.deviation
        learned = np.nan_to_num(np.where(self.others > 0, learned, np.abs(self.change)))
        assumed = MOST_ASSUMED if len(self.change) > 1 else MOST_ASSUMED_ALONE
        most = np.where(self.is_learned, MOST_LEARNED, assumed)
        return np.asarray(learned.clip(max=-ndtri(tail) * math.sqrt(2) * most))


def learn_scatter(change: Reals, steady: Flags) -> Scatter:
    """`change` is the logarithm of each kernel's ratio. It learns from the `steady` ones."""
    if not steady.any():
        return _of_others(change, steady)
    if steady.sum() > ENOUGH_KERNELS:
        distance = np.abs(change - np.median(change[steady]))
        most = OUTLIER * _MAD_TO_DEVIATION * np.median(distance[steady])
        return _of_others(change, steady & (distance <= max(most, SINGLE_RUN_SHARE)))
    first = _of_others(change, steady)
    limit = np.hypot(first.margins(TAIL / steady.sum()), SINGLE_RUN_SHARE)
    kept = steady & (np.abs(change - first.centre) <= limit)
    return _of_others(change, kept) if kept.any() else first


def _of_others(change: Reals, pool: Flags) -> Scatter:
    def without_own(values: Reals) -> Reals:
        own = np.where(pool, values, 0)
        return np.asarray(own.sum() - own)

    others = without_own(np.ones(len(change)))
    has_mean = others >= ENOUGH_FOR_A_MEAN
    centre = np.where(has_mean, quotient(without_own(change), others), 0)
    freedom = np.where(others > 0, others - has_mean, np.nan)
    squares = (without_own(change**2) - others * centre**2).clip(min=0)
    return Scatter(change, others, centre, np.sqrt(squares / freedom), freedom)
