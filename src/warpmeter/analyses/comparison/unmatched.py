"""The work that has no match on the other side, as one total.

Sides may run for different lengths, so the second side's launches are scaled to the first's.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from warpmeter.analyses.cells.intervals import median
from warpmeter.analyses.cells.sizes import SAME_WITHIN
from warpmeter.analyses.comparison.samples import Quantity, Samples, steady_steps
from warpmeter.analyses.kernels import RESOURCES
from warpmeter.support.columns import Flags, Integers, Reals
from warpmeter.support.quantity_names import DURATION, LAUNCHES
from warpmeter.support.unknowns import quotient

Pairs = Sequence[tuple[str, str]]

# Rare kernels come and go by chance, as with a server's requests: up to this share of the time.
STRAY_SHARE = 0.01


def relative_length(old: Samples, new: Samples, pairs: Pairs) -> float | None:
    """How many times as long the second side ran, if its launches or its steps tell."""
    before, after = (median(side.launches) for side in (old, new))
    rows = _rows(old, new, pairs)
    # A kernel that sets a program up is launched once, however long it then runs.
    telling = (before[rows[0]] > 1) | (before.max(initial=0) <= 1)
    if len(ratios := (after[rows[1]] / before[rows[0]])[telling]):
        return float(ratios[np.abs(np.log(ratios)).argmin()])
    if new.per_step:
        return steady_steps(new.cell.typical.stored) / steady_steps(old.cell.typical.stored)
    return 1.0 if before.sum() == after.sum() else None


class Unmatched:
    """The gone and the added kernels, with the matched ones that took or gave up launches.

    If the first side has none of these, added work is judged together with all the rest.
    """

    def __init__(self, old: Samples, new: Samples, pairs: Pairs, length: float) -> None:
        self._sides, self._is_kernel = (old, new), new.kind == "kernel"
        counts = [_counts(old, old, 1).round(6), _counts(new, old, length).round(6)]
        rows = _rows(old, new, pairs)
        before, after = (median(own)[row] for own, row in zip(counts, rows, strict=True))
        stays = np.isclose(before, after, rtol=SAME_WITHIN)
        members: list[Flags] = [np.ones(len(side.names), bool) for side in self._sides]
        for member, row in zip(members, rows, strict=True):
            member[row[stays]] = False
        self.is_all = not members[0].any()
        self._counts = [
            own * (member | self.is_all)[:, None]
            for own, member in zip(counts, members, strict=True)
        ]

    def totals(self, metric: str, *, per_launch: bool = False) -> Iterator[Quantity]:
        """Of each side: a sum, the most of a resource, or the mean of a rate over the time."""
        launches = [counts[:, 0].sum() for counts in self._counts]
        for side, counts in zip(self._sides, self._counts, strict=True):
            own = side.quantities[metric].of(side.names)
            weights = counts if self._is_kernel else np.sign(counts)
            weights = quotient(weights, counts.sum(axis=0)) if per_launch else weights
            values = np.where(counts > 0, own.values, np.nan)
            if metric == LAUNCHES:
                values = np.where(counts > 0, 1 if self._is_kernel else counts, np.nan)
            elif metric != DURATION and not metric.endswith(".sum"):
                times = side.quantities[DURATION].values
                weights = np.nan_to_num(weights * times) * np.isfinite(values)
                weights = quotient(weights, weights.sum(axis=0))
            total = np.nansum(weights * values, axis=0)
            total = np.fmax.reduce(values, axis=0) if metric in RESOURCES else total
            # Counters may be of chosen kernels only, but every launch must have its time.
            is_lost = (np.isnan(values) & (counts > 0)).any(axis=0) & (metric == DURATION)
            total = np.where(np.isfinite(values).any(axis=0) & ~is_lost, total, np.nan)
            resolution = np.nansum(weights[:, 0] * own.resolution)
            if metric == DURATION and not per_launch and not np.isclose(*launches):
                resolution += STRAY_SHARE * np.nan_to_num(side.total.values[0, 0]) / 2
            margin = np.nansum(weights[:, 0] * own.margin)
            yield Quantity([metric], total[None], margin, resolution, own.exact)


def _counts(side: Samples, first: Samples, length: float) -> Reals:
    """Each group's launches in each run, had the run been as long as the first side's."""
    launches = np.nan_to_num(side.launches)
    if not side.per_step:
        return np.where(launches > 1, launches / length, launches)
    steps = steady_steps(first.cell.typical.stored) if side.kind == "kernel" else 1
    return np.where(side.each_step > 0, side.each_step * steps, launches)


def _rows(old: Samples, new: Samples, pairs: Pairs) -> list[Integers]:
    places = ({name: row for row, name in enumerate(side.names)} for side in (old, new))
    return [np.array([own[pair[n]] for pair in pairs], int) for n, own in enumerate(places)]
