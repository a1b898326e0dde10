"""The mean steady step of one process on one device, and its parts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from warpmeter.analyses.ranks.causes import Rank
from warpmeter.analyses.resources import bound_phrase
from warpmeter.analyses.stretch.work import Kind
from warpmeter.analyses.timeline.device import OUT_OF_SCOPE, Device, Part
from warpmeter.analyses.timeline.rates import Shapes
from warpmeter.analyses.timeline.steps import Steps
from warpmeter.support.columns import MISSING, Integers

Row = dict[str, Any]

# The column that has each part's time.
TOTALS = {
    "kernels": "kernels_ns",
    "communication": "exposed_ns",
    "copies": "copies_ns",
    "idle": "idle_ns",
    "unseen": "unseen_ns",
}
_WORDS = {
    "communication": "communication that no kernel hides",
    "others": "kernels of other processes on this card",
    "copies": "copies and memsets",
    "unseen": "work that no trace shows, such as kernels launched from the device",
    "profiling": "added by profiling",
}


def step_parts(
    times: Mapping[Part, Integers], causes: Sequence[Row], shapes: Shapes, is_measured: bool
) -> list[Row]:
    """The largest first, and last what profiling added. Shares are of the step without that."""
    rows = sorted(_parts(times, causes, shapes), key=lambda row: -row["time_ns"])
    own = sum(row["time_ns"] for row in rows)
    if is_measured:
        added = max(float(np.mean(sum(times.values()))) - own, 0)
        rows.append({"part": "profiling", "description": _WORDS["profiling"], "time_ns": added})
    return [row | {"share": row["time_ns"] / own} for row in rows if row["time_ns"] >= 1e-3]


def _parts(times: Mapping[Part, Integers], causes: Sequence[Row], shapes: Shapes) -> Iterator[Row]:
    by_cause = {row["cause"]: row for row in causes}
    for part, ns in times.items():
        row: Row = part._asdict() | {"time_ns": float(ns.mean())}
        if part.part == "idle":
            cause = by_cause[part.detail]
            row |= {name: cause.get(name) for name in ("python_file", "python_line")}
            row["time_ns"] *= cause["idle_ns"] / cause["traced_ns"]
            yield row | {"description": f"idle: {cause['description']}"}
        else:
            yield row | {"description": part_words(part, has_bounds=any(shapes.bounds))}


def part_words(part: Part, *, has_bounds: bool = False) -> str:
    if part.part != "kernels":
        return _WORDS[part.part]
    if part.detail is None:
        return "kernels with no known bound" if has_bounds else "kernels"
    return f"kernels {'out of scope' if part.detail == OUT_OF_SCOPE else bound_phrase(part.detail)}"


def step_verdict(steps: Steps, device: Device, parts: Sequence[Row], shapes: Shapes) -> Row:
    def total(part: str) -> float:
        return float(sum(row["time_ns"] for row in parts if row["part"] == part))

    durations, work = steps.durations, device.work
    collectives = (work.kind == Kind.COLLECTIVE) & (work.process == steps.process)
    talking = float(device.time_of(collectives, steps.start, steps.end).mean())
    own = (steps.place(work) != MISSING) & (work.kind == Kind.COMPUTE)
    steps_ns = float(durations.sum()) - total("profiling") * len(durations)
    return {
        "steps": len(durations),
        "left_out": steps.left_out,
        "kinds": len(np.unique(steps.kind)),
        **spread(durations),
        "min_ns": float(durations.min()),
        "max_ns": float(durations.max()),
        "between_ns": np.mean(steps.start[1:] - steps.end[:-1]) if len(durations) > 1 else None,
        "launches": float(steps.launches.mean()),
        **{column: total(part) for part, column in TOTALS.items()},
        "communication_ns": talking,
        "overlap": 1 - total("communication") / talking if talking else None,
        "untraced_ns": steps.untraced_ns,
        "untraced_steps": steps.untraced_steps,
        "profiling_ns": steps.untraced_ns and total("profiling"),
        **shapes.rates(work.what[own], (work.end - work.start)[own], steps_ns),
    }


def spread(durations: Integers) -> Row:
    """The 99th percentile is a step that happened: the slowest, of fewer than 100."""
    p99 = np.percentile(durations, 99, method="inverted_cdf")
    return {"mean_ns": durations.mean(), "median_ns": np.median(durations), "p99_ns": float(p99)}


def as_rank(
    verdict: Row, steps: Steps, device: Device, times: Mapping[Part, Integers], parts: Sequence[Row]
) -> Rank:
    """What it takes to compare it with other ranks."""
    work, none = device.work, np.zeros_like(steps.durations)
    own = (steps.place(work) != MISSING) & (work.kind == Kind.COMPUTE)
    shapes, shape = np.unique(work.what[own], return_inverse=True)
    kernels = sum((ns for part, ns in times.items() if part.part == "kernels"), none)
    return Rank(
        verdict,
        steps.number,
        np.array([steps.durations, kernels, times.get(Part("communication"), none)]),
        shapes,
        np.bincount(shape) / len(none),
        np.bincount(shape, (work.end - work.start)[own]) / len(none),
        next((row for row in parts if row["part"] == "idle"), None),
    )
