"""Which ranks the others wait for, step after step.

Collectives hold all ranks to one pace. What a rank needs less for itself, it spends in them with
no kernel to hide that. So a late rank has less of this exposed time than the usual rank.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.ranks import RANK_STEPS, STRAGGLERS
from warpmeter.analyses.ranks.causes import FEWEST_STEPS, Causes, Rank
from warpmeter.analyses.ranks.totals import IN_STRETCH
from warpmeter.analyses.sql import query
from warpmeter.analyses.stretch.names import Names
from warpmeter.store.schemas import Piece, from_columns, from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, Reals, integers, positions, reals

# Shares of a step. Cards of one type differ by less than the first. A rank that is late by the
# second needs no others to stand out from.
LEAST_LATE, PLAINLY_LATE = 0.025, 0.1
# Fewer ranks have no spread to judge by.
FEWEST_RANKS = 8
# A rank whose steps are this much longer or shorter than the others' has other steps.
SAME_STEP = 0.25
# Where this share of a rank's time in collectives is matched, they must bear its lateness out.
MATCHED = 0.9
# The median distance from a normal distribution's middle, in standard deviations.
_QUARTILE = 0.6745


def compare_ranks(run: StoredRun, ranks: Sequence[Rank], names: Names) -> Iterator[Piece]:
    """It also fills in `straggler` and `waited_for_ns` of the ranks' verdicts."""
    step_ns = float(np.median([rank.verdict["mean_ns"] for rank in ranks])) if ranks else 0
    ranks = [
        rank
        for rank in ranks
        if len(rank.step) < FEWEST_STEPS or abs(rank.verdict["mean_ns"] / step_ns - 1) <= SAME_STEP
    ]
    if len(ranks) < 2 or not len((ranks := _in_common(ranks))[0].step):
        return
    duration, kernels, exposed = np.stack([rank.times for rank in ranks], axis=1)
    late, steps = _usual(exposed) - exposed, len(ranks[0].step)
    columns: dict[str, Any] = {
        name: pa.array([rank.verdict[name] for rank in ranks]).take(np.arange(late.size) // steps)
        for name in ("process", "rank", "device")
    }
    times = {"duration_ns": duration, "kernels_ns": kernels, "exposed_ns": exposed, "late_ns": late}
    columns |= {name: ns.ravel() for name, ns in times.items()}
    columns["step"] = np.concatenate([rank.step for rank in ranks])
    yield "rank_steps", from_columns(RANK_STEPS, columns, **run.identity)

    late_ns = _usual(exposed.mean(axis=1)) - exposed.mean(axis=1)
    waits = _Waits.of(run, ranks)
    is_late = _stand_out(late, late_ns, step_ns, waits.bear_out(late_ns))
    for rank, own, ns in zip(ranks, is_late.tolist(), late_ns.tolist(), strict=True):
        rank.verdict.update(straggler=own, waited_for_ns=ns if own else None)
    if is_late.any():
        # With these on time, the next latest sets the pace.
        saving = float((exposed[~is_late].min(axis=0) - exposed.min(axis=0)).mean())
        saving = min(saving, waits.margin_ns(is_late), late_ns.max())
        causes = Causes(run, names, [ranks[at] for at in np.flatnonzero(~is_late)])
        order = sorted(np.flatnonzero(is_late).tolist(), key=lambda at: -late_ns[at])
        rows = (causes.row(ranks[at], late_ns[at]) for at in order)
        common = {"saving_ns": saving, "steps": steps, **run.identity}
        yield "stragglers", from_rows(STRAGGLERS, rows, **common)


def _in_common(ranks: list[Rank]) -> list[Rank]:
    """A window can number the same steps otherwise on each rank, but gives all as many."""
    if len({len(rank.step) for rank in ranks}) == 1:
        return ranks
    numbers, counts = np.unique(np.concatenate([rank.step for rank in ranks]), return_counts=True)
    steps = numbers[counts == len(ranks)]
    return [replace(one, step=steps, times=one.times[:, np.isin(one.step, steps)]) for one in ranks]


def _usual(exposed: Any) -> Any:
    """Of two in the middle, the one that is not late."""
    return np.sort(exposed, axis=0)[len(exposed) // 2]


def _stand_out(late: Integers, mean: Reals, step_ns: float, possible: Flags) -> Flags:
    ranks, steps = late.shape
    is_plain = possible & (mean >= PLAINLY_LATE * step_ns)
    if steps < FEWEST_STEPS:
        return np.asarray(is_plain & (mean == mean.max()))
    # By chance, the latest of n is hardly ever this many standard deviations late.
    beyond = math.sqrt(2 * math.log(ranks)) + 1
    scatter = late.std(axis=1, ddof=1)
    # A rank's few steps can be alike by chance, so it is given no less scatter than the mean one.
    is_steady = mean >= beyond * np.maximum(scatter, scatter.mean()) / math.sqrt(steps)
    spread = 0.0
    if ranks >= FEWEST_RANKS:
        spread = float(np.median(np.sort(-mean)[ranks // 2 + 1 :])) / _QUARTILE
    stands_out = mean >= max(LEAST_LATE * step_ns, beyond * spread)
    return np.asarray(possible & is_steady & (stands_out | is_plain))


@dataclass(frozen=True)
class _Waits:
    """The matched collectives of the steady steps."""

    rank: Integers
    collective: Integers
    waited: Reals
    is_matched: Flags
    """For each rank: whether nearly all of its collectives are."""
    steps: Integers

    @classmethod
    def of(cls, run: StoredRun, ranks: Sequence[Rank]) -> "_Waits":
        names = "process", "device", "collective", "duration_ns", "waited_ns"
        table = query(f"SELECT {', '.join(names)} FROM {IN_STRETCH}", run)
        keys = [_key(*(rank.verdict[name] or 0 for name in names[:2])) for rank in ranks]
        own = _key(*(integers(table, name).clip(min=0) for name in names[:2]))
        rank, waited = positions(np.array(keys), own), reals(table, "waited_ns")
        inside = rank != MISSING
        known, ns = inside & np.isfinite(waited), np.nan_to_num(reals(table, "duration_ns"))
        matched, whole = (np.bincount(rank[at], ns[at], len(ranks)) for at in (known, inside))
        collective = np.unique(integers(table, "collective")[known], return_inverse=True)[1]
        steps = np.array([one.verdict["steps"] for one in ranks])
        return cls(rank[known], collective, waited[known], matched > MATCHED * whole, steps)

    def bear_out(self, late_ns: Reals) -> Flags:
        """A rank can also spend less in collectives because it takes part in other ones."""
        longest = np.zeros(len(self.rank))
        np.maximum.at(longest, self.collective, self.waited)
        behind = np.bincount(self.rank, longest[self.collective] - self.waited, len(late_ns))
        borne: Flags = ~self.is_matched | (2 * behind / self.steps >= late_ns)
        return borne

    def margin_ns(self, is_late: Flags) -> float:
        """In a step: how long the last of the other ranks waits for these."""
        if not self.is_matched.all():
            return math.inf
        least, others = np.full(len(self.rank), np.inf), ~is_late[self.rank]
        np.minimum.at(least, self.collective[others], self.waited[others])
        return float(least[np.isfinite(least)].sum() / self.steps.mean())


def _key(process: Any, device: Any) -> Any:
    return process << 32 | device
