import json
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from made_tables import MS, run, store
from stored_tables import answered, views_of
from typer.testing import CliRunner

from warpmeter.analyses.kernels import ANALYSES
from warpmeter.analyses.stretch.names import Names
from warpmeter.analyses.timeline.rates import Shapes
from warpmeter.cli import build_app
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.summary import print_summary
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows

NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def stepping(work, steps=4, period=10, process=0, slow_first=0, name="step {}", pause=0, **columns):
    """Each step's `work` is (kernel, start, duration) in ms, queued as it starts."""
    launches, ranges = [], []
    for step in range(steps):
        opened = (step * (period + pause) + slow_first * bool(step)) * MS
        length = (period + slow_first * (not step)) * MS
        ranges.append({"name": name.format(step), "start_ns": opened - 1, "duration_ns": length})
        for kernel, start, duration in work:
            times = dict.fromkeys(("start_ns", "call_start_ns"), opened + start * MS)
            row = {"launch": len(launches) + 1000 * process, "kernel": kernel, **times}
            launches.append(row | {"duration_ns": duration * MS, "call_duration_ns": 1})
    place = {"device": process, "rank": process, "process": process}
    return run() | {
        "launches": from_rows("launches", launches, **place, **columns),
        "nvtx_ranges": from_rows("nvtx_ranges", ranges, process=process),
    }


def verdict(tables):
    return answered(tables)["step_verdicts"].to_pylist()[0]


def test_each_moment_of_a_step_counts_once():
    found = verdict(stepping([("gemm", 0, 4), (NCCL, 3, 4)]))
    parts = [found[part] / MS for part in ("mean_ns", "kernels_ns", "exposed_ns", "idle_ns")]
    assert (found["name"], found["steps"], parts) == ("step", 4, [10, 4, 3, 3])
    assert (found["overlap"], found["flops_per_s"], found["reason"]) == (0.25, None, "no-counters")


@pytest.mark.parametrize(("steps", "slower_ms"), [(6, 500), (8, 2)])
def test_a_slow_first_step_is_left_out(steps, slower_ms):
    found = verdict(stepping([("gemm", 0, 4)], steps=steps, slow_first=slower_ms))
    assert (found["steps"], found["left_out"], found["mean_ns"]) == (steps - 1, 1, 10 * MS)


def test_a_steps_numbers_are_no_part_of_its_name():
    assert verdict(stepping([("gemm", 0, 4)], name="Step {0}0 to {0}9"))["name"] == "Step"


def test_a_pause_between_all_ranges_is_part_of_the_step():
    found = verdict(stepping([("gemm", 0, 4)], pause=20))
    assert (found["found_by"], found["mean_ns"], found["idle_ns"]) == ("period", 30 * MS, 26 * MS)


@pytest.mark.parametrize(("steps", "saved"), [((8, 20), 0), ((20, 8), 0.5)])
def test_a_programs_saving_is_for_each_step(tmp_path, steps, saved):
    results = Results(tmp_path)
    for name, count, ms in zip("ab", steps, (10, 10 * (1 - saved)), strict=True):
        work = [("nchwToNhwcKernel", 0, int(ms))]
        store(results, stepping(work, steps=count, period=int(ms), operator="op"), name=name)
    command = f"compare a b --by operator --advice --format json --results {tmp_path}"
    (row,) = json.loads(CliRunner().invoke(build_app(), command, catch_exceptions=False).stdout)
    assert (row["code"], row["saved"]) == ("layout-conversions", pytest.approx(saved, abs=1e-6))


def test_without_ranges_the_optimizer_marks_the_steps():
    tables = stepping([("gemm", 0, 4), ("adam", 5, 1)])
    rows = [
        row | {"phase": "optimizer" if row["kernel"] == "adam" else "forward"}
        for row in tables["launches"].to_pylist()
    ]
    found = verdict(run() | {"launches": from_rows("launches", rows)})
    assert (found["found_by"], found["steps"], found["mean_ns"]) == ("optimizer", 3, 10 * MS)


def test_a_program_that_repeats_nothing_has_no_step():
    assert len(answered(run(("a", 5), ("b", 5)))["step_verdicts"]) == 0


def test_the_rank_that_comes_last_to_a_collective_is_the_straggler(capsys):
    early = stepping([("gemm", 0, 3), (NCCL, 3, 6)])
    late = stepping([("gemm", 0, 7), (NCCL, 7, 2)], process=1)
    both = {
        view: pa.concat_tables([early[view], late[view]]) for view in ("launches", "nvtx_ranges")
    }
    found = verdict(early | both)
    assert (found["rank"], found["straggler"], found["waited_for_ns"]) == (1, True, 4 * MS)
    print_summary(views_of(early | both), Format.table)
    assert "Rank 1 is 4 ms a step late" in capsys.readouterr().out


def test_a_resnets_step_takes_as_long_as_the_program_says(capture_tables):
    """It printed 38.46 ms a step, and 37.01 with no profiler, whose start slows the first step.

    Its 64 images take 3 x 8.2 GFLOP each, by torchvision's table.
    """
    answers = answered(capture_tables("pytorch/resnet"))
    (found,), every = answers["step_verdicts"].to_pylist(), answers["steps"]["duration_ns"]
    assert sum(every.to_pylist()) == pytest.approx(8 * 38.46 * MS, rel=0.02)
    assert (found["steps"], found["mean_ns"]) == (7, pytest.approx(37.01 * MS, rel=0.02))
    assert found["flops_estimated"] and found["flops_per_s"] > 64 * 3 * 8.2e9 / 0.03846
    assert found["method"] == "sampled"


@pytest.mark.parametrize(("after_ms", "status"), [(4, 0), (8, 1)])
def test_a_change_that_renames_every_kernel_is_gated_by_step(tmp_path, after_ms, status):
    results = Results(tmp_path)
    store(results, stepping([("fp32", 0, 4)], steps=4, module="net.fc"), name="before")
    store(results, stepping([("bf16", 0, after_ms)], steps=9, module="net.fc"), name="after")
    options = ["--by", "module", "--fail-if", "duration > 5%", "--format", "json"]
    command = ["compare", "before", "after", "--results", str(tmp_path), *options]
    done = CliRunner().invoke(build_app(), command, catch_exceptions=False)
    rows = [row for row in json.loads(done.stdout) if row["metric"] != "launches"]
    assert done.exit_code == status
    assert [(row["kernel"], row["before"] / MS, row["after"] / MS) for row in rows] == [
        ("(step)", 10, 10),
        ("(all kernels)", 4, after_ms),
        ("net.fc", 4, after_ms),
    ]


@pytest.mark.parametrize(("bound", "has_share"), [("tensor", True), ("issue", False)])
def test_only_what_may_be_tensor_work_is_a_share_of_the_tensor_peak(bound, has_share):
    shape = {"kernel": "gemm", "bound": bound, "counted_ns": MS, "flops_per_s": 5e13}
    stored = SimpleNamespace(
        read=lambda *_: from_rows(ANALYSES[0].writes["shapes"], [shape]),
        row=run(gpu="NVIDIA H200")["runs"].to_pylist()[0],
    )
    rates = Shapes(stored, Names()).rates(np.array([0]), np.array([MS]), MS)
    assert (rates["flops_per_s"], "flops_share" in rates) == (5e13, has_share)
