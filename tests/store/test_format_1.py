"""`format-1.zip` is a results folder as warpmeter 0.1.0 wrote it, from real captures of an H100.

Every later release must open it. Never write it again: a new format gets a new file.
"""

import shutil
from pathlib import Path

import pytest

from warpmeter.analyses.views import Views
from warpmeter.collect.capture import read_capture
from warpmeter.outputs.sql.connection import connect
from warpmeter.sources.capture.run import tabulate
from warpmeter.store.merge import merge
from warpmeter.store.results import Results

ROWS = {
    "experiments": 6,
    "runs": 6,
    "launches": 19,
    "metrics": 78,
    "findings": 3,
    "transfers": 17,
    "memsets": 1,
    "regions": 309,
    "lines": 120,
    "shared_memory": 1,
    "derived": 10,
    "projections": 10,
    "projection_parts": 40,
    "projection_devices": 1,
    "projected_transfers": 3,
    "workloads": 10,
    "cell_projections": 1,
    "kernel_projections": 1,
    "transfer_projections": 2,
}


@pytest.fixture
def results(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "old")
    return Results(tmp_path / "old")


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    root = tmp_path_factory.mktemp("old")
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), root)
    return connect(Results(root))


def test_every_view_keeps_its_rows(results):
    assert {view: len(Views(results).table(view)) for view in ROWS} == ROWS
    assert [e.name for e in results.experiments()] == ["matrix", "inside", "tiles"]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (
            "SELECT cupti, ranges FROM runs JOIN experiments USING (run_id) WHERE name = 'matrix'",
            {("12.6.80", 0), ("13.0.85", 2)},
        ),
        ("SELECT code FROM findings WHERE experiment = 'e001'", {("smallest-change",)}),
        ("SELECT wgmma_bytes FROM shared_memory", {(256_000,)}),
        (
            "SELECT param.TILE, kernel, target FROM runs JOIN projections USING (run_id)",
            {(32, "gemm<32>", "h200")},
        ),
    ],
)
def test_queries_keep_their_answers(connection, query, rows):
    assert set(connection.sql(query).fetchall()) == rows


def test_its_captures_can_be_tabulated_again(results):
    for key in results.keys():  # noqa: SIM118 (it is no mapping)
        again = tabulate(read_capture(results.capture_path(key)))["launches"]

        assert (
            again["duration_ns"] == results.read("launches", [results.run_id(key)])["duration_ns"]
        )


def test_it_merges_into_a_new_folder(results, tmp_path):
    merged = merge(results, Results(tmp_path / "new"))

    assert (merged.runs_added, len(merged.experiments), merged.damaged) == (6, 3, ())
