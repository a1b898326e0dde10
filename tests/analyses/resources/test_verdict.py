import pyarrow as pa
import pytest
from made_kernels import CARD, IDLE, WATCHED, kernel, run_of
from places import TESTS

from benchmarks.in_memory import read_file
from warpmeter.analyses.resources import bound_notes, verdict_text
from warpmeter.analyses.resources.groups import group_verdicts

PEAK = ".avg.pct_of_peak_sustained_elapsed"
# In 1 ms, the card's 100 SMs have 1e8 clocks between them, and so have its 100 slices.
CLOCKS = 1e8


def rows(run, device=None, by="launch"):
    launches, metrics = run["launches"], run["metrics"]
    parts = pa.table(
        {
            "part": launches["launch"],
            "owner": launches[by],
            "launches": [1] * len(launches),
            "grid": launches["grid"],
            **dict.fromkeys(("total_ns", "counted_ns"), launches["duration_ns"]),
        }
    )
    means = metrics.select(["launch", "metric", "value"]).rename_columns({"launch": "part"})
    return group_verdicts(run["runs"].to_pylist()[0], parts, means, device).to_pylist()


def row(counters, **columns):
    return rows(run_of(kernel(counters, **{"duration_ns": 1_000_000, **columns})), CARD)[0]


def verdict(counters, **columns):
    found = row(counters, **columns)
    return found["bound"], found["resource"], round(found["share_of_peak"], 3)


def test_counted_operations_give_the_point_on_paper():
    operations = {
        "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": 1e9,
        "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum": 4e8,
    }
    point = row(IDLE | operations | {"dram__bytes_read.sum": 6e8, "dram__bytes_write.sum": 2e8})
    assert (point["intensity"], point["flops_per_s"]) == pytest.approx((3, 2.4e12))
    assert (point["bound"], point["share_of_peak"], point["flops_estimated"]) == (
        "dram",
        0.8,
        False,
    )


def test_pipe_instructions_give_an_estimate_that_says_so():
    point = row(WATCHED | {"sm__inst_executed_pipe_fma.sum": 3e8})
    assert point["flops_per_s"] == pytest.approx(3e8 * 32 * 2 * 1e3)
    assert (point["bound"], point["share_of_peak"], point["flops_estimated"]) == (
        "fp32",
        0.75,
        True,
    )
    assert point["intensity"] is None
    assert row(IDLE | {"sm__inst_executed_pipe_fma.sum": 3e8})["flops_per_s"] is None
    assert (
        row({"dram__bytes.sum": 1, f"sm__pipe_tensor_cycles_active{PEAK}": 0})["intensity"] is None
    )


@pytest.mark.parametrize(
    ("counters", "bound", "resource"),
    [
        ({"dram__bytes.sum": 9e8}, "dram", "dram"),
        ({"dram__sectors.sum": 9e8 / 32}, "dram", "dram"),
        ({"dram__bytes_op_read.sum": 5e8, "dram__sectors_op_write.sum": 4e8 / 32}, "dram", "dram"),
        ({f"dram__throughput{PEAK}": 90}, "dram", "dram"),
        ({"lts__t_sectors.sum": 9e9 / 32}, "l2", "l2"),
        ({f"lts__xbar2lts_cycles_active{PEAK}": 90, f"lts__t_tag_requests{PEAK}": 48}, "l2", "l2"),
        ({f"lts__throughput{PEAK}": 90, f"lts__t_tag_requests{PEAK}": 48}, "l2", "l2"),
        ({"lts__t_tag_requests.sum": 1e6, "lts__t_tag_requests.max": 9e5}, "l2", "l2"),
        # One address takes an atomic in three clocks.
        (
            {"lts__t_tag_requests.sum": 3e5, "lts__d_atomic_input_cycles_active.max": 3e5},
            "l2",
            "atomic",
        ),
        ({f"l1tex__throughput{PEAK}": 90, f"l1tex__data_pipe_lsu_wavefronts{PEAK}": 5}, "l1", "l1"),
        ({f"smsp__inst_executed_pipe_lsu{PEAK}": 90}, "l1", "lsu"),
        ({"smsp__issue_active.avg.pct_of_peak_sustained_active": 90}, "issue", "issue"),
        ({f"smsp__pipe_fp64_cycles_active{PEAK}": 90}, "fp64", "fp64"),
        ({f"sm__pipe_tensor_op_hmma_cycles_active{PEAK}": 90}, "tensor", "tensor"),
        ({f"sm__throughput{PEAK}": 90}, "sm", "sm"),
    ],
)
def test_a_busy_unit_is_found_in_each_of_its_spellings(counters, bound, resource):
    assert verdict({f"dram__cycles_active{PEAK}": 0} | counters) == (bound, resource, 0.9)


@pytest.mark.parametrize("missing", WATCHED)
def test_latency_needs_every_unit_seen(missing):
    assert row(WATCHED)["bound"] == "latency"
    assert row({name: 0 for name in WATCHED if name != missing})["bound"] == "unwatched"


def test_a_unit_without_a_counter_is_ruled_out_only_where_too_little_can_have_reached_it():
    # The special-function pipe takes half an instruction a clock.
    assert row(WATCHED | {"smsp__inst_executed.sum": 0.29 * CLOCKS})["bound"] == "latency"
    maybe_sines = row(WATCHED | {"smsp__inst_executed.sum": 0.31 * CLOCKS})
    assert "Not ruled out: the special-function pipe." in verdict_text(maybe_sines)
    maybe_atomics = row(WATCHED | {"lts__t_tag_requests.sum": 0.01 * CLOCKS})
    assert "Not ruled out: the L2's busiest atomic unit." in verdict_text(maybe_atomics)


def test_nsight_computes_four_figures_watch_every_unit():
    figures = {f"{unit}__throughput{PEAK}": 20 for unit in ("dram", "lts", "l1tex", "sm")}
    assert row(figures)["bound"] == "latency"


def test_the_notes_say_what_launch_means_and_what_was_ruled_out():
    found = [row({"dram__bytes.sum": 1e7}), row(IDLE), row(IDLE, duration_ns=1_500)]
    assert (found[0]["ruled_out"], found[2]["bound"]) == ("dram", "launch")
    assert "Usually ruled out" in bound_notes(found)[1]
    launch, unwatched = bound_notes(found[::2])
    assert "does not mean that the host launches slowly" in launch
    assert "Ruled out: DRAM. Not ruled out: the L2, L1 and shared memory," in unwatched


def test_a_group_says_how_much_of_its_time_the_verdict_covers():
    stream = kernel({"dram__bytes.sum": 9e8}, duration_ns=1_000_000)
    (found,) = rows(run_of(stream, kernel({}, duration_ns=3_000_000)), CARD, by="kernel")
    assert (found["bound"], found["share_of_peak"], found["coverage"]) == ("dram", 0.9, 0.25)


def test_without_useful_counters_or_a_known_card_there_is_no_verdict():
    run = run_of(kernel({}), kernel({"sm__ctas_launched.sum": 5}), kernel(WATCHED))
    assert [point["bound"] for point in rows(run)] == [None, None, "latency"]
    assert rows(run_of(kernel({}))) == rows(run_of(kernel(IDLE), gpu="Future 9000")) == []


def test_real_kernels_agree_with_nsight_computes_shares():
    points = rows(read_file(TESTS / "captures/projection/h100.csv").runs[0])
    found = {
        n: (points[n]["bound"], round(100 * points[n]["share_of_peak"])) for n in (3, 6, 9, 13)
    }
    assert found == {3: ("dram", 92), 6: ("tensor", 90), 9: ("fp32", 76), 13: ("l2", 95)}


def test_one_pass_names_the_bound_that_each_kernel_was_written_for_or_none(capture_tables):
    survey = capture_tables("projection/bounds-h100-survey")
    found = {point["owner"]: point["bound"] for point in rows(survey, by="kernel")}
    written_for = {
        "triad": "dram",
        "reread": "l2",
        "strided_transpose": "l2",
        "bank_conflicts": "l1",
        "multiply_add<float>": "fp32",
        "multiply_add<double>": "fp64",
        "tensor_products": "tensor",
        "mix_bits": "unwatched",
        "sines": "unwatched",
        "half_pairs": "unwatched",
        "chase<512>": "latency",
        "tiny_blocks": "launch",
        "nothing": "launch",
    }
    assert {name: found[name] for name in written_for} == written_for
