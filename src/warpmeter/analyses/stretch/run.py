"""The views that say which time and which launches of a run are in question."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.stretch import LAUNCH_STEPS, STEPS, STRETCH, STRETCH_SPANS
from warpmeter.analyses.stretch.names import Codes
from warpmeter.analyses.stretch.search import Found, find_steps
from warpmeter.analyses.stretch.series import Series, has_start
from warpmeter.analyses.stretch.spans import Spans, holds, merged, window_spans
from warpmeter.analyses.stretch.work import Work, distinct, read_work
from warpmeter.store.schemas import Piece, from_columns, from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, reals, repeated_text
from warpmeter.support.quantities import count_text


def find_stretch(run: StoredRun) -> Iterator[Piece]:
    inside = np.ones(run.count("launches"), bool)
    step = np.full(len(inside), MISSING, np.int32)
    about: dict[str, Any] = {"basis": "window", "description": "the whole window"}
    if work := read_work(run):
        found, everyone = _steps(run, work)
        # A server's steps are of several kinds, none of them a warm-up for the others.
        is_cut = run.row["steps_asked"] or has_start(run.row)
        is_whole = not is_cut and any(series.is_mixed for series in everyone.values())
        spans = dict(_spans(run, work, everyone, is_whole))
        for device, (start, end) in spans.items():
            own = {"device": None if device == MISSING else device, **run.identity}
            columns = {"start_ns": start, "end_ns": end}
            yield "stretch_spans", from_columns(STRETCH_SPANS, columns, **own)
        for process, series in everyone.items():
            own = {"process": None if process == MISSING else process, **run.identity}
            yield "steps", from_columns(STEPS, _step_columns(series), **own)
        if found:
            _place_launches(work, everyone, spans, inside, step)
            steps = max(len(series.durations) for series in everyone.values())
            about |= {"name": found.name, "found_by": found.found_by, "steps": steps}
            inside |= is_whole
            if not is_whole:
                words = f"the {count_text(steps, 'steady step')}" if steps > 1 else "the step"
                about |= {"basis": "steps", "description": words}
    yield from _launch_pieces(run, inside, step, about)


def _steps(run: StoredRun, work: Work) -> tuple[Found | None, dict[int, Series]]:
    by_process = dict(work.by(work.process))

    def series_of(found: Found) -> dict[int, Series]:
        every = {one: Series.of(by_process[one], own, run.row) for one, own in found.marks.items()}
        return {process: series for process, series in every.items() if series.steady.any()}

    if not (found := find_steps(by_process, run)):
        return None, {}
    everyone = series_of(found)
    # A data loader, for one, runs between the ranges.
    if any(series.pauses for series in everyone.values()) and (whole := found.as_periods()):
        found, everyone = whole, series_of(whole)
    if len(everyone) > 1 and (run.row["steps_asked"] or run.count("windows")):
        everyone = _in_common(run, everyone)
    if asked := run.row["steps_asked"]:
        everyone = {process: series.last(asked) for process, series in everyone.items()}
    return found if everyone else None, everyone


def _in_common(run: StoredRun, everyone: dict[int, Series]) -> dict[int, Series]:
    """A window opens and closes in different steps of the ranks. These are those that all have.

    A step then has the same number on every rank.
    """
    processes = run.read("processes")
    if not len(processes) or processes["rank"].null_count:
        return everyone
    clocks = run.read("clocks", ("process", "offset_ns")).to_pylist()
    ahead = dict.fromkeys(everyone, 0) | {x["process"]: round(x["offset_ns"] or 0) for x in clocks}
    start = max(int(own.start[own.steady][0]) - ahead[one] for one, own in everyone.items())
    end = min(int(own.end[own.steady][-1]) - ahead[one] for one, own in everyone.items())
    common = {n: own.within(start + ahead[n], end + ahead[n]) for n, own in everyone.items()}
    if not all(series.steady.any() for series in common.values()):
        return everyone
    firsts = {process: int(series.steady.argmax()) for process, series in common.items()}
    earliest = min(firsts.values())
    return {process: common[process].since(first - earliest) for process, first in firsts.items()}


def _step_columns(series: Series) -> dict[str, Any]:
    return {
        "step": np.arange(len(series.start)),
        "start_ns": series.start,
        "duration_ns": series.end - series.start,
        "launches": series.launches,
        "steady": series.steady,
        "kind": series.kind,
    }


def _spans(
    run: StoredRun, work: Work, everyone: Mapping[int, Series], is_whole: bool
) -> Iterator[tuple[int, Spans]]:
    """A device on which no process steps has its window."""
    stepping: dict[int, list[Spans]] = {}
    for series in everyone.values():
        own = series.start[series.steady], series.end[series.steady]
        for device in distinct(series.work.device[series.in_steady & series.work.is_kernel]):
            stepping.setdefault(device, []).append(own)
    windows = run.read("windows")
    for device, on_it in work.by(work.device):
        if not on_it.asked.any():
            continue
        spans = stepping.get(device, [])
        if is_whole or not spans:
            spans.append(window_spans(on_it, windows))
        yield device, merged(*map(np.concatenate, zip(*spans, strict=True)))


def _place_launches(
    work: Work,
    everyone: Mapping[int, Series],
    spans: Mapping[int, Spans],
    inside: Flags,
    step: Codes,
) -> None:
    """A process with no steps takes part with the launches that start in the others' stretch."""
    others = work.take((work.row != MISSING) & ~np.isin(work.process, list(everyone)))
    for device, own in others.by(others.device):
        if device in spans:
            inside[own.row] = holds(spans[device], own.start)
    for series in everyone.values():
        launches = series.work.row != MISSING
        rows = series.work.row[launches]
        inside[rows], step[rows] = series.in_steady[launches], series.step[launches]
    # A launch whose time was lost goes with the one before it.
    timed = np.zeros(len(inside), bool)
    timed[work.row[work.row != MISSING]] = True
    if not timed.all():
        last = np.maximum.accumulate(np.where(timed, np.arange(len(timed)), timed.argmax()))
        inside[:], step[:] = inside[last], step[last]


def _launch_pieces(
    run: StoredRun, inside: Flags, step: Codes, about: Mapping[str, Any]
) -> Iterator[Piece]:
    launches, times, first = np.zeros(2), np.zeros(2), 0
    for batch in run.batches("launches", ("launch", "in_scope", "duration_ns", "invocations")):
        rows, first = slice(first, first + len(batch)), first + len(batch)
        asked = reals(batch, "in_scope") != 0
        columns = {
            "run_id": repeated_text(run.row["run_id"], len(batch)),
            "launch": batch["launch"],
            "in_stretch": inside[rows] & asked,
            "step": pa.array(step[rows], mask=step[rows] == MISSING),
        }
        yield "launch_steps", from_columns(LAUNCH_STEPS, columns, origin=run.row["origin"])
        # An imported row can be the average of several launches.
        weight = asked * np.nan_to_num(reals(batch, "invocations"), nan=1)
        launches += np.bincount(inside[rows], weight, 2)
        times += np.bincount(inside[rows], np.nan_to_num(reals(batch, "duration_ns")) * weight, 2)
    names = "launches_outside", "launches", "kernels_outside_ns", "kernels_ns"
    totals = dict(zip(names, map(int, (*launches, *times)), strict=True))
    yield "stretch", from_rows(STRETCH, [{**about, **totals}], **run.identity)
