"""The headline, the step and the kernel table tell of the same time."""

from collections import Counter

import numpy as np
import pytest
from places import TESTS

from warpmeter.collect.capture import read_capture
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.support import shipped

CAPTURES = sorted([*TESTS.glob("captures/*/*.zip"), *shipped.RECORDINGS.glob("stages-*.zip")])


def gives_bounds(path):
    request = read_capture(path).manifest.request
    return request.sample or not {"roofline", "survey", "advice"}.isdisjoint(request.metrics)


def total(rows, *columns):
    return sum(row[column] or 0 for row in rows for column in columns)


def same(ns):
    return pytest.approx(ns, rel=1e-9, abs=1)


def assert_times_add_up(views):
    for run_id in views.experiment.run_ids:
        groups = [row for row in views.rows("run_groups", run_id) if row["kind"] != "range"]
        kernels = [row for row in groups if row["kind"] == "kernel"]
        if kernels:
            _assert_tables(views, run_id, groups)
            _assert_headline(views, run_id, kernels)
            _assert_steps(views, run_id, kernels)


def _assert_tables(views, run_id, groups):
    columns = ("duration_ns", "invocations", "in_scope")
    launches = views.table("launches", run_id, columns).to_pylist()
    asked = [one for one in launches if one["in_scope"] is not False]
    whole = sum((one["duration_ns"] or 0) * (one["invocations"] or 1) for one in asked)
    (stretch,) = views.rows("stretch", run_id)
    tables = [
        [row for row in groups if row["kind"] == kind] for kind in {g["kind"] for g in groups}
    ]
    for rows in (*tables, views.rows("shapes", run_id)):
        assert total(rows, "launches") == stretch["launches"] > 0
        assert total(rows, "total_ns") == same(stretch["kernels_ns"])
        assert total(rows, "launches_outside") == stretch["launches_outside"]
        assert total(rows, "total_ns", "outside_ns") == same(whole)
        assert total(rows, "share") == pytest.approx(1 if stretch["kernels_ns"] else 0)


def _assert_headline(views, run_id, kernels):
    """Busy is the table's time, with other work added and what overlaps counted once."""
    work = [
        (
            one["device"],
            one["start_ns"],
            one["start_ns"] + one["duration_ns"],
            view,
            one["in_scope"],
        )
        for view in WORK_VIEWS
        for one in views.table(
            view, run_id, ("device", "start_ns", "duration_ns", "in_scope")
        ).to_pylist()
        if one["start_ns"] is not None and one["duration_ns"] is not None
    ]
    spans, causes = views.rows("stretch_spans", run_id), views.rows("idle_causes", run_id)
    in_table = 0
    for activity in views.rows("activity", run_id):
        device = activity["device"]
        own = [(one["start_ns"], one["end_ns"]) for one in spans if one["device"] == device]
        here = sorted(
            (start, end, view == "launches" and in_scope is not False)
            for where, start, end, view, in_scope in work
            if where == device
        )
        start, end, is_asked = np.array(here, np.int64).reshape(-1, 3).T
        uncovered_from = np.maximum(start, np.maximum.accumulate(np.r_[start[:1], end[:-1]]))
        busy = 0
        for first, last in own:
            in_table += ((end - start) * is_asked)[(first <= start) & (start < last)].sum()
            busy += (np.minimum(end, last) - np.maximum(uncovered_from, first)).clip(0).sum()
        assert activity["busy_ns"] == busy
        parts = total([activity], "busy_ns", "idle_ns", "unseen_ns", "profiling_ns")
        assert parts == same(sum(last - first for first, last in own))
        idle = total([one for one in causes if one["device"] == device], "idle_ns")
        assert idle == pytest.approx(activity["idle_ns"], abs=len(causes))
    if spans:
        assert total(kernels, "total_ns") == same(in_table)


def _assert_steps(views, run_id, kernels):
    steps, parts = views.rows("step_verdicts", run_id), views.rows("step_parts", run_id)
    activity = {row["device"]: row for row in views.rows("activity", run_id)}
    # A server's steps are a part of its window, which is in question whole.
    is_stretch = views.rows("stretch", run_id)[0]["basis"] == "steps"
    sharing = Counter(step["device"] for step in steps)
    for step in steps:
        own = [p for p in parts if (p["process"], p["device"]) == (step["process"], step["device"])]
        assert total(own, "time_ns") == same(step["mean_ns"])
        if is_stretch and sharing[step["device"]] == 1:
            headline = activity[step["device"]]
            busy = total([step], "kernels_ns", "exposed_ns", "copies_ns")
            assert step["steps"] * busy == same(headline["busy_ns"])
            assert step["steps"] * step["idle_ns"] == same(headline["idle_ns"])
    each = [row for row in views.rows("step_groups", run_id) if row["kind"] == "kernel"]
    if len(steps) == 1:
        assert total(each, "launches") == pytest.approx(steps[0]["launches"])
    if is_stretch:
        by_step = {row["name"]: same(row["steps"] * row["time_ns"]) for row in each}
        assert {row["name"]: row["total_ns"] for row in kernels if row["launches"]} == by_step
