import os
import shutil
from pathlib import Path

import pytest
from made_tables import run, store
from places import TESTS
from typer.testing import CliRunner

import warpmeter
from warpmeter.analyses import registry
from warpmeter.analyses.views import Views
from warpmeter.cli import build_app
from warpmeter.store.results import Results
from warpmeter.workflows.rebuilding import rebuild

VIEWS = ("launches", "metrics", "regions", "projections", "derived", "kernels", "experiments")


@pytest.fixture
def root(tmp_path):
    """As the first release wrote it."""
    shutil.unpack_archive(TESTS / "store/format-1.zip", tmp_path / "results")
    return tmp_path / "results"


@pytest.fixture(scope="module")
def rebuilt(rebuilt_format_1):
    return rebuilt_format_1, tables(rebuilt_format_1)


def tables(root):
    views = Views(Results(root))
    return {view: views.table(view) for view in VIEWS}


def files(root, pattern="**/*"):
    return {path: path.read_bytes() for path in root.glob(pattern) if path.is_file()}


def command(root, *words):
    return CliRunner().invoke(build_app(), [*words, "--results", str(root)], catch_exceptions=False)


def test_old_runs_are_read_again_once_and_keep_captures_and_additions(root):
    kept = files(root, "captures/*") | files(root, "tables/*/projections.*")
    first, second = rebuild(Results(root)), rebuild(Results(root))
    assert (len(first.read_again), first.problems) == (6, [])
    assert (second.read_again, second.answers) == ([], 0)
    assert kept.items() <= files(root).items()
    assert len(tables(root)["projections"]) == 10


@pytest.mark.parametrize(
    "lost",
    [
        "tables/tile/launches.parquet",
        "tables/tile/runs.parquet",
        "tables/nested",
        "experiments/e001/experiments.parquet",
        "experiments/e002/experiment.json",
        "experiments/e003/kernels.parquet",
    ],
)
def test_what_is_lost_comes_back(rebuilt, tmp_path, caplog, lost):
    root, right = shutil.copytree(rebuilt[0], tmp_path / "copy"), rebuilt[1]
    (shutil.rmtree if (root / lost).is_dir() else Path.unlink)(root / lost)
    assert command(root, "rebuild").exit_code == 0
    caplog.clear()
    assert (tables(root), caplog.text) == (right, "")


def test_one_experiment_leaves_the_others_alone(root):
    before = files(root, "tables/nested/*")
    assert command(root, "rebuild", "-e", "tiles").exit_code == 0
    assert files(root, "tables/nested/*") == before
    assert (root / "experiments/e003/kernels.parquet").exists()


def test_an_import_comes_back_without_its_file(tmp_path):
    file = shutil.copy(TESTS / "sources/ncu/exports/raw.csv", tmp_path)
    imported = warpmeter.import_files(file, results=tmp_path / "results")
    right = imported.table("metrics")
    Path(file).unlink()
    shutil.rmtree(tmp_path / "results/tables")
    imported.rebuild()
    assert imported.table("metrics") == right


def test_an_import_of_the_first_release_keeps_its_date_and_its_device(tmp_path, shared):
    file, source = shared / "ncu" / "cc75_details_rules.csv", "t4[sm_clock=585MHz]"
    before = warpmeter.import_files(file, source=source, results=tmp_path).table("runs")
    shutil.copy(file, next(tmp_path.glob("imports/*")))
    for later in (*tmp_path.glob("imports/*/profile.*"), *tmp_path.glob("tables/*/*.receipt")):
        later.unlink()
    done = command(tmp_path, "rebuild")
    assert (done.exit_code, "Read 1 of 1 run" in done.output) == (0, True)
    assert warpmeter.open(tmp_path).table("runs") == before


def test_a_projections_rows_come_in_the_order_of_its_targets(root):
    for targets in (["l4", "h200"], ["h200", "l4"]):
        rows = warpmeter.open(root).project(targets)
        assert list(dict.fromkeys(rows["target"].to_pylist())) == targets


def test_a_damaged_capture_costs_no_whole_table(root):
    right = tables(root)["launches"]["duration_ns"]
    (root / "captures/tile.zip").write_bytes(b"PK")
    done = command(root, "rebuild")
    assert (done.exit_code, "tile.zip is damaged" in done.stderr) == (1, True)
    assert tables(root)["launches"]["duration_ns"] == right


def test_a_damaged_projection_cannot_be_rebuilt_and_says_so(rebuilt, tmp_path):
    root = shutil.copytree(rebuilt[0], tmp_path / "copy")
    next(root.glob("tables/tile/projections.*")).write_bytes(b"PAR1")
    done = command(root, "rebuild")
    assert (done.exit_code, "`warpmeter project`" in done.stderr) == (1, True)


def test_a_new_version_of_an_analysis_reaches_stored_runs(tmp_path):
    results = Results(tmp_path)
    store(results, run(("k", 1), run_id="a"))
    Views(results).refresh()
    (analysis,) = registry.makers("activity")
    version = analysis.version
    object.__setattr__(analysis, "version", version + 1)
    try:
        views = Views(results)
        views.table("activity")
    finally:
        object.__setattr__(analysis, "version", version)
    assert views.made == [("a", analysis.name)]


def test_a_read_only_folder_gets_its_answers_and_stays_as_it_is(root, monkeypatch):
    before, access = files(root), os.access

    def forbidding(path, mode):
        """Permissions do not bind root, under which CI may run."""
        return access(path, mode) and not (mode & os.W_OK and Path(path).is_relative_to(root))

    monkeypatch.setattr(os, "access", forbidding)
    assert "gemm<32>" in command(root, "sql", "kernels").stdout
    assert "gemm<32>" in command(root, "summary").stdout
    assert command(root, "compare", "e003", "e003").exit_code == 0
    page = command(root, "report").stdout.strip()
    assert files(root) == before
    shutil.rmtree(Path(page).parent)
