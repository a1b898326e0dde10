"""Tiles, pipelines and repeated reads, on kernels whose fixes were timed on an H200."""

import pytest

from benchmarks.advice_pairs import KEPT, TILES, kernel_advice, replay, score, tile_pairs
from warpmeter.store.results import Results

CODES = {"small-tiles", "no-pipelining", "repeated-reads", "local-memory"}


def advice_on(name, folder):
    return replay(KEPT / "tiles" / name, Results(folder))


@pytest.mark.parametrize("name", TILES)
def test_each_costly_fault_is_named_first_and_its_twin_and_harmless_ones_are_not(name, tmp_path):
    pairs, advice = tile_pairs(KEPT / "tiles" / name), kernel_advice(advice_on(name, tmp_path))
    got = score(pairs, advice)
    assert got.named == got.costly == sum(not pair.harmless for pair in pairs)
    assert not got.overpromised
    assert not CODES & {row["code"] for pair in pairs for row in advice[f"{pair.kernel}_fixed"]}


def test_a_script_that_uses_do_bench_has_its_four_faults_named_in_tritons_words(tmp_path):
    rows = {row["kernel"]: row for row in advice_on("do_bench.zip", tmp_path).rows("advice")}
    # The saving by the script's own clock, with and without its argument `fixed`.
    for kernel, code, saving, words in (
        ("attention", "small-tiles", 1 - 0.5845 / 1.9572, "now BM=32, BN=32"),
        ("matmul", "no-pipelining", 1 - 0.2129 / 0.4348, "num_stages (now 1)"),
        ("softmax_3pass", "repeated-reads", 1 - 0.2655 / 0.5208, "num_warps (now"),
        ("softmax_wide", "local-memory", 1 - 0.2672 / 0.3589, "num_warps (now 4)"),
    ):
        row = rows.pop(kernel)
        assert row["code"] == code and words in row["fix"]
        assert row["saving"] == pytest.approx(saving, abs=0.05)
    assert not rows
    assert not advice_on("do_bench-fixed.zip", tmp_path).rows("advice")


def test_an_autotuners_choice_is_advised_on_and_its_compiling_is_no_fault(tmp_path):
    (row,) = advice_on("autotuned.zip", tmp_path).rows("advice")
    assert (row["kernel"], row["code"]) == ("product", "small-tiles")
    assert "BLOCK_M=32, BLOCK_N=64" in row["fix"]
