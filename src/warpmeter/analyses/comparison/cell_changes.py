"""Within a pair of cells, the change in the totals, and in each kernel's time and counters."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from warpmeter.analyses.cells.intervals import median
from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.cells.sizes import SAME_WITHIN
from warpmeter.analyses.comparison import Change, Doubt, Verdict, doubts
from warpmeter.analyses.comparison.matching import match_kernels, match_names
from warpmeter.analyses.comparison.pace import Pace
from warpmeter.analyses.comparison.samples import Quantity, Samples, launch_jitters
from warpmeter.analyses.comparison.statistics import Difference, Differences
from warpmeter.analyses.comparison.unmatched import Pairs, Unmatched, relative_length
from warpmeter.support.columns import Reals, nullable
from warpmeter.support.quantity_names import ALL_KERNELS, DURATION, STEP, TIMES, TOTAL, UNMATCHED
from warpmeter.support.unknowns import quotient

# An interval around no change shows that two values are the same only if it is this narrow.
SAME_WITHIN_PERCENT = 5


def one_sided(label: str, side: Samples, names: Sequence[str], verdict: Verdict) -> list[Change]:
    times = nullable(median(side.quantities[DURATION].of(names).values)).to_pylist()
    runs = len(side.cell.used)
    return [
        Change(label, name, DURATION, verdict, time, None, runs, 0)
        if verdict == "gone"
        else Change(label, name, DURATION, verdict, None, time, 0, runs)
        for name, time in zip(names, times, strict=True)
    ]


class CellChanges:
    """`stepped` sides have the same step. `cells` such pairs are judged at once."""

    def __init__(self, label: str, old: Cell, new: Cell, *, stepped: bool, cells: int) -> None:
        self._label, self._cells, self._stepped = label, cells, stepped
        self._old, self._new = (Samples(cell, "kernel", per_step=stepped) for cell in (old, new))
        self._pairs = match_kernels(self._old.names, self._new.names)
        self._length = relative_length(self._old, self._new, self._pairs)
        self._as_long = math.isclose(self._length or 0, 1, rel_tol=SAME_WITHIN)
        self._doubts = doubts.Doubts(self._old, self._new)

    def pace(self) -> Iterator[Change]:
        pace = Pace(self._old.cell, self._new.cell, stepped=self._stepped)
        doubt = None if pace.traced_alike else doubts.OTHER_TRACING
        if pace.lost_step and not self._as_long:
            doubt = doubts.OTHER_STEP
        alike = (self._stepped or self._as_long) and not doubt
        found = self._differences(pace.before, pace.after)
        for change in self._total(pace.name, STEP, found, alike=alike):
            yield _doubted(replace(change, remark=pace.remark, warm_up=pace.warm_up), doubt)

    def of_kernels(self) -> Iterator[Change]:
        yield from self._of(self._old, self._new, self._pairs)
        old, new = self._old.range_quantities, self._new.range_quantities
        ours, theirs = ({n for one in side.values() for n in one.names} for side in (old, new))
        # A range that may have been renamed has no value on the first side.
        names = sorted(theirs if ours - theirs else ours & theirs)
        yield from self._matched([(name, name) for name in names], old, new, {})

    def of_groups(self, kind: str, *, per_step: bool) -> Iterator[Change]:
        old, new = (Samples(side.cell, kind, per_step=per_step) for side in (self._old, self._new))
        return self._of(old, new, match_names(old.names, new.names))

    def _of(self, old: Samples, new: Samples, pairs: Pairs) -> Iterator[Change]:
        before, after = ([pair[side] for pair in pairs] for side in (0, 1))
        sides = old.quantities[DURATION].of(before), new.quantities[DURATION].of(after)
        times = self._differences(*sides, launch_jitters(old, new, pairs))
        weights = np.ones(len(pairs))
        if new.kind == "kernel":
            weights = median(Quantity(new.names, new.launches).of(after).values)
        yield from self._all_kernels(old, new, times, weights)
        weight = dict(zip(after, weights.tolist(), strict=True))
        for change in self._matched(pairs, old.quantities, new.quantities, {DURATION: times}):
            yield (
                replace(change, weight=weight[change.kernel]) if change.metric in TIMES else change
            )
        gone, added = (
            [name for name in side.names if name not in matched]
            for side, matched in ((old, set(before)), (new, set(after)))
        )
        if added:
            yield from self._unmatched(old, new, pairs)
        yield from one_sided(self._label, old, gone, "gone")
        yield from one_sided(self._label, new, added, "added")
        for metric in sorted(old.quantities.keys() ^ new.quantities.keys()):
            first, second = (len(one.cell.used) * (metric in one.quantities) for one in (old, new))
            lacking = Change(self._label, ALL_KERNELS, metric, "unclear", None, None, first, second)
            yield _doubted(lacking, doubts.NO_VALUE)

    def _matched(
        self,
        pairs: Pairs,
        old: Mapping[str, Quantity],
        new: Mapping[str, Quantity],
        known: Mapping[str, Differences],
    ) -> Iterator[Change]:
        before, after = ([pair[side] for pair in pairs] for side in (0, 1))
        by_name = defaultdict(list)
        for metric in (metric for metric in new if metric in old):
            found = known.get(metric)
            found = found or self._differences(old[metric].of(before), new[metric].of(after))
            for change in self._changes(pairs, metric, found):
                by_name[change.kernel].append(change)
        return (change for changes in by_name.values() for change in changes)

    def _all_kernels(
        self, old: Samples, new: Samples, times: Differences, weights: Reals
    ) -> Iterator[Change]:
        """The kernels' own noise partly cancels in their sum. What has no match counts as one."""
        found = self._differences(old.total, new.total)
        shares = np.nan_to_num(quotient(times.after * weights, found.after))
        rest = max(1 - shares.sum(), 0) * found.own_margins(found.tail)
        margin = np.hypot(np.linalg.norm(shares * times.own_margins(found.tail)), rest)
        alike = self._as_long or (new.per_step and new.kind != "kernel")
        counts = (f"{np.nansum(side.launches[:, 0]):,.0f}" for side in (old, new))
        remark = "{} is of whole runs, which hold {} and {} launches.".format(ALL_KERNELS, *counts)
        for change in self._total(ALL_KERNELS, TOTAL, found, margin, alike=alike):
            yield change if alike else replace(change, remark=remark)

    def _unmatched(self, old: Samples, new: Samples, pairs: Pairs) -> Iterator[Change]:
        """Where nothing tells the sides' lengths, the total and a mean launch have to agree."""
        pool = Unmatched(old, new, pairs, self._length or 1)
        names = {False: "(with the added)" if pool.is_all else "(unmatched)"}
        names |= {} if self._length else {True: "(unmatched, per launch)"}
        for metric in (metric for metric in new.quantities if metric in old.quantities):
            changes: list[Change] = []
            for per_launch, name in names.items():
                before, after = pool.totals(metric, per_launch=per_launch)
                found = self._differences(before, after)
                changes += self._changes([(name, name)], UNMATCHED + metric, found)
            agree = len({change.verdict for change in changes}) == 1
            yield from (_doubted(one, None if agree else doubts.OTHER_LENGTH) for one in changes)

    def _total(
        self, name: str, metric: str, found: Differences, own: Reals | None = None, *, alike: bool
    ) -> Iterator[Change]:
        """More time for more work is not slower."""
        words: dict[Verdict, Verdict] = {} if alike else {"slower": "higher", "faster": "lower"}
        for change in self._changes([(name, name)], metric, found, own):
            verdict = words.get(change.verdict, change.verdict)
            yield replace(change, verdict=verdict, like_for_like=alike)

    def _differences(
        self, old: Quantity, new: Quantity, jitter: Reals | float = 0.0
    ) -> Differences:
        margin = np.hypot(jitter, np.hypot(old.margin, new.margin))
        resolution, exact = np.hypot(old.resolution, new.resolution), old.exact and new.exact
        return Differences(
            old.values, new.values, margin, resolution, exact=exact, cells=self._cells
        )

    def _changes(
        self, pairs: Pairs, metric: str, found: Differences, own: Reals | None = None
    ) -> Iterator[Change]:
        values = (nullable(side).to_pylist() for side in (found.before, found.after))
        rows = zip(pairs, found.each(own), *values, found.runs.tolist(), strict=True)
        is_expected = metric == DURATION and np.isfinite(found.after).any()
        for (old_name, name), difference, before, after, (runs_before, runs_after) in rows:
            if before is None and after is None and not is_expected:
                continue
            doubt = self._doubts.about(metric.removeprefix(UNMATCHED), difference)
            yield Change(
                cell=self._label,
                kernel=name,
                metric=metric,
                verdict=_verdict(difference, metric) if difference and not doubt else "unclear",
                before=before,
                after=after,
                runs_before=runs_before,
                runs_after=runs_after,
                difference=difference,
                kernel_before=None if old_name == name else old_name,
                doubt=doubt,
            )


def _doubted(change: Change, doubt: Doubt | None) -> Change:
    is_new = doubt and not (change.doubt and change.doubt.hides)
    return replace(change, verdict="unclear", doubt=doubt) if is_new else change


def _verdict(found: Difference, metric: str) -> Verdict:
    low, high = found.percent(-1), found.percent(1)
    if low > 0:
        return "slower" if metric in TIMES else "higher"
    if high < 0:
        return "faster" if metric in TIMES else "lower"
    return "same" if max(-low, high) <= SAME_WITHIN_PERCENT else "unclear"
