"""The rows of `metrics`, from the amounts that launches were given."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.sampling.attribution import Attributed
from warpmeter.analyses.sampling.work import Shapes
from warpmeter.store.schemas import from_columns
from warpmeter.support.columns import MISSING, Flags, Reals, coded_text, nullable
from warpmeter.support.sampled_names import INSTRUCTIONS, SHARE_OF_PEAK, is_clock

SM_CYCLES = "sm__cycles_elapsed.avg"
ISSUE = f"smsp__inst_executed{SHARE_OF_PEAK}"
# An SM has this many schedulers, on every chip that can be sampled. Each issues once a cycle.
SCHEDULERS = 4
# What the tracer's code in each kernel executes, as measured on Hopper. On other chips it is taken
# to be the same, give or take half.
TRACING_PER_WARP, TRACING_PER_LAUNCH = 8, 40
MEASURED_ON, UNMEASURED_DOUBT = "9.0", 0.5
# A value is withheld when its interval reaches further to each side than a share of itself. DRAM's
# bytes and shares of peak stay while it is within a share of what the busiest sample's rate would
# give in the launch's time, since they then show that the unit is all but idle.
WIDEST_OF_VALUE, WIDEST_OF_TOP = 0.5, 0.15
# The L2 delays or spares traffic, so some falls to a neighbour and differs between executions.
# That is at most this much, and at most this share of what the busiest rate moves in the launch.
CACHED_BYTES, CACHED_SHARE = 1_000_000, 0.04
REASONS = ("samples-lost", "samples-unresolved")


@dataclass(frozen=True)
class Values:
    """One metric's, with an element for each launch."""

    metric: str
    unit: str
    ends: Reals
    """The value, and its interval's low and high end."""
    unresolved: Flags


def launch_values(
    found: Attributed, units: Mapping[str, str], shapes: Shapes, run: Mapping[str, Any]
) -> Iterator[Values]:
    duration = found.work.end - found.work.start
    shape = found.work.shape
    made: dict[str, Values] = {}
    for (name, unit), ends, top in zip(units.items(), found.amounts, found.top, strict=True):
        if name == INSTRUCTIONS:
            ends = _untraced(ends, shapes.warps[shape], run["compute_capability"])
        is_share, is_dram = name.endswith(SHARE_OF_PEAK), name.startswith("dram__bytes")
        negligible = WIDEST_OF_TOP * top * duration * (is_share or is_dram)
        wide = (ends[2] - ends[1]) / 2 > np.maximum(WIDEST_OF_VALUE * ends[0], negligible)
        # Withholding only some of a shape's launches would leave those whose values are high.
        unresolved = (np.bincount(shape, wide) > np.bincount(shape) / 2)[shape]
        if is_share:
            ends = (ends / duration).clip(max=100)
        elif is_dram:
            cached = np.minimum(CACHED_BYTES, CACHED_SHARE * top * duration)
            ends = (ends + np.outer([0, -1, 1], cached)).clip(min=0)
        made[name] = Values(name, unit, ends, unresolved & (not is_clock(name)))
    yield from made.values()

    if cycles := made.get(SM_CYCLES):
        yield Values(
            f"{SM_CYCLES}.per_second", "hz", 1e9 * cycles.ends / duration, cycles.unresolved
        )
        if (issued := made.get(INSTRUCTIONS)) and run["sm_count"] and ISSUE not in made:
            slots = SCHEDULERS * run["sm_count"] * cycles.ends[[0, 2, 1]]
            share = 100 * issued.ends / np.where(slots > 0, slots, np.nan)
            yield Values(ISSUE, "%", share.clip(max=100), issued.unresolved)


def _untraced(instructions: Reals, warps: Reals, capability: str | None) -> Reals:
    added = TRACING_PER_WARP * warps + TRACING_PER_LAUNCH
    doubt = TRACING_PER_LAUNCH if capability == MEASURED_ON else UNMEASURED_DOUBT * added
    # Every warp executes at least its last instruction.
    return np.maximum(instructions - np.stack([added, added + doubt, added - doubt]), warps)


def metric_rows(
    found: Attributed, values: list[Values], shapes: Shapes, **identity: object
) -> pa.Table:
    """Of the launches in scope, with each one's metrics together."""
    kept = found.work.launch != MISSING
    ends = np.stack([each.ends.compress(kept, axis=1) for each in values], axis=2).reshape(3, -1)
    unresolved = np.stack([each.unresolved[kept] for each in values], axis=1).ravel()
    lost = np.repeat(found.lost[kept], len(values))
    reason = np.select([lost, unresolved | np.isnan(ends[0])], [0, 1], MISSING)
    value, low, high = map(nullable, np.where(reason == MISSING, ends, np.nan))
    row, metric = np.indices((int(kept.sum()), len(values)), np.int32).reshape(2, -1)
    columns = {
        "launch": found.work.launch[kept][row],
        "kernel": coded_text(found.work.shape[kept], shapes.kernel).take(row),
        "metric": coded_text(metric, [each.metric for each in values]),
        "unit": coded_text(metric, [each.unit for each in values]),
        "reason": coded_text(reason, REASONS),
        "value": value,
        "low": low,
        "high": high,
    }
    return from_columns("metrics", columns, method="sampled", **identity)
