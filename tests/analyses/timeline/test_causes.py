"""Each cause, planted in a loop whose times are known on paper."""

import pytest
from idle_checks import PLANTED, check_planted_cause
from made_host import CALL_NS, Program
from made_tables import MS, US
from sampled_stacks import GET, ITEM, MAIN, TRAIN, always, sampled_run
from stored_tables import views_of

from warpmeter.analyses.timeline import host


def reads_the_loss(program):
    program.now += 100 * US
    program.launch(MS)
    program.synchronize()


def loads_slowly(program):
    program.now += 9 * MS
    program.copy(CALL_NS, "pinned")
    program.launch(MS)
    program.synchronize()


def copies_pageable_memory(program):
    program.copy(2 * MS, "pageable")
    program.launch(100 * US)


def launches_tiny_kernels(program):
    for _ in range(100):
        program.now += 6 * US
        program.launch(2 * US)


def allocates(program):
    program.call("cudaMalloc", 2 * MS)
    program.launch(100 * US)


def compiles(program):
    program.now += 50 * MS
    program.call("cuModuleLoadData", MS)
    program.launch(100 * US)


def looks_its_kernel_up(program):
    program.now += 5 * MS
    program.call("cuKernelGetFunction", US)
    program.launch(100 * US)


def is_stuck_in_a_memset(program):
    program.call("cuMemsetD8Async", 5 * MS)
    program.launch(100 * US)


def launches_a_large_graph(program):
    program.call("cuGraphLaunch", 2 * MS)
    program.launch(100 * US)


def runs_ahead(program):
    program.launch(MS)


def waits_for_a_collective(program):
    program.launch(MS, "ncclDevKernel_AllReduce_Sum_f32_RING_LL")
    program.synchronize()


def has_a_watchdog(program):
    program.call("cudaEventSynchronize", 5 * MS, thread=2)
    program.now += 5 * MS
    program.launch(MS)


@pytest.mark.parametrize(
    ("step", "cause", "call", "line"),
    [
        (reads_the_loss, "synchronization", "cudaStreamSynchronize", 2),
        (loads_slowly, "no-cuda-call", None, 3),
        (copies_pageable_memory, "pageable-copy", "cudaMemcpyAsync", 3),
        (launches_tiny_kernels, "launching", None, 1),
        (allocates, "allocation", "cudaMalloc", 2),
        (compiles, "loading", "cuModuleLoadData", 2),
        (looks_its_kernel_up, "no-cuda-call", None, 1),
        (is_stuck_in_a_memset, "other-call", "cuMemsetD8Async", 2),
        (launches_a_large_graph, "launching", None, 1),
        (runs_ahead, "queued", None, None),
        (waits_for_a_collective, "collective", None, 2),
        (has_a_watchdog, "no-cuda-call", None, 1),
    ],
)
def test_a_planted_cause_comes_first_with_its_line(step, cause, call, line):
    views = Program().repeat(step)
    first, *_ = causes = views.rows("idle_causes")
    assert (first["cause"], first["call"], first["python_line"]) == (cause, call, line)
    assert first["share"] > 0.99
    assert sum(row["idle_ns"] for row in causes) == views.rows("activity")[0]["idle_ns"]
    longest = max(views.rows("gaps"), key=lambda gap: gap["duration_ns"])
    assert (longest["cause"], longest["python_line"]) == (cause, line)


def test_the_finding_names_the_largest_causes_and_their_lines():
    def step(program):
        program.call("cudaMalloc", 6 * MS, line=7)
        program.launch(10 * US)
        program.now += 2 * MS
        program.launch(10 * US, line=8)

    (found,) = Program().repeat(step).rows("findings")
    assert (
        "Of that, 74% is allocating and freeing memory (cudaMalloc) at train.py:7; "
        "26% is host work with no CUDA call before train.py:8." in found["evidence"]
    )


def test_a_line_that_is_one_of_many_is_not_named():
    def step(program):
        for line in range(10):
            program.now += 6 * US
            program.launch(2 * US, line=line)

    (cause,) = Program().repeat(step).rows("idle_causes")
    assert cause["description"] == "launching too slowly"


@pytest.mark.parametrize(
    ("per_launch", "tracing_ns", "host_bound"),
    [(None, None, True), (1000.0, 2999 * US, True), (7500.0, 2999 * 7500, False)],
)
def test_idle_time_that_tracing_explains_makes_no_run_host_bound(
    per_launch, tracing_ns, host_bound
):
    """2,999 steps of one launch, each with 8 us of idle time before it, follow the first."""
    views = Program(tracing_ns_per_launch=per_launch).repeat(launches_tiny_kernels)
    (activity,) = views.rows("activity")
    assert activity["idle_ns"] == 2999 * 8 * US
    assert (activity["tracing_ns"], activity["host_bound"]) == (tracing_ns, host_bound)


def test_pauses_between_queued_kernels_make_no_run_host_bound():
    def step(program):
        program.launch(MS)
        program.free += MS

    (activity,) = Program().repeat(step).rows("activity")
    assert activity["busy_share"] < 0.51
    assert not activity["host_bound"]


def test_a_graph_that_is_shown_whole_is_busy_time():
    def step(program):
        program.launch(MS, view="whole_graphs")
        program.now += 3 * MS - CALL_NS

    views = Program().repeat(step)
    (activity,) = views.rows("activity")
    assert (activity["busy_ns"], activity["idle_ns"]) == (29 * MS, 29 * 2 * MS)
    assert views.rows("longest_gaps")[0]["next"] == "(CUDA graph)"


def test_causes_do_not_depend_on_how_many_gaps_are_judged_at_once(monkeypatch):
    def step(program):
        reads_the_loss(program)
        allocates(program)
        launches_tiny_kernels(program)

    whole = Program().repeat(step).rows("gaps")
    monkeypatch.setattr(host, "GAPS_AT_ONCE", 77)
    assert Program().repeat(step).rows("gaps") == whole


def test_an_old_capture_has_gaps_of_unknown_cause(capture_tables):
    views = views_of(capture_tables("report/train-stalled"))
    assert [(row["cause"], row["share"]) for row in views.rows("idle_causes")] == [("unknown", 1)]
    assert views.rows("activity")[0]["tracing_ns"] is None


@pytest.mark.parametrize("name", PLANTED)
def test_a_real_program_gets_its_planted_cause_first(capture_tables, name):
    views = views_of(capture_tables(f"idle/{name}"))
    check_planted_cause(name, views)
    assert not any("_v2" in call for call in views.table("calls")["name"].to_pylist())


def test_the_wait_for_a_graph_belongs_to_the_line_that_replays_it():
    def replays(program):
        program.now += 200 * US
        program.call("cuGraphLaunch", CALL_NS, line=9)
        program.now -= CALL_NS
        program.replay((10 * US, "a", 1), (10 * US, "b", 1))

    first = Program().repeat(replays).rows("idle_causes")[0]
    assert (first["cause"], first["python_line"]) == ("launching", 9)


@pytest.mark.parametrize(("other", "cause"), [("waiting", "no-input"), ("python", "no-cuda-call")])
def test_waiting_for_input_is_host_bound_only_if_a_worker_is_busy(other, cause):
    threads = (MAIN, always(TRAIN, GET, state="waiting")), (-7, always(ITEM, state=other))
    views = views_of(sampled_run(*threads))
    assert [row["cause"] for row in views.rows("idle_causes")] == [cause]
    assert views.rows("activity")[0]["host_bound"] == (other == "python")
