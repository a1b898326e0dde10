"""The verdict on each variant of one program."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import Any

from warpmeter.analyses.trials import savings
from warpmeter.analyses.trials.agreement import Agreement, agreement
from warpmeter.analyses.trials.savings import Times
from warpmeter.collect.trial.fixes import BASELINE, split
from warpmeter.store.stored import StoredRun
from warpmeter.support.quantities import time_text

Row = dict[str, Any]

# Less is not worth a changed line.
LEAST_SAVING = 0.02
# A baseline that differs by more between rounds makes the savings look wrong beside its time.
NOTABLE_DRIFT = 1.05
_IDLE = "it does nothing that shows: no saving is seen, and no digit of the {} changes"
_SHARED = "another process was on the card, so all these figures are for a shared card"
_NO_MEMORY = re.compile(r"out ?of ?memory|alloc_failed", re.I)


@dataclass(eq=False)
class Variant:
    fixes: str
    runs: list[StoredRun] = field(default_factory=list)

    @cached_property
    def reports(self) -> list[Row]:
        return [row for run in self.runs for row in run.read("trial_runs").to_pylist()]

    @cached_property
    def sound(self) -> list[Row]:
        return [row for row in self.reports if not row["failure"]]

    @cached_property
    def times(self) -> list[float]:
        return [savings.step_ns(row["durations_ns"], row["block_steps"]) for row in self.sound]

    @property
    def failure(self) -> str | None:
        never = None if self.reports else f"it did not run: {self.runs[0].row['reason']}"
        return next((row["failure"] for row in self.reports if row["failure"]), never)


def offers_of(runs: Iterable[StoredRun]) -> dict[str, Row]:
    return {row["fix"]: row for run in runs for row in run.read("trial_offers").to_pylist()}


def judge(runs: Sequence[StoredRun], hopeful: Sequence[str] = ("faster",)) -> list[Row]:
    """Rows of `trials`, from runs that differ in nothing but `fixes`. The best is `hopeful`."""
    by_fixes = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.row["repeat"], run.row["fixes"] != BASELINE)):
        by_fixes[run.row["fixes"]].append(run)
    variants = [Variant(*item) for item in by_fixes.items()]
    baseline = next((one for one in variants if one.fixes == BASELINE and one.sound), None)
    rows = {one: _measured(one) | {"best": False} for one in variants}
    if baseline:
        offers = offers_of(runs)
        others = [one for one in variants if one is not baseline and not one.failure]
        beside, times = _by_round(baseline, others)
        intervals = savings.intervals(beside, list(times.values()))
        ratios = {one: savings.ratio(times[one], beside) or 1 for one in others}
        for one, interval in zip(others, intervals, strict=True):
            rows[one] |= _against(one, baseline, 1 - ratios[one], interval, offers)
            rows[one]["baseline_step_ns"] = rows[one]["step_ns"] / ratios[one]
        for one, row in rows.items():
            row |= _described(one, offers) | {"baseline_cell_id": baseline.runs[0].row["cell_id"]}
        # The runs take turns, so a neighbour's changing load shows in the intervals.
        shared = _SHARED if any(run.row["other_processes"] for run in runs) else None
        reason = baseline.failure or "; ".join(filter(None, (shared, _drift_text(beside))))
        rows[baseline] |= {"status": "baseline", "reason": reason or None}
        if leaders := {one: times[one] for one in others if rows[one]["status"] in hopeful}:
            rows[_best(leaders, ratios)]["best"] = True
    return list(rows.values())


def _by_round(baseline: Variant, others: Sequence[Variant]) -> tuple[Times, dict[Variant, Times]]:
    tried = {row["round"] for one in others for row in one.sound}
    # An interruption can leave a round with no baseline. Then all count as one.
    are_apart = tried <= {row["round"] for row in baseline.sound}

    def times_of(variant: Variant) -> Times:
        found, name = defaultdict(list), ""
        # A baseline that ran alone belongs to the next round.
        for row, time in zip(variant.sound[::-1], variant.times[::-1], strict=True):
            name = row["round"] if are_apart and row["round"] in tried else name
            found[name].append(time)
        return dict(found)

    return times_of(baseline), {one: times_of(one) for one in others}


def _best(times: Mapping[Variant, Times], ratios: Mapping[Variant, float]) -> Variant:
    """The fewest fixes that are about as fast as any."""
    # The one that was repeated most is a steadier measure than the baseline.
    hub = max(times, key=lambda one: len(times[one]))
    pace = {x: savings.ratio(times[x], times[hub]) or ratios[x] / ratios[hub] for x in times}
    near = (one for one in pace if pace[one] * (1 - LEAST_SAVING) <= min(pace.values()))
    return min(near, key=lambda one: (len(split(one.fixes)), pace[one]))


def _drift_text(baseline: Times) -> str | None:
    times = sorted(map(savings.typical, baseline.values()))
    if times[-1] < NOTABLE_DRIFT * times[0]:
        return None
    span = f"{time_text(times[0])} to {time_text(times[-1])}"
    return f"it took {span} in different rounds, and each saving is against the same round's"


def _measured(variant: Variant) -> Row:
    run, failure = variant.runs[0].row, variant.failure
    row = {name: run[name] for name in ("cell_id", "program", "fixes", "origin")}
    peaks = (report["peak_memory_bytes"] for report in variant.sound)
    row |= {"runs": len(variant.runs), "peak_memory_bytes": max(filter(None, peaks), default=None)}
    if variant.sound:
        row |= {name: variant.sound[0][name] for name in ("step", "compared")}
        row["step_ns"] = savings.typical(variant.times)
    if failure:
        status = "out-of-memory" if _NO_MEMORY.search(failure) else "failed"
        return row | {"status": status, "reason": failure}
    return row | {
        "status": "unsettled",
        "reason": f"there is no baseline, `{BASELINE}`, that works",
    }


def _described(variant: Variant, offers: dict[str, Row]) -> Row:
    own = [offers[fix] for fix in split(variant.fixes) if fix in offers]
    lines = dict.fromkeys(line for offer in own for line in offer["lines"])
    return {
        "patch": "\n".join(lines) or None,
        "advice": list(dict.fromkeys(code for offer in own for code in offer["advice"])),
    }


def _against(
    variant: Variant,
    baseline: Variant,
    saving: float,
    interval: tuple[float, float] | None,
    offers: dict[str, Row],
) -> Row:
    agreed = agreement(variant.sound, baseline.sound)
    own = [offers[fix] for fix in split(variant.fixes) if fix in offers]
    changes = [offer["changes"] for offer in own] + ["data"] * bool(agreed and agreed.other_data)
    status, reason = _status(saving, interval, agreed, baseline.sound[0]["compared"])
    idle = [*variant.sound[0]["missed"], *(f"{x['fix']}: {x['unfit']}" for x in own if x["unfit"])]
    # A fix that is one of several does not make the others' saving untrue.
    if len({text.partition(":")[0] for text in idle}) == len(split(variant.fixes)):
        if status != "wrong" and (status != "faster" or variant.sound[0]["missed"]):
            status, reason = "no-effect", idle[0].partition(": ")[2]
    elif idle:
        reason = "; ".join(filter(None, (reason, *idle)))
    figures = dict(zip(("saving", "low", "high"), (saving, *(interval or ())), strict=False))
    # Its later runs find what its first compiled. Those of one round start on an equally busy host.
    first = variant.sound[0]
    beside = [row for row in baseline.sound if row["round"] == first["round"]] or baseline.sound
    startup = first["startup_ns"] - median(row["startup_ns"] for row in beside)
    return {
        "status": status,
        "reason": reason,
        # The time of a wrong result is no saving.
        **({} if status == "wrong" else figures),
        "changes": ", ".join(dict.fromkeys(filter(None, changes))) or None,
        "difference": agreed.difference if agreed and math.isfinite(agreed.difference) else None,
        "tolerance": agreed.tolerance if agreed else None,
        "added_startup_ns": round(startup),
        "startup_cached": first["startup_cached"],
    }


def _status(
    saving: float, interval: tuple[float, float] | None, agreed: Agreement | None, compared: str
) -> tuple[str, str | None]:
    if agreed and agreed.is_wrong:
        if math.isinf(agreed.difference):
            return "wrong", f"it puts NaN or infinity into the {compared}, or changes their shape"
        allowed = f"{100 * (agreed.tolerance or 0):.2g}%"
        moved = f"it moves the {compared} by {100 * agreed.difference:.3g}%"
        return "wrong", f"{moved}, and rounding and chance explain {allowed}"
    if not interval:
        return "unsettled", "one run of the baseline does not show how much runs differ"
    if interval[1] < 0 and saving <= -LEAST_SAVING:
        return "slower", None
    if saving < LEAST_SAVING:
        return "no-gain", None if not agreed or agreed.difference else _IDLE.format(compared)
    if interval[0] <= 0:
        return "unsettled", "runs differ by too much to tell"
    if not (agreed and agreed.tolerance):
        return "unchecked", "no loss or output was seen, so it may be wrong"
    return "faster", None
