import pytest
from made_captures import capture, counted, process, timed

from warpmeter.sources.capture.run import tabulate

DIFFER = "passes-differ"
TIMEOUT = {"ending": "timeout", "exit_code": -15}
CRASH = {"exit_code": -11}


def outcomes(*passes):
    """Each timed launch's count, which is its place in the later pass, or why it has none."""
    rows = tabulate(capture(*passes))["metrics"].to_pylist()
    assert all((row["value"] is None) != (row["reason"] is None) for row in rows)
    return [row["reason"] or row["value"] for row in rows]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("a1 b1 a1", "a1 b1 a1", [1, 2, 3]),
        ("a1 b1 a1", "c1 a1 a1", [2, DIFFER, 3]),
        pytest.param("b1 a1 c1", "b1 A1 c1", [1, DIFFER, 3], id="another build"),
        pytest.param("a1 a1 b1 a1", "b1 a1 c1", [DIFFER, DIFFER, 1, DIFFER], id="tuned once"),
        pytest.param("a1 a2 a1", "a2 a1 a1", [2, 1, 3], id="threads race"),
        pytest.param("a1 b2 a3", "a3 b3 a1", [1, 2, 3], id="a pool takes turns"),
        pytest.param("a1 a1 a2", "a1 a2 a2", [DIFFER] * 3, id="a pool races"),
        pytest.param("b1 a2 a2 a3", "b1 a2 a3 a3", [1, *[DIFFER] * 3], id="set-up, then a race"),
        pytest.param("a10 a11", "a11 a10", [2, 1], id="devices in another order"),
        pytest.param("a10 a10 a11", "a10 a11 a11", [DIFFER] * 3, id="devices share out work"),
        pytest.param("a10 b10", "a11 b11", [1, 2], id="whichever device is free"),
    ],
)
def test_a_launch_gets_only_the_count_of_its_own_repetition(first, second, expected):
    assert outcomes(timed(process(first)), counted(process(second))) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("a1 b1 a1 b1", "a1 b1 a1", [1, 2, 3, "timeout"]),
        ("a1 b1", "a1 b1 a1", [1, 2]),
        pytest.param("c1 a1 a1 b1 a1", "c1 a1 b1 a1", [1, *[DIFFER] * 4], id="tuned once"),
        pytest.param("a1 a1 b1", "a1 c1", [DIFFER] * 3, id="it had moved on"),
        pytest.param("a1 a1", "A1 A1", [DIFFER] * 2, id="another build"),
        pytest.param("a1 b2 a1 c3", "b2 a1 a1", [2, 1, 3, DIFFER], id="a thread never starts"),
    ],
)
def test_passes_that_were_both_stopped_match_for_as_long_as_they_agree(first, second, expected):
    passes = timed(process(first), **TIMEOUT), counted(process(second), **TIMEOUT)
    assert outcomes(*passes) == expected


def loop(name, times):
    return f"{name}1 " * times


def lasting(records, *ns):
    """With those times for its kernels, in turn."""
    times = iter(ns)
    return [r | {"end": r["start"] + next(times)} if r["type"] == "kernel" else r for r in records]


def test_loops_that_end_by_the_clock_match_for_as_long_as_both_run():
    first, second = loop("a", 10) + loop("b", 8), loop("a", 8) + loop("b", 12)
    found = outcomes(timed(process(first)), counted(process(second)))
    assert found == [*range(1, 9), DIFFER, DIFFER, *range(9, 17)]


@pytest.mark.parametrize(("launches", "expected"), [(12, [1]), (2, [])])
def test_of_loops_over_two_sizes_only_the_first_launch_is_known(launches, expected):
    first = timed(lasting(process(loop("a", 10)), *[10_000] * 5, *[20_000] * 5))
    found = outcomes(first, counted(process(loop("a", launches))))
    assert found == expected + [DIFFER] * (10 - len(expected))


def test_a_stop_explains_missing_launches_and_not_extra_ones():
    assert outcomes(timed(process("a1")), counted(process("a1 a1"), **TIMEOUT)) == [DIFFER]


def test_a_pass_that_crashes_keeps_what_it_had_counted():
    passes = timed(process("a1 a1 a1")), counted(process("a1 a1", end=False), **CRASH)
    assert outcomes(*passes) == [1, 2, "profiling-broke-program"]


def test_a_log_that_breaks_off_keeps_its_counts_and_is_named_as_the_reason():
    passes = timed(process("a1 a1")), counted(process("a1", end=False))
    assert outcomes(*passes) == [1, "records-lost"]
    run = tabulate(capture(*passes))["runs"].to_pylist()[0]
    assert (run["status"], run["reason"]) == ("partial", "records-lost")


def test_a_crash_at_the_end_of_every_pass_excuses_no_difference():
    passes = timed(process("a1 a1"), **CRASH), counted(process("a1"), **CRASH)
    assert outcomes(*passes) == [DIFFER] * 2


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        pytest.param(process("a1 a1", end=False), [1, 2, DIFFER], id="stopped in the first"),
        pytest.param(process("a1", end=False), [DIFFER] * 3, id="stopped in either"),
        pytest.param(process("a1"), [DIFFER] * 3, id="only the second ran"),
    ],
)
def test_a_stopped_pass_does_not_take_one_process_for_another(second, expected):
    passes = timed(process("a1 a1"), process("a1")), counted(second, **TIMEOUT)
    assert outcomes(*passes) == expected


def test_a_worker_does_not_stand_in_for_its_twin_that_died_before_launching():
    first = timed(process("a1 b1"), process("a1 b1"))
    second = counted(process("", end=False), process("a1 b1"), exit_code=1)
    assert outcomes(first, second) == [DIFFER] * 4


def test_workers_that_trade_jobs_do_not_trade_counts():
    first = timed(process("a1 b1"), process("a1 c1"), process("a1"))
    second = counted(process("a1 c1"), process("a1 b1"), process("a1", base=20))
    assert outcomes(first, second) == [*[DIFFER] * 4, 21]


def test_one_process_that_differs_costs_the_others_nothing():
    first = timed(process("a1 b1"), process("a1"))
    second = counted(process("a1 c1"), process("a1", base=10))
    assert outcomes(first, second) == [1, DIFFER, 11]


def test_a_metric_of_several_passes_needs_every_one_to_match():
    passes = (
        timed(process("b1 a1")),
        counted(process("b1 a1 a1"), index=0, of=2),
        counted(process("b1 a1"), index=1, of=2),
    )
    assert outcomes(*passes) == [1, DIFFER]


def test_a_count_taken_from_the_other_racing_thread_is_dropped_and_explained():
    only_first = {"calls": [[1]], "ranges": [[7]]}
    second = [r | only_first if r["type"] == "batch" else r for r in process("a2 a1")]
    assert outcomes(timed(process("a1 a2")), counted(second)) == [DIFFER, 7]


def test_a_graph_that_holds_a_collective_says_so_for_each_of_its_kernels():
    *records, end = process("g1")
    kernel = next(record for record in records if record["type"] == "kernel")
    name = {"type": "symbol", "id": 1, "symbol": "ncclDevKernel", "signature": "ncclDevKernel"}
    first = timed([*records, name, kernel | {"symbol": 1}, end])
    assert outcomes(first) == ["collective-not-counted"] * 2
