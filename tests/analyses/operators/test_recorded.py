"""Floors of real models on an H200, against their times and their counted tensor operations."""

from collections import defaultdict

import pytest
from stored_tables import views_of

from warpmeter.support.library_kernels import is_kind


@pytest.fixture(scope="module", params=["resnet", "generate", "lora"])
def job(request, capture_tables):
    return request.param, views_of(capture_tables(f"floors/{request.param}"))


def assert_floors_hold(views):
    rows = views.rows("operators")
    known = [row for row in rows if row["floor_ns"]]
    assert sum(row["time_ns"] for row in known) > 0.9 * sum(row["time_ns"] for row in rows)
    assert min(row["time_ns"] / row["floor_ns"] for row in known) > 0.95


def test_nearly_all_time_has_a_floor_that_no_operator_beats(job):
    assert_floors_hold(job[1])


@pytest.mark.parametrize("name", ["resnet", "generate", "lora"])
def test_so_too_in_a_graph(name, capture_tables):
    assert_floors_hold(views_of(capture_tables(f"floors/{name}-graph")))


def test_the_tensor_cores_execute_the_needed_flops_or_more_where_they_pad(job):
    name, views = job
    counted = {row["launch"]: row["value"] for row in views.rows("metrics")}
    needed = {row["launch"]: row["flops"] or 0 for row in views.rows("launch_floors")}
    calls = defaultdict(list)
    for row in views.rows("launches"):
        calls[row["operator_call"]].append(row)
    ratios = []
    for rows in calls.values():
        on_tensors = [row["launch"] for row in rows if is_kind(row["kernel"], "tensor")]
        if on_tensors and all(counted.get(launch) for launch in on_tensors):
            ratios.append(
                sum(map(counted.get, on_tensors)) / sum(needed[r["launch"]] for r in rows)
            )
    assert min(ratios) == pytest.approx(1, abs=0.001)
    assert sum(ratio < 1.03 for ratio in ratios) >= {"resnet": 15, "generate": 3, "lora": 5}[name]


def test_an_odd_vocabulary_is_named_with_its_module_and_peak_memory_with_its_phase(capture_tables):
    views = views_of(capture_tables("floors/gpt2"))
    (advice,) = (row for row in views.rows("advice") if row["code"] == "unaligned-sizes")
    assert "lm_head`" in advice["evidence"] and "50,257 columns" in advice["evidence"]
    # AdamW holds weights, gradients and two moments of 124 million floats.
    (peak,) = (row for row in views.rows("module_memory") if row["phase"] == "optimizer")
    assert peak["peak_bytes"] == pytest.approx(16 * 124.4e6, rel=0.06)
