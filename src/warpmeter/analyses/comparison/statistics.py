"""How much a quantity changed in each of many kernels, and how sure that is.

A run gives one value. Launches of one process share its clocks and its memory layout, so however
many there are, they do not show how much the next run would differ. Repeats show it, and so does
the way in which the other kernels scatter. Margins are on the logarithm of after over before.
"""

import math
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from warpmeter.analyses.cells.intervals import (
    SINGLE_RUN_SHARE,
    TAIL,
    counts,
    median,
    median_interval,
)
from warpmeter.analyses.comparison.scatter import ENOUGH_KERNELS, Scatter, learn_scatter
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known, quotient

# How often noise alone may put any of a comparison's intervals wholly above the truth.
FALSE_ALARMS = 0.05
# Repeats follow each other closely, so they miss slow drift, such as the card's temperature.
DRIFT_SHARE = 0.005
# A kernel with more jitter than this, and than most, says nothing about the others' noise.
STEADY_SHARE = 0.01
# The other kernels vouch for one's repeats only so far, since kernels differ in their noise.
MOST_BORROWED = 10
# Runs are asked for so that they settle a change this often, and never more than so many.
LIKELY, MOST_RUNS = 0.8, 50
# A median scatters this much more than a mean.
MEDIAN_ERROR = math.sqrt(math.pi / 2)
# No kernel is let pass for more noise than this a run, however much the others scatter.
MOST_NOISE = 0.055
# A stray run lies beyond all others by more than that, and by so many times the first side's range.
STRAY_RANGES = 2

Noise = Literal["measured", "learned", "assumed", "exact"]


@dataclass(frozen=True)
class Difference:
    before: float
    after: float
    low: float
    high: float
    """The 95% interval of `after`, given `before`."""
    noise: Noise
    deviation: float
    """Of one run from the next, as a share."""
    error: float
    """The standard error that its own launches or repeats show, as a share."""
    resolution: float
    """A difference that the measurement cannot tell from none."""
    strays: tuple[float, ...] = ()
    """The second side's lowest and highest run, where no scatter explains it."""

    def percent(self, end: int = 0) -> float:
        """The change, or with -1 or 1 an end of its interval. Any change from 0 is infinite."""
        change = (self.after, self.high, self.low)[end] - self.before
        if self.before == 0:
            return math.copysign(math.inf, change) if change else 0.0
        return 100 * change / abs(self.before)


class Differences:
    """Of one quantity. The matrices have a row for each kernel and a column for each run.

    Where a side has one run, `jitter` is each row's 95% margin that is known from elsewhere, and
    `resolution` is a limit that holds for all rows together. An `exact` quantity, such as
    registers, has only the noise that its repeats show. `cells` such matrices are judged at once.
    """

    def __init__(
        self,
        before: Reals,
        after: Reals,
        jitter: Reals | float = 0.0,
        resolution: Reals | float = 0.0,
        *,
        exact: bool = False,
        cells: int = 1,
    ) -> None:
        self.before, self.after, self._exact = median(before), median(after), exact
        self._known = np.isfinite(self.before + self.after)
        self.tail = tail_among(cells * int(self._known.sum()))
        self._is_ratio: Flags = (self.before > 0) & (self.after > 0)
        self._scale = np.fmax(np.abs(self.after), np.where(self._is_ratio, 0, np.abs(self.before)))
        self.runs = np.column_stack([counts(before), counts(after)])
        self._singles = (self.runs == 1).sum(axis=1)
        self._resolution = resolution + np.zeros(len(before))
        self._error, self._freedom = _error_of_repeats(before, after)
        self._jitter, self._allowance = (
            np.where(self._singles, np.nan_to_num(quotient(margin, self._scale)), 0)
            for margin in (jitter, resolution)
        )
        self._scatter = self._learn()
        self._strays = _strays(before, after, np.hypot(jitter, resolution), self.tail)

    def each(self, instead: Reals | None = None) -> list[Difference | None]:
        """The intervals hold for all rows together. `instead` replaces what one run a side has."""
        margin = self.own_margins(self.tail)
        if instead is not None:
            margin = np.where(self._singles == 2, instead, margin)
        if not self._exact:
            shared = np.hypot(DRIFT_SHARE, SINGLE_RUN_SHARE * np.sqrt(self._singles))
            margin = np.hypot(margin, shared)
        low, high = (self._end(sign * margin) for sign in (-1, 1))
        noises = np.select(
            [self._exact & (margin == 0), self._singles == 0, self._scatter.is_learned],
            ["exact", "measured", "learned"],
            "assumed",
        )
        error = np.hypot(np.nan_to_num(self._error), self._jitter / -ndtri(TAIL))
        learned = np.where(self._scatter.is_learned, self._scatter.deviation, 0)
        deviation = np.fmax(error, learned) / np.sqrt((1 / self.runs.clip(min=1)).sum(axis=1))
        deviation = np.fmax(deviation, SINGLE_RUN_SHARE * (self._singles > 0))
        columns = self.before, self.after, low, high, noises, deviation, error, self._resolution
        rows = zip(*(column.tolist() for column in columns), self._strays, strict=True)
        return [Difference(*row) if ok else None for row, ok in zip(rows, self._known, strict=True)]

    def own_margins(self, tail: float) -> Reals:
        """Without the noise that all the kernels of a run share."""
        scatter = self._scatter
        if self._exact:
            return first_known(-stdtrit(self._freedom, tail) * self._error, 0)
        # Few repeats can agree by luck, so a kernel is taken to be no steadier than most.
        repeated = self._error[self._error > 0]
        error = np.fmax(self._error, np.median(repeated) if len(repeated) else 0)
        freedom = self._freedom + np.clip(len(repeated) - 1, 0, MOST_BORROWED)
        measured = np.nan_to_num(-stdtrit(freedom, tail) * error)
        learned = np.where(scatter.is_learned | (self._singles == 2), scatter.margins(tail), 0)
        known = np.hypot(self._jitter * _widening(tail), self._allowance)
        return np.asarray(np.hypot(np.fmax(measured, learned), known))

    def _learn(self) -> Scatter:
        changes = np.log(np.where(self._is_ratio, quotient(self.after, self.before), np.nan))
        known = np.hypot(self._jitter, self._allowance)
        most = max(STEADY_SHARE, np.median(known[self._is_ratio]) if self._is_ratio.any() else 0)
        return learn_scatter(changes, self._is_ratio & (known <= most) & (not self._exact))

    def _end(self, margin: Reals) -> Reals:
        by_ratio = self.after * np.exp(margin.clip(max=700))
        return np.where(self._is_ratio, by_ratio, self.after + margin * self._scale)


def tail_among(rows: int) -> float:
    return min(TAIL, FALSE_ALARMS / max(rows, 1))


def runs_to_settle(found: Difference, limit_percent: float, rows: int) -> int | None:
    """The runs a side at which the interval likely clears the limit, if the change stays."""
    limit = found.before + abs(found.before) * limit_percent / 100
    distance = abs(found.after - limit) / max(abs(found.after), abs(limit))
    runs = np.arange(2, MOST_RUNS + 1)
    error = found.deviation * np.sqrt(2 / runs) * np.where(runs > 2, MEDIAN_ERROR, 1)
    freedom = 2 * runs - 2 + min(rows - 1, MOST_BORROWED)
    margin = np.hypot(stdtrit(freedom, tail_among(rows)) * error, DRIFT_SHARE)
    return next(iter(runs[margin + ndtri(LIKELY) * error < distance].tolist()), None)


def _widening(tail: float) -> float:
    return float(ndtri(tail) / ndtri(TAIL))


def _strays(before: Reals, after: Reals, margin: Reals, tail: float) -> list[tuple[float, ...]]:
    """A median hides them. Where many kernels scatter widely on the first side, any may."""
    low, high, centre = np.fmin.reduce(before, 1), np.fmax.reduce(before, 1), median(after)
    ranges = quotient(high - low, np.abs(high))
    known = ranges[np.isfinite(ranges)]
    usual = np.quantile(known, 1 - FALSE_ALARMS) if len(known) > ENOUGH_KERNELS else 0
    share = max(-ndtri(tail) * math.sqrt(2) * MOST_NOISE, STRAY_RANGES * usual)
    reach = np.fmax(share * np.abs(centre), STRAY_RANGES * np.fmax(high - low, margin))
    ends = np.column_stack([np.fmin.reduce(after, 1), np.fmax.reduce(after, 1)])
    beyond = np.column_stack(
        [np.fmin(low, centre) - ends[:, 0], ends[:, 1] - np.fmax(high, centre)]
    )
    apart = (beyond > reach[:, None]).tolist()
    return [tuple(compress(*row)) for row in zip(ends.tolist(), apart, strict=True)]


def _error_of_repeats(*sides: Reals) -> tuple[Reals, Reals]:
    """The change's standard error, from the cells' own intervals, and Welch's degrees of freedom.

    A side with one run is taken to vary as the other's runs do.
    """
    runs = np.array([counts(side) for side in sides], float)
    freedom = np.where(runs > 1, runs - 1, np.nan)
    widths = [quotient(np.subtract(*median_interval(side)) / 2, median(side)) for side in sides]
    variances = (np.array(widths) / stdtrit(freedom, TAIL)) ** 2
    variance = np.nansum(np.where(runs[::-1] == 1, variances * (1 + runs), variances), axis=0)
    shares = quotient(variances, np.nansum(variances, axis=0))
    return np.sqrt(variance), quotient(1, np.nansum(shares**2 / freedom, axis=0))


def launch_jitter(before: Reals, after: Reals) -> float:
    """The margin that uneven launches add to a change in the mean time of one run.

    Equally many launches are paired in order, so that a kernel which is given small and large
    inputs in turn does not look noisy.
    """
    ratio = after.mean() / before.mean() if before.mean() else 1.0
    samples = [after - ratio * before] if len(before) == len(after) else [ratio * before, after]
    return math.hypot(*map(margin_of_mean, samples))


def margin_of_mean(values: Reals) -> float:
    return float(mean_margin(values.std(ddof=1), len(values))) if len(values) > 1 else 0.0


def mean_margin(deviation: Reals | float, values: Reals | int) -> Reals:
    return np.asarray(-stdtrit(values - 1, TAIL) * deviation / np.sqrt(values))
