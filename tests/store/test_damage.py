"""No damage to a stored file gives a wrong answer without a word."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from made_tables import run, store
from typer.testing import CliRunner

from warpmeter.analyses.views import Views, view_schemas
from warpmeter.cli import build_app
from warpmeter.store.merge import merge
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError

FORMAT_1 = Path(__file__).with_name("format-1.zip")


def flip(path, share=0.3):
    content = bytearray(path.read_bytes())
    content[int(len(content) * share)] ^= 4
    path.write_bytes(content)


def everything(root):
    views = Views(Results(root))
    return {view: views.table(view) for view in view_schemas()}


@pytest.fixture(scope="module")
def whole(rebuilt_format_1):
    """A folder with every kind of table, and all that it holds."""
    return rebuilt_format_1, everything(rebuilt_format_1)


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(FORMAT_1, tmp_path / "old")
    return tmp_path / "old"


def one_of_each_name(root):
    files = (path for path in sorted(root.glob("*/*/*")) if path.suffix in (".parquet", ".json"))
    return {(path.parts[-3], path.name): path.relative_to(root) for path in files}.values()


@pytest.mark.parametrize("damage", [flip, Path.unlink])
def test_any_file_is_made_again_or_named(whole, tmp_path, caplog, damage):
    root, right = whole
    shutil.copytree(root, tmp_path, dirs_exist_ok=True)
    for file in one_of_each_name(root):
        caplog.clear()
        damage(tmp_path / file)
        view = file.name.partition(".")[0]
        view = view if view in right else "experiments"
        assert Views(Results(tmp_path)).table(view) == right[view] or str(file) in caplog.text, file
        shutil.copytree(root / file.parent, tmp_path / file.parent, dirs_exist_ok=True)


@pytest.mark.parametrize("share", [n / 20 for n in range(20)])
def test_a_flipped_bit_in_a_folder_without_receipts_is_named_or_harmless(old, caplog, share):
    def times():
        return Views(Results(old)).table("launches", columns=["launch", "kernel", "duration_ns"])

    right = Results(old).read("launches").select(["launch", "kernel", "duration_ns"])
    flip(old / "tables/tile/launches.parquet", share)
    assert times() == right or "tile/launches.parquet is damaged" in caplog.text


@pytest.mark.parametrize(
    "file", ["tables/tile/launches", "tables/new/metrics", "experiments/e001/experiments"]
)
def test_a_folder_without_receipts_tells_that_a_table_is_gone(old, caplog, file):
    (old / f"{file}.parquet").unlink()
    Views(Results(old)).table(Path(file).name)
    assert f"{file}.parquet is damaged (it is missing)" in caplog.text


@pytest.mark.parametrize(
    "command",
    [["summary"], ["sql", "kernels"], ["report", "--no-mlflow"], ["compare", "e003", "e003"]],
    ids=lambda command: command[0],
)
def test_every_command_names_the_damage(whole, tmp_path, caplog, command):
    shutil.copytree(whole[0], tmp_path, dirs_exist_ok=True)
    flip(tmp_path / "tables/tile/launches.parquet")
    CliRunner().invoke(build_app(), [*command, "--results", str(tmp_path)])
    assert "tile/launches.parquet is damaged" in caplog.text


def test_a_damaged_run_is_not_merged(whole, tmp_path):
    shutil.copytree(whole[0], tmp_path / "a")
    flip(tmp_path / "a/tables/tile/metrics.parquet")
    merged = merge(Results(tmp_path / "a"), Results(tmp_path / "b"))
    assert (merged.runs_added, [path.name for path in merged.damaged]) == (5, ["metrics.parquet"])


@pytest.mark.parametrize("name", ["1", "e1", "E001"])
def test_a_name_that_reads_as_another_experiments_number_is_not_guessed(tmp_path, name):
    results = Results(tmp_path)
    store(results, run(("a", 1)), name="first")
    store(results, run(("b", 1)), name=name)
    for command in (["summary", "-e", name], ["compare", "first", name], ["sql", "-e", name]):
        with pytest.raises(InputError, match="number of e001 and the name of e002"):
            arguments = [*command, "--results", str(tmp_path)]
            CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


def test_a_name_of_digits_that_is_no_number_yet_is_found(tmp_path):
    results = Results(tmp_path)
    store(results, run(), name="4096")
    assert results.experiment("4096").number == "e001"


def test_merges_at_once_duplicate_nothing(old, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: merge(Results(old), Results(tmp_path / "all")), range(4)))
    merged = Results(tmp_path / "all")
    assert (len(merged.experiments()), len(merged.read("runs"))) == (3, 6)


def test_a_changed_list_of_runs_is_named(whole, tmp_path, caplog):
    shutil.copytree(whole[0], tmp_path, dirs_exist_ok=True)
    experiment = store(Results(tmp_path), run(), run())
    record = json.loads((experiment.folder / "experiment.json").read_text())
    (experiment.folder / "experiment.json").write_text(json.dumps(record | {"name": "other"}))
    assert len(Results(tmp_path).experiments()) == 3
    assert "e004/experiment.json is damaged" in caplog.text
