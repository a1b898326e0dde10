"""Where a trace's stretch begins, and what it leaves out."""

import pytest
from made_tables import MS, US
from made_traces import call, event, kernel, pytorch_trace
from time_checks import assert_times_add_up

from warpmeter.analyses.views import Views
from warpmeter.store.results import Results
from warpmeter.workflows.importing import import_files


def imported(tmp_path, events):
    results = Results(tmp_path / "results")
    import_files([str(pytorch_trace(tmp_path / "t.json", events))], results)
    views = Views(results, results.experiments()[0])
    assert_times_add_up(views)
    return views


def steps(*waits_us):
    """Each has that much host work, and then waits for a kernel of 990 us."""
    events, now = [], 1000
    for number, wait in enumerate(waits_us, 1):
        events += [
            event("user_annotation", f"ProfilerStep#{number}", now, wait + 1000),
            call("cudaLaunchKernel", now + wait, 4, number),
            kernel("gemm", now + wait + 5, 990, number),
        ]
        now += wait + 1000
    return events


def test_a_launch_at_the_very_start_of_a_step_is_its_own(tmp_path):
    rows = imported(tmp_path, steps(0, 0, 0, 0)).rows("steps")
    assert [(row["launches"], row["duration_ns"]) for row in rows] == [(1, MS)] * 4


def test_a_slow_first_step_is_warm_up_unless_its_like_comes_again(tmp_path):
    (stretch,) = imported(tmp_path, steps(5000, 0, 0, 5000, 0, 0)).rows("stretch")
    assert stretch["steps"] == 6


def test_the_time_left_out_includes_a_warm_up_steps_host_work(tmp_path):
    (activity,) = imported(tmp_path, steps(5000, 0, 0, 0)).rows("activity")
    assert activity["startup_ns"] == 6 * MS


@pytest.mark.parametrize("name", ["ProfilerStep#3", "other"])
def test_a_gpu_that_is_behind_when_a_trace_opens_is_not_idle(tmp_path, name):
    events = [event("user_annotation" if "#" in name else "cpu_op", name, 1000, 100)]
    events += [call("cudaLaunchKernel", 1010, 4, 1), kernel("gemm", 9000, 300, 1)]
    (activity,) = imported(tmp_path, events).rows("activity")
    assert (activity["busy_ns"], activity["idle_ns"]) == (300 * US, 0)


def test_host_work_in_a_window_without_steps_gets_advice(tmp_path):
    events = [event("user_annotation", "read_parquet", 1000, 80_000)]
    events += [call("cudaLaunchKernel", 81_001, 4, 1), kernel("gemm", 81_006, 19_994, 1)]
    (row,) = imported(tmp_path, events).rows("advice")
    assert row["code"] == "host-work" and "read_parquet" in row["evidence"]
    assert row["high"] == pytest.approx(0.8, abs=0.001)
