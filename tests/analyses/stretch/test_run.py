"""Which stretch of a run is in question."""

import tarfile

import pytest
from made_host import Program
from made_tables import MS, US
from made_traces import call, event, kernel, pytorch_trace
from stored_tables import views_of
from time_checks import assert_times_add_up

from warpmeter.analyses.views import Views
from warpmeter.store.results import Results
from warpmeter.workflows.importing import import_files


def imported(tmp_path, *paths):
    results = Results(tmp_path / "results")
    import_files([str(path) for path in paths], results)
    return Views(results, results.experiments()[0])


def trains(program):
    """2 ms on the host, then 4 kernels of 1 ms, whose result it waits for."""
    program.now += 2 * MS
    for name in ("forward", "loss", "backward", "update"):
        program.launch(MS, name)
    program.synchronize()


# The last kernel ends 2 us before the wait does. A call takes 4 us, its kernel starts 3 us later,
# and the next ones 1 us apart.
STEP_NS = 2 * MS + 4 * MS + (2 + 4 + 3 + 3) * US


def tunes(program):
    for number in range(40):
        program.call("cuModuleLoadData", 20 * MS)
        program.launch(10 * MS, "redzone")
        program.launch(MS, f"candidate{number}")
        program.synchronize()


def test_an_autotuner_is_no_part_of_steps_that_have_no_marks():
    program = Program()
    tunes(program)
    program.now += 500 * MS
    views = program.repeat(trains, 21)
    (stretch,), (step,) = views.rows("stretch"), views.rows("step_verdicts")
    assert (stretch["found_by"], stretch["steps"], step["mean_ns"]) == ("repetition", 20, STEP_NS)
    assert (stretch["kernels_ns"], stretch["kernels_outside_ns"]) == (80 * MS, 444 * MS)
    assert views.rows("kernels")[0]["kernel"] != "redzone"
    assert_times_add_up(views)


@pytest.mark.parametrize("steps", [0, 21])
def test_the_rounds_of_xlas_autotuner_are_no_steps_however_many_they_are(steps):
    program = Program()
    for _ in range(200):
        for name in ("fill", "candidate", "reduce", "RedzoneAllocatorKernelImpl"):
            program.launch(MS, name)
        program.synchronize()
    found = program.repeat(trains, steps).rows("step_verdicts")
    assert [(row["steps"], row["mean_ns"]) for row in found] == [(20, STEP_NS)] * bool(steps)


def test_an_evaluation_between_the_steps_is_left_out():
    def epoch(program):
        for _ in range(20):
            trains(program)
        for _ in range(30):
            program.launch(MS, "forward")
        program.synchronize()

    (step,) = Program().repeat(epoch, 2).rows("step_verdicts")
    assert (step["min_ns"], step["max_ns"]) == (STEP_NS, STEP_NS) and step["steps"] >= 38


def test_compiling_after_some_steps_is_warm_up_too():
    program = Program()
    for number in range(40):
        program.now += 3000 * MS * (number == 6)
        trains(program)
    (step,) = program.views().rows("step_verdicts")
    assert (step["steps"], step["mean_ns"]) == (33, STEP_NS)


def test_the_steps_that_were_asked_for_are_the_last_ones():
    views = Program(steps_asked=5).repeat(trains)
    assert [row["step"] for row in views.rows("steps") if row["steady"]] == [25, 26, 27, 28, 29]


def test_a_graph_is_one_step_however_often_it_repeats_a_kernel():
    def step(program):
        program.replay(*[(10 * US, "relax", 1)] * 50)
        program.synchronize()

    (found,) = Program().repeat(step, 10).rows("step_verdicts")
    assert found["launches"] == 50


@pytest.mark.parametrize("counts", [(100, 100), (20, 1000)])
def test_a_benchmark_of_several_kernels_keeps_them_all(counts):
    program = Program()
    for name, count in zip("ab", counts, strict=True):
        for _ in range(count):
            program.launch(100 * MS // count, name)
    (stretch,) = program.views().rows("stretch")
    assert (stretch["basis"], stretch["launches"]) == ("window", sum(counts))


@pytest.mark.parametrize("name", ["ProfilerStep#3", None])
def test_host_work_before_a_traces_first_kernel_and_after_its_last_counts(tmp_path, name):
    events = [event("cpu_op", "decode", 1000, 590), event("cpu_op", "log", 1900, 100)]
    events += [call("cudaLaunchKernel", 1595, 4, 1), kernel("gemm", 1600, 300, 1)]
    events += [event("user_annotation", name, 1000, 1000)] if name else []
    views = imported(tmp_path, pytorch_trace(tmp_path / "t.json", events))
    (activity,), first = views.rows("activity"), views.rows("idle_causes")[0]
    assert (activity["busy_ns"], activity["idle_ns"]) == (300 * US, 700 * US)
    assert (first["cause"], first["idle_ns"]) == ("no-cuda-call", 600 * US)
    assert_times_add_up(views)


def test_steps_that_overlap_only_by_rounding_stay_apart(tmp_path):
    events = []
    for step in range(4):
        events += [event("user_annotation", f"ProfilerStep#{step}", 1000 * step, 1000 + step % 2)]
        events += [call("cudaLaunchKernel", 1000 * step + 5, 4, step + 1)]
        events += [kernel("gemm", 1000 * step + 10, 300, step + 1)]
    steps = imported(tmp_path, pytorch_trace(tmp_path / "t.json", events)).rows("steps")
    assert [row["duration_ns"] / US for row in steps] == [1000, 1000, 1000, 1001]


@pytest.mark.parametrize(
    ("name", "step_ms", "busy", "cause"),
    [("warm-step", 35, 0.169, "launching"), ("lead-in", 100, 0.399, "no-cuda-call")],
)
def test_one_warm_step_is_taken_whole(shared, tmp_path, name, step_ms, busy, cause):
    views = imported(tmp_path, shared / "cases" / f"{name}.json")
    (activity,), (step,) = views.rows("activity"), views.rows("step_verdicts")
    assert (step["mean_ns"], round(activity["busy_share"], 3)) == (step_ms * MS, busy)
    assert (activity["startup_ns"], views.rows("idle_causes")[0]["cause"]) == (0, cause)


def test_communication_of_any_library_is_no_compute(shared, tmp_path):
    (step,) = imported(tmp_path, shared / "cases/comm.json").rows("step_verdicts")
    assert (step["communication_ns"], step["exposed_ns"]) == (8980 * US, 4980 * US)


def test_each_rank_of_a_real_job_has_its_whole_step(shared, tmp_path):
    with tarfile.open(shared / "traces/dlrm_8_ranks.tar.gz") as packed:
        packed.extractall(tmp_path / "ranks", filter="data")
    views = imported(tmp_path, *(x for x in (tmp_path / "ranks").rglob("*") if x.is_file()))
    last = views.rows("activity")[7]
    assert (last["busy_ns"], last["busy_ns"] + last["idle_ns"]) == (2659 * US, 12509 * US)


@pytest.mark.parametrize(
    ("name", "launches"),
    [
        ("pytorch/resnet", 737),
        ("advice/generate-eager", 714),
        ("pytorch/whose", None),
        ("programs/jax-retuned", None),
    ],
)
def test_a_real_capture_without_its_marks_has_its_steps(capture_tables, name, launches):
    """ResNet's marks hold 737 launches, and the 32 tokens have 22,857 with their prefill."""
    views = views_of({k: v for k, v in capture_tables(name).items() if k != "nvtx_ranges"})
    found = [round(row["launches"]) for row in views.rows("step_verdicts")]
    assert found == [launches] * bool(launches)


@pytest.mark.parametrize(
    ("job", "kernel", "times"), [("cg", "csrmv_v3", 1), ("lora", "nll_loss_forward", 2)]
)
def test_a_real_jobs_step_is_its_loops_turn(capture_tables, job, kernel, times):
    """The solver multiplies by its matrix once, and the fine-tune accumulates two losses."""
    views = views_of(capture_tables(f"jobs/{job}"))
    (step,) = views.rows("step_verdicts")
    own = [row["launches"] for row in views.rows("kernels") if kernel in row["kernel"]]
    assert sum(own) == times * step["steps"] and step["untraced_ns"] < step["mean_ns"]


def test_a_jax_loop_has_the_same_step_with_its_ranges_and_without(capture_tables):
    marked = capture_tables("jobs/flax_train")
    bare = {view: table for view, table in marked.items() if view != "nvtx_ranges"}
    (first,), (second,) = (views_of(one).rows("step_verdicts") for one in (marked, bare))
    assert (first["name"], second["found_by"]) == ("jit_train_step", "repetition")
    assert first["launches"] == second["launches"]
