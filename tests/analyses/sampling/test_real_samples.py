"""Samples of an H100 and an H200, against exact counts of another execution and against paper."""

import json
import lzma
from functools import cache

import numpy as np
import pytest
from places import CAPTURES
from stored_tables import answered

from benchmarks.accuracy import INSTRUCTIONS, READ, Side, accuracy, peer_side
from benchmarks.sampling import OUTPUT_LAYER_BYTES, WEIGHT_BYTES, weights_read
from warpmeter.collect.capture import read_capture
from warpmeter.sources.capture.run import tabulate
from warpmeter.support import shipped
from warpmeter.support.columns import in_scope, integers

H100_DRAM_BYTES_PER_S, H200_DRAM_BYTES_PER_S = 3.352e12, 4.8e12


def side(tables):
    return Side(in_scope(tables["launches"]), tables["metrics"])


@cache
def stages(method, folder=CAPTURES / "sampling"):
    """The demo's program on an H100, or its recording."""
    (path,) = folder.glob(f"stages-{method}*.zip")
    return answered(tabulate(read_capture(path)))


def test_a_training_step_agrees_with_its_exact_counts(capture_tables):
    sides = (answered(capture_tables(f"sampling/training-{x}")) for x in ("sampled", "counted"))
    found = accuracy(*map(side, sides), H100_DRAM_BYTES_PER_S)["all"]
    assert found.instructions_close >= 0.9
    assert found.dram_points <= 3
    assert min(found.inside.values()) >= 0.9


def test_the_step_on_another_card_agrees_with_nsight_compute(capture_tables):
    peer = lzma.decompress((CAPTURES / "sampling/training-h200.peer.json.xz").read_bytes())
    sampled = side(answered(capture_tables("sampling/training-h200")))
    found = accuracy(sampled, peer_side(json.loads(peer)), H200_DRAM_BYTES_PER_S)["all"]
    assert found.instructions_close >= 0.9
    assert found.dram_points <= 3
    assert min(found.inside[INSTRUCTIONS], found.inside[READ]) >= 0.9


def test_launches_that_share_each_sample_with_four_others_get_their_counts(capture_tables):
    loop = side(answered(capture_tables("sampling/loop")))
    # Nsight Compute counts these instructions in every launch. The bytes are on paper.
    value, low, high = (loop.column(INSTRUCTIONS, end) for end in ("value", "low", "high"))
    assert np.mean(abs(value / 688_128 - 1) <= 0.03) >= 0.95
    assert np.mean((low <= 688_128) & (high >= 688_128)) >= 0.95
    assert loop.column(READ).mean() == pytest.approx(16 << 20, rel=0.01)


def test_an_llm_in_graphs_reads_its_weights_once_a_token(capture_tables):
    tables = answered(capture_tables("sampling/generate-graph"))
    each, output_layer = weights_read(side(tables))
    assert each == pytest.approx(WEIGHT_BYTES, rel=0.03)
    assert output_layer == pytest.approx(OUTPUT_LAYER_BYTES, rel=0.05)


def test_cuptis_clock_corrections_leave_no_holes(capture_tables):
    """This capture has two, of 5 ns and 1 ns."""
    samples = capture_tables("sampling/generate-graph")["counter_samples"]
    start, first = np.unique(integers(samples, "start_ns"), return_index=True)
    assert np.array_equal(start[1:], (start + integers(samples, "duration_ns")[first])[:-1])


@pytest.mark.parametrize(
    ("kernel", "bound"), [("scale", "dram"), ("polynomial", "issue"), ("products", "tensor")]
)
def test_the_demos_kernels_get_their_counts_and_their_bounds(kernel, bound):
    def own(method, view):
        return [row for row in stages(method)[view].to_pylist() if row["kernel"] == kernel]

    sampled, counted = (
        next(row for row in own(method, "kernel_metrics") if row["metric"] == INSTRUCTIONS)
        for method in ("sampled", "counted")
    )
    (row,) = own("sampled", "kernels")
    assert sampled["per_launch"] == pytest.approx(counted["per_launch"], rel=0.03)
    assert (row["bound"], row["method"], row["mean_ns"] > 10_000) == (bound, "sampled", True)


def test_the_counts_of_the_demos_recording_lie_in_the_intervals_of_its_samples():
    sampled, counted = (
        {
            row["kernel"]: row
            for row in stages(method, shipped.RECORDINGS)["kernel_metrics"].to_pylist()
            if row["metric"] == INSTRUCTIONS
        }
        for method in ("sampled", "counted")
    )
    for kernel in ("scale", "polynomial", "products"):
        assert sampled[kernel]["low"] < counted[kernel]["per_launch"] < sampled[kernel]["high"]


def test_arithmetic_that_samples_cannot_see_is_a_limit_and_not_zero():
    (row,) = (r for r in stages("sampled")["kernels"].to_pylist() if r["kernel"] == "polynomial")
    on_paper = 2 * 2048 * 524_288 / row["mean_ns"] * 1e9
    assert row["flops_estimated"] and on_paper <= row["flops_per_s"] < 1.2 * on_paper


def test_a_count_that_drowns_in_its_neighbours_is_withheld():
    """The demo's `count` executes 7 instructions, between kernels that execute millions."""
    rows = stages("sampled")["kernel_metrics"].to_pylist()
    (row,) = (r for r in rows if (r["kernel"], r["metric"]) == ("count", INSTRUCTIONS))
    assert (row["per_launch"], row["reason"]) == (None, "samples-unresolved")
