"""Advice on whole programs: from real timelines, and from made-up ones with answers on paper."""

import shutil

import pytest
from made_tables import MS, US, run
from places import TESTS
from sampled_stacks import FETCH, GET, ITEM, LOADER, LOOP, MAIN, TRAIN, always, sampled_run
from stored_tables import views_of

import warpmeter
from benchmarks.advice_pairs import KEPT, program_savings, replay
from warpmeter.analyses.views import Views
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows

SOURCE = (TESTS.parent / "samples" / "advice" / "programs.py").read_text().splitlines()


def advice_of(tables, *columns):
    return [tuple(row[name] for name in columns) for row in views_of(tables).rows("advice")]


@pytest.mark.parametrize(("cause", "measured"), program_savings(KEPT).items())
def test_a_planted_cause_is_the_only_advice_until_it_is_fixed(cause, measured, tmp_path):
    results = Results(tmp_path)
    (row,) = replay(KEPT / "programs.zip", results, cause).rows("advice")
    assert (row["code"], row["kernel"]) == (cause, None)
    # The high end is all the time at stake in the faulty run, with no factor to fit.
    assert measured <= row["high"]
    assert row["file"].endswith("programs.py")
    assert (".item()" in SOURCE[row["line"] - 1]) == (cause == "needless-synchronization")
    assert replay(KEPT / "programs.zip", results, f"fixed {cause}").rows("advice") == []


def test_an_eager_llm_is_told_to_use_cuda_graphs_in_the_summarys_figures(tmp_path):
    views = replay(KEPT / "generate-eager.zip", Results(tmp_path))
    first, cause = views.rows("advice")[0], views.rows("idle_causes")[0]
    assert first["code"] == "launch-bound" and "torch.cuda.graph" in first["fix"]
    steps = views.rows("stretch")[0]["steps"]
    assert first["saved_step_ns"] == pytest.approx(first["saved_ns"] / steps)
    share = cause["share"] * (1 - views.rows("activity")[0]["busy_share"])
    assert f"{share:.0%} of the time" in first["evidence"]


def test_faster_kernels_save_nothing_behind_a_slow_loader(tmp_path):
    """Its matrix products are FP32, but the host never waits for them."""
    views = replay(KEPT.parent / "idle" / "loader.zip", Results(tmp_path))
    assert [row["code"] for row in views.rows("advice")] == ["host-work"]


def test_a_cold_programs_start_up_gets_no_advice_and_is_no_part_of_a_saving(tmp_path):
    """It runs too few steps to tell them, and mostly waits for its libraries to load."""
    rows = replay(KEPT.parent / "sampling" / "training-h200.zip", Results(tmp_path)).rows("advice")
    assert not {"launch-bound", "repeated-allocation"} & {row["code"] for row in rows}
    assert {row["counts_idle"] for row in rows} == {False}


def test_a_convolution_is_no_matrix_product(tmp_path):
    views = replay(KEPT.parent / "idle" / "pageable.zip", Results(tmp_path))
    assert [row["code"] for row in views.rows("advice")] == ["pageable-copies"]


def test_ranks_that_run_at_once_save_their_time_once():
    one = run(*[("k", 2 * US, 20 * US)] * 2_000)
    launches = one["launches"].to_pylist()
    others = [row | {"device": 1, "launch": row["launch"] + len(launches)} for row in launches]
    two = one | {"launches": from_rows("launches", launches + others)}
    alone, both = (views_of(each).rows("advice")[0]["saved_ns"] for each in (one, two))
    assert both == pytest.approx(alone, rel=0.01)


def test_sampled_counters_give_no_advice_on_kernels_and_say_what_does(tmp_path):
    views = replay(KEPT.parent / "pytorch" / "resnet.zip", Results(tmp_path))
    advice = views.rows("advice")
    assert advice[0]["code"] == "layout-conversions"
    assert {row["kernel"] for row in advice} == {None}
    assert views.rows("kernel_details")[0]["command"].startswith("warpmeter advise -- ")


@pytest.mark.parametrize(("gap_us", "codes"), [(1, []), (20, ["launch-bound"]), (2000, [])])
def test_without_calls_only_short_gaps_before_most_kernels_are_launching(gap_us, codes):
    rows = views_of(run(*[("k", 2 * US, gap_us * US)] * 2_000)).rows("advice")
    assert [row["code"] for row in rows] == codes
    for row in rows:
        assert row["high"] == pytest.approx(20 / 22, abs=0.001)
        assert "lasts 2 us" in row["evidence"]


def launching(kernel, **columns):
    """Kernels of 20 us, each called 10 us before it starts, with 200 us between them."""
    tables = run(*[(kernel, 20 * US, 200 * US)] * 200, launch_columns=columns)
    rows = [
        row | {"call_start_ns": row["start_ns"] - 10 * US, "call_duration_ns": 5 * US, "thread": 1}
        for row in tables["launches"].to_pylist()
    ]
    return tables | {"launches": from_rows("launches", rows)}


@pytest.mark.parametrize(
    ("kernel", "in_graph", "code", "said", "unsaid"),
    [
        ("at::native::reduce_kernel<1>", False, "launch-bound", "torch.compile", "jax"),
        ("loop_add_fusion", False, "launch-bound", "jax.jit", "torch"),
        ("cupy_add__float32", False, "launch-bound", "cupy.fuse", "torch"),
        ("k", False, "launch-bound", "CUDA graph", "torch"),
        ("at::native::reduce_kernel<1>", True, "host-work", "already batched", "graph"),
        ("loop_add_fusion", True, "host-work", "lax.scan", "DataLoader"),
    ],
)
def test_slow_launching_gets_a_fix_that_can_apply(kernel, in_graph, code, said, unsaid):
    ((found, fix),) = advice_of(launching(kernel, in_graph=in_graph), "code", "fix")
    assert found == code and said in fix and unsaid not in fix


@pytest.mark.parametrize(
    ("gpu", "capability", "types"),
    [
        ("NVIDIA A100", "8.0", ["TF32"]),
        ("Tesla V100", "7.0", ["float16"]),
        ("Tesla T4", "7.5", ["float16"]),
        ("GeForce GTX 1660", "7.5", []),
        ("NVIDIA T600", "7.5", []),
        ("Tesla P100", "6.0", []),
    ],
)
def test_fp32_products_get_only_a_type_that_the_card_has(gpu, capability, types):
    tables = run(*[("volta_sgemm_128x64_nn", MS)] * 8, gpu=gpu, compute_capability=capability)
    fixes = " ".join(fix for (fix,) in advice_of(tables, "fix"))
    assert [name for name in ("TF32", "bfloat16", "float16") if name in fixes] == types


@pytest.mark.parametrize(
    ("threads", "said"),
    [
        ([(MAIN, always(TRAIN, FETCH, ITEM))], "give the DataLoader workers"),
        (
            [(MAIN, always(TRAIN, LOADER, GET, state="waiting")), (-7, always(FETCH, ITEM))],
            "DataLoader's workers do not keep up",
        ),
        ([(MAIN, always(TRAIN, ITEM))], "Do that work less often"),
        ([(MAIN, always(TRAIN, ITEM, state="collecting"))], "gc.freeze"),
    ],
)
def test_host_work_gets_the_fix_and_the_line_that_its_stacks_show(threads, said):
    ((code, file, line, high, fix),) = advice_of(
        sampled_run(*threads), "code", "file", "line", "high", "fix"
    )
    assert (code, file, line) == ("host-work", "data.py", 40)
    assert said in fix and ("DataLoader" in fix) == ("DataLoader" in said)
    assert high == pytest.approx(30 / 40, abs=0.02)


@pytest.mark.parametrize(("until_ms", "is_partial"), [(30, True), (40, False)])
def test_a_librarys_function_is_not_given_the_time_of_the_others(until_ms, is_partial):
    def where(ms):
        called = "zero_grad" if ms < until_ms else "log"
        return [TRAIN, (called, "transformers/trainer.py", 7, "library")], "python"

    ((evidence,),) = advice_of(sampled_run((MAIN, where)), "evidence")
    assert "zero_grad" in evidence and ("or elsewhere" in evidence) == is_partial


def test_a_server_without_requests_has_nothing_to_fix():
    waits = always(TRAIN, GET, state="waiting")
    assert advice_of(sampled_run((MAIN, waits), (-7, always(LOOP, state="waiting")))) == []


@pytest.mark.parametrize(
    ("case", "code", "said"),
    [
        ("lead-in", "host-work", "decode_clips"),
        ("warm-step", "launch-bound", "83% of the time"),
        ("no-tf32", "fp32-matmul", "torch.float16"),
    ],
)
def test_traces_that_were_misread(shared, tmp_path, case, code, said):
    warpmeter.import_files(shared / "cases" / f"{case}.json", results=tmp_path)
    results = Results(tmp_path)
    (row,) = Views(results, results.experiment()).rows("advice")
    assert row["code"] == code and said in row["evidence"] + row["fix"]


def test_the_released_llm_is_told_to_use_cuda_graphs(shared, tmp_path):
    shutil.unpack_archive(shared / "released" / "llm.zip", tmp_path)
    results = Results(next(tmp_path.rglob("captures")).parent)
    first = Views(results, results.experiment("whole")).rows("advice")[0]
    # On that machine a token took 16.4 ms, and 4.85 ms in graphs.
    assert first["code"] == "launch-bound" and first["high"] >= 1 - 4.85 / 16.4
