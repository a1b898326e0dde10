"""How long the program takes, idle time included: its step, or else its elapsed time."""

import math
from typing import NamedTuple

import numpy as np

from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.cells.sizes import SAME_WITHIN
from warpmeter.analyses.comparison.samples import Quantity, Samples, steady_steps, step_rows
from warpmeter.analyses.comparison.statistics import margin_of_mean
from warpmeter.analyses.stretch.series import BEYOND_SHARE, WARMUP_STEPS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, integers, reals
from warpmeter.support.quantities import time_text
from warpmeter.support.quantity_names import ELAPSED_NAME, STEP_NAME

# A window's idle time is taken to vary by this share of itself. Where it is no habit of the host's,
# it is waiting for a file or a compiler, which differs threefold between runs of one program.
RECURRING_IDLE, ONE_OFF_IDLE = 0.2, 1.2
# One collector's cost varies by less than this factor, and a smaller share of the time is none.
OTHER_TRACING, LEAST_TRACING = 1.5, 0.02
# One program's warm-up differs by up to this factor between its runs.
OTHER_WARM_UP = 3


class _Time(NamedTuple):
    ns: float = math.nan
    idle_ns: float = 0
    margin: float = 0
    tracing_ns: float = 0
    """An estimate of what tracing added, where that is a part of `ns`."""
    ranks: int = 0


class Pace:
    """Of two sides, which are always timed in the same way."""

    def __init__(self, old: Cell, new: Cell, *, stepped: bool) -> None:
        sides = [[run.stored for run in cell.used] for cell in (old, new)]
        timed = [
            all(row["untraced_ns"] for run in runs for row in step_rows(run)) for runs in sides
        ]
        self._stepped, self._untraced = stepped, all(timed)
        self._one_untraced = any(timed) and not self._untraced
        self.lost_step = not stepped and any(steady_steps(run) for runs in sides for run in runs)
        self._is_mixed = any(row["kinds"] > 1 for runs in sides for row in step_rows(runs[0]))
        self._left_out = [
            max((row["left_out"] for row in step_rows(runs[0])), default=0) for runs in sides
        ]
        self.name = STEP_NAME if stepped else ELAPSED_NAME
        times = [[self._time(run) for run in runs] for runs in sides]
        self._typical = [own[0] for own in times]
        self.before, self.after = (
            Quantity([self.name], np.array([[one.ns for one in own]]), own[0].margin)
            for own in times
        )
        first, second = (max(map(_warm_up, runs)) if stepped else 0 for runs in sides)
        self.warm_up = (1 + second) / (1 + first) if second > OTHER_WARM_UP * first else 1.0
        costs = [runs[0].row["tracing_ns_per_launch"] or math.nan for runs in sides]
        self.traced_alike = not (
            abs(math.log(costs[0] / costs[1])) > math.log(OTHER_TRACING)
            and any(one.tracing_ns > LEAST_TRACING * one.ns for one in self._typical)
        )

    @property
    def remark(self) -> str:
        if not self._stepped:
            why = "the sides share no step" if self.lost_step else "no step was found"
            text = f"{self.name} is the whole window, as {why}."
        elif self._untraced:
            text = f"{self.name} was timed with tracing off."
        else:
            why = ", as only one side timed it with tracing off" * self._one_untraced
            text = f"{self.name} was timed with tracing on{why}."
        if self._stepped and self._is_mixed:
            text += " It is a mean over several kinds of step, so it depends on the load."
        if self._stepped and len(set(self._left_out)) > 1:
            text += " Steps left out as not steady: {} against {}.".format(*self._left_out)
        if (ranks := self._typical[1].ranks) > 1:
            text += f" Times are those of the slowest of {ranks} ranks."
        if all(one.ns > 0 for one in self._typical):
            old, new = (f"{time_text(t.idle_ns)} ({t.idle_ns / t.ns:.0%})" for t in self._typical)
            text += f" The GPU's idle time in it went from {old} to {new}."
        return text

    def _time(self, run: StoredRun) -> _Time:
        times = _steps(run, untraced=self._untraced) if self._stepped else _windows(run)
        return max(times, default=_Time())._replace(ranks=len(times))


def same_step(old: Cell, new: Cell) -> bool:
    """A step that was found in the launches may hold one iteration here, and ten there."""
    if not all(steady_steps(run.stored) for cell in (old, new) for run in cell.used):
        return False
    first, second = (cell.typical.stored.read("stretch").to_pylist()[0] for cell in (old, new))
    if first["name"] == second["name"] and "repetition" not in (
        first["found_by"],
        second["found_by"],
    ):
        return True
    sides = (Samples(cell, "kernel", per_step=True) for cell in (old, new))
    ours, theirs = (
        {
            name: count
            for name, count in zip(side.names, side.each_step[:, 0], strict=True)
            if count > 0
        }
        for side in sides
    )
    signs = [(ours[name], theirs[name]) for name in ours.keys() & theirs.keys()]
    signs = signs or [(sum(ours.values()), sum(theirs.values())), (first["steps"], second["steps"])]
    return any(math.isclose(*pair, rel_tol=SAME_WITHIN) for pair in signs)


def _steps(run: StoredRun, *, untraced: bool) -> list[_Time]:
    steps = run.read("untraced_steps" if untraced else "steps")
    steps = steps if untraced else steps.filter(reals(steps, "steady") > 0)
    process, durations = integers(steps, "process"), reals(steps, "duration_ns")
    times = []
    for row in step_rows(run):
        own = durations[process == (MISSING if row["process"] is None else row["process"])]
        share = margin_of_mean(own) / own.mean()
        if untraced:
            times.append(_Time(row["untraced_ns"], row["idle_ns"], share * row["untraced_ns"]))
        else:
            idle_ns = row["idle_ns"] + (row["profiling_ns"] or 0)
            tracing_ns = (run.row["tracing_ns_per_launch"] or 0) * row["launches"]
            times.append(
                _Time(row["mean_ns"], idle_ns, share * own.mean(), min(tracing_ns, idle_ns))
            )
    return times


def _warm_up(run: StoredRun) -> float:
    """The share that a warm-up adds to the mean step, where it lasts beyond the first few steps.

    A lone slow step is compiling. What the user left out of the scope does not count.
    """
    steps, most = run.read("steps"), 0.0
    process, step = integers(steps, "process"), integers(steps, "step")
    durations, steady = reals(steps, "duration_ns"), reals(steps, "steady") > 0
    for own in () if run.row["steps_asked"] else (process == one for one in np.unique(process)):
        usual = durations[own & steady].mean()
        late = own & (step >= WARMUP_STEPS) & (step < step[own & steady].min())
        if late.any():
            asked = reals(run.read("launches", ["in_scope"]), "in_scope") != 0
            late &= np.isin(step, integers(run.read("launch_steps", ["step"]), "step")[asked])
        if (durations[late] > (1 + BEYOND_SHARE) * usual).sum() > 1:
            most = max(most, durations[late | (own & steady)].mean() / usual - 1)
    return most


def _windows(run: StoredRun) -> list[_Time]:
    outside = sum(row["kernels_outside_ns"] or 0 for row in run.read("stretch").to_pylist())
    times = []
    for row in (rows := run.read("activity").to_pylist()):
        idle_ns = row["idle_ns"] + (row["profiling_ns"] or 0)
        ns = row["busy_ns"] + row["unseen_ns"] + idle_ns + row["startup_ns"]
        idle_ns += max(row["startup_ns"] - outside / len(rows), 0)
        margin = idle_ns * (RECURRING_IDLE if row["host_bound"] else ONE_OFF_IDLE)
        times.append(_Time(ns, idle_ns, margin, row["tracing_ns"] or 0))
    return times
