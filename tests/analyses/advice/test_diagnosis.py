"""Advice from real counters, against the times of each kernel's fixed twin."""

import re
from itertools import pairwise

import pyarrow as pa
import pytest
from stored_tables import views_of

from benchmarks import advice_pairs
from benchmarks.advice_pairs import KEPT, kernel_advice, read_pairs, replay, score
from warpmeter.analyses.advice.diagnosis import CAUSES, diagnose
from warpmeter.analyses.advice.readings import read_shapes
from warpmeter.collect.capture import read_capture
from warpmeter.hardware.devices.lookup import find_device
from warpmeter.sources.capture.run import tabulate
from warpmeter.store.results import Results

PAIRS = read_pairs(KEPT)


def test_the_pairs_cover_every_cause_but_the_ladders():
    tiles = advice_pairs.tile_pairs(KEPT / "tiles" / "triton.zip")
    costly = {pair.cause for pair in PAIRS + tiles if pair.saving > 0.3}
    assert CAUSES.keys() - costly == {"repeated-global-loads", "repeated-shared-loads"}
    harmless = [pair.saving for pair in PAIRS if pair.harmless]
    assert len(harmless) >= 8
    assert max(harmless) < 0.1


@pytest.mark.parametrize("left_out", [False, True])
def test_the_first_advice_names_the_planted_cause_and_its_saving(faulty, left_out):
    got = score([pair for pair in PAIRS if pair.left_out == left_out], kernel_advice(faulty))
    assert got.costly >= 26
    assert got.named >= 0.85 * got.costly
    assert got.held >= 0.85 * got.costly
    assert got.error < 0.1
    assert got.overpromised == []
    # Its branch is harmless, and its random reads are as scattered as the advice says.
    assert set(got.otherwise_promised) <= {"branch_between_gathers"}


def test_nsight_computes_files_give_the_same_advice_and_beat_its_estimates(faulty, tmp_path):
    files = advice_pairs.peer_files(KEPT, tmp_path)
    imported = advice_pairs.imported_advice(files, Results(tmp_path / "results"))
    own = kernel_advice(faulty)
    assert len(imported) == 18
    for kernel, rows in imported.items():
        assert [row["code"] for row in rows[:1]] == [row["code"] for row in own[kernel][:1]]
    theirs = advice_pairs.peer_estimates(files, PAIRS)
    ours = score(PAIRS, {kernel: imported[kernel] for kernel in theirs})
    assert ours.error < min(0.1, score(PAIRS, theirs).error)
    assert (ours.overpromised, ours.otherwise_promised) == ([], [])


def test_only_matrix_products_are_taken_for_one(faulty):
    products = {row["kernel"] for row in faulty.rows("advice") if "matrix" in row["evidence"]}
    assert products == {pair.kernel for pair in PAIRS if pair.cause == "tensor-cores-unused"}


def test_each_rung_of_the_ladder_is_told_the_next_ones_change_and_its_line(tmp_path):
    views = replay(KEPT / "sgemm.zip", Results(tmp_path))
    advice = kernel_advice(views)
    times = {row["kernel"]: row["mean_ns"] for row in views.rows("kernels")}
    source = {(row["file"], row["line"]): row["source"] for row in views.rows("lines")}
    rungs = [
        ("sgemm_naive", "uncoalesced-access", "a[row * side + k]"),
        ("sgemm_coalesced", "repeated-global-loads", "a[row * side + k]"),
        ("sgemm_shared_tiles", "repeated-shared-loads", "left[y][k]"),
        ("sgemm_register_tiles", "tensor-cores-unused", "sums[i][j] +="),
        ("sgemm_tensor_cores", None, None),
    ]
    for (kernel, code, text), (following, *_) in pairwise(rungs):
        first = advice[kernel][0]
        assert first["code"] == code
        assert text in source[first["file"], first["line"]]
        assert first["low"] <= 1 - times[following] / times[kernel] <= first["high"]
    assert [row["code"] for row in advice["sgemm_tensor_cores"]] == ["no-pipelining"]


def test_a_fix_ends_its_advice(tmp_path):
    advice = kernel_advice(replay(KEPT / "fixed.zip", Results(tmp_path)))
    remaining = [
        pair.kernel
        for pair in PAIRS
        if any(row["code"] == pair.cause and row["saving"] > 0.15 for row in advice[pair.kernel])
    ]
    assert remaining == []


def test_a_kernels_name_changes_nothing(faulty):
    tables = tabulate(read_capture(KEPT / "faulty.zip"))
    names = {pair.kernel: f"k{number}" for number, pair in enumerate(PAIRS)}
    for view, column in (("launches", "kernel"), ("launches", "symbol"), ("metrics", "kernel")):
        table = tables[view]
        renamed = [names.get(name, name) for name in table["kernel"].to_pylist()]
        tables[view] = table.set_column(table.column_names.index(column), column, pa.array(renamed))
    before, after = kernel_advice(faulty), kernel_advice(views_of(tables))
    for old, new in names.items():
        assert [row["saving"] for row in after[new]] == [row["saving"] for row in before[old]]


@pytest.mark.parametrize(
    ("kernel", "evidence"),
    [
        # 32 threads read 4 bytes each, 32 bytes apart.
        ("struct_field<8>", "loads touch 32 sectors a request, where 4 would do"),
        ("invert_bytes", "moves 1 byte at a time"),
        ("busy_blocks<48>", "48 threads leave 25% of their warps' lanes empty"),
        ("few_blocks_copy<32>", "100 of 132 SMs have no work"),
        ("reserving_add<96>", "limited by 98.3 kB of shared memory a block"),
        ("atomic_sum<0>", "524,288 global atomic operations"),
    ],
)
def test_the_evidence_has_the_figures_of_the_source(faulty, kernel, evidence):
    assert evidence in kernel_advice(faulty)[kernel][0]["evidence"]


def test_advice_is_ranked_by_the_time_that_it_saves(faulty):
    rows = faulty.rows("advice")
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    saved = [row["saved_ns"] for row in rows]
    assert saved == sorted(saved, reverse=True)
    assert all(0 <= row["low"] <= row["saving"] <= row["high"] < 1 for row in rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("card", ["t4", "v100", "a30", "rtx-4090", "b200", "jetson-agx-orin"])
def test_another_cards_figures_give_sound_savings_and_evidence(faulty, card):
    shapes, metrics = faulty.table("shapes"), faulty.table("shape_metrics")
    found = list(diagnose(read_shapes(shapes, metrics, find_device(card))))
    assert len({one.code for one in found}) >= 10
    assert all(0 < one.saving < 1 for one in found)
    assert [one.evidence for one in found if re.search(r"\b(nan|inf)\b", one.evidence)] == []
