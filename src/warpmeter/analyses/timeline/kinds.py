"""Each kind of step with its own figures, and how the slowest steps differ from their kind's."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from warpmeter.analyses.stretch.work import Work
from warpmeter.analyses.timeline.causes import CAUSE_NAMES, Cause
from warpmeter.analyses.timeline.device import Device, Part
from warpmeter.analyses.timeline.idle_causes import blame
from warpmeter.analyses.timeline.steps import Steps
from warpmeter.analyses.timeline.verdicts import TOTALS, part_words, spread
from warpmeter.support.columns import MISSING, Flags, Integers
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import count_text, time_text

Row = dict[str, Any]

# A step is slow if it takes so many times its kind's median, which needs so many steps.
SLOW, FEWEST_STEPS, SLOW_STEPS_NAMED = 1.5, 5, 5
# A part is named if it has this share of what the step took too long.
NAMED_SHARE = 0.2
NAME_WIDTH = 40
# A mishap, such as a collection of garbage, comes before any kind of step alike.
FEWEST_WAITS, OFTENER = 2, 5


def without_waits(steps: Steps, device: Device) -> Steps:
    """Long pauses that keep coming before one rarer kind of step are waits for requests.

    Its steps then begin as long before their first kernel as a step usually does.
    """
    if not steps.kind.any():
        return steps
    place, first = steps.place(device.work), np.append(steps.end, 0)
    np.minimum.at(first, place, device.work.start)
    lead = first[:-1] - steps.start
    waited = np.maximum(lead - int(np.median(lead)), 0)
    long = np.bincount(steps.kind, waited > np.median(steps.durations))
    count = np.bincount(steps.kind)
    elsewhere = (long.sum() - long) / np.maximum(count.sum() - count, 1)
    is_requested = (long >= FEWEST_WAITS) & (long >= OFTENER * elsewhere * count)
    is_requested[0] = False
    return replace(steps, start=steps.start + waited * is_requested[steps.kind])


def step_kinds(steps: Steps, device: Device, times: Mapping[Part, Integers]) -> Iterator[Row]:
    """Most time first."""
    by_kind = np.bincount(steps.kind, steps.durations)
    kinds = [kind for kind in np.argsort(-by_kind, kind="stable").tolist() if by_kind[kind]]
    of_work = np.append(steps.kind, MISSING)[steps.place(device.work)]
    words = _descriptions(device.work, [of_work == kind for kind in kinds])
    for kind, description in zip(kinds, words, strict=True):
        own = steps.kind == kind
        row = {"kind": kind, "description": description, "steps": int(own.sum())}
        row |= {"launches": steps.launches[own].mean(), "share": by_kind[kind] / by_kind.sum()}
        for name, column in TOTALS.items():
            row[column] = sum(ns[own].mean() for part, ns in times.items() if part.part == name)
        if (timed := steps.untraced_kinds.get(kind)) is not None:
            row |= {"untraced_ns": np.median(timed), "untraced_steps": len(timed)}
        yield row | spread(steps.durations[own])


def _descriptions(work: Work, kinds: list[Flags]) -> Iterator[str]:
    """By the kernel whose grid tells them apart best, which often counts the batch's tokens."""
    blocks: list[dict[str, set[int]]] = [{} for _ in kinds]
    for own, rows in zip(blocks, kinds, strict=True):
        for what in np.flatnonzero(np.bincount(work.what[rows])).tolist():
            kernel, _, grid, _ = work.names[what]
            if kernel and grid:
                own.setdefault(kernel, set()).add(math.prod(grid))

    def telling(kernel: str) -> tuple[int, int]:
        ranges = {(min(own[kernel]), max(own[kernel])) for own in blocks}
        return -len(ranges), sum(high for _, high in ranges)

    common = [name for name in blocks[0] if all(name in own for own in blocks)] if kinds else []
    best = min(common, key=telling, default=None)
    for own, rows in zip(blocks, kinds, strict=True):
        words = "in a graph" if 2 * work.in_graph[rows].sum() > rows.sum() else "eager"
        if len(kinds) > 1 and best and telling(best)[0] < -1:
            low, high = min(own[best]), max(own[best])
            sizes = f"{low:,} to " * (low < high) + count_text(high, "block")
            words += f", {sizes} of {short_name(best, NAME_WIDTH).partition('<')[0]}"
        elif len(kinds) > 1 and rows.any():
            words += f", most time in {_most(work, _kernel_ns(work, rows))}"
        yield words


def slow_steps(steps: Steps, device: Device, times: Mapping[Part, Integers]) -> Iterator[Row]:
    """Those that exceed their kind's median by most."""
    usual = np.full(len(steps.kind), np.inf)
    for kind in np.flatnonzero(np.bincount(steps.kind) >= FEWEST_STEPS).tolist():
        usual[steps.kind == kind] = np.median(steps.durations[steps.kind == kind])
    slow = np.flatnonzero(steps.durations > SLOW * usual)
    slow = slow[np.argsort((usual - steps.durations)[slow], kind="stable")][:SLOW_STEPS_NAMED]
    place = steps.place(device.work) if len(slow) else slow
    for step in slow.tolist():
        peers = np.flatnonzero(steps.kind == steps.kind[step])
        yield {
            "step": steps.number[step],
            "kind": steps.kind[step],
            "start_ns": steps.start[step],
            "duration_ns": steps.durations[step],
            "usual_ns": usual[step],
            "description": "; ".join(_differences(steps, device, times, place, step, peers)),
        }


def _differences(
    steps: Steps,
    device: Device,
    times: Mapping[Part, Integers],
    place: Integers,
    step: int,
    peers: Integers,
) -> Iterator[str]:
    """From the peer whose time is the median."""
    peer = peers[np.argpartition(steps.durations[peers], len(peers) // 2)[len(peers) // 2]]
    more: dict[Part, int] = {}
    for part, ns in times.items():
        key = part if part.part == "idle" else Part(part.part)
        more[key] = more.get(key, 0) + ns[step] - ns[peer]
    ranked, work, gaps = sorted(more, key=lambda part: -more[part]), device.work, device.gaps
    least = NAMED_SHARE * (steps.durations[step] - steps.durations[peer])
    for part in ranked[:1] + [part for part in ranked[1:] if more[part] >= least]:
        if part.part == "idle":
            cause = Cause(CAUSE_NAMES.index(part.detail or ""))
            inside = (gaps.end > steps.start[step]) & (gaps.start < steps.end[step])
            at = np.flatnonzero(inside & (gaps.cause == cause))
            words = f"idle, {blame(cause, gaps, at, device.host_names)['description']}"
            if gaps.end[at[np.argmax(gaps.end[at] - gaps.start[at])]] <= _first(work, place, step):
                words += ", before its first kernel"
        elif part.part == "kernels":
            added = _kernel_ns(work, place == step) - _kernel_ns(work, place == peer)
            words = f"in kernels, most in {_most(work, added)}"
        else:
            words = f"in {part_words(part)}"
        yield f"{time_text(more[part])} more {words}"
    if steps.launches[step] != steps.launches[peer]:
        yield f"{count_text(steps.launches[step], 'launch')} against {steps.launches[peer]:,}"


def _first(work: Work, place: Integers, step: int) -> int:
    return int(work.start[(place == step).argmax()])


def _kernel_ns(work: Work, rows: Flags) -> Any:
    kernel = work.kernel_of[work.what[rows]]
    return np.bincount(kernel, work.end[rows] - work.start[rows], work.kernel_of.max() + 1)


def _most(work: Work, by_kernel: Any) -> str:
    name = work.names[int((work.kernel_of == by_kernel.argmax()).argmax())][0]
    return short_name(name or "?", NAME_WIDTH)
