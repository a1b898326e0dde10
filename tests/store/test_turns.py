"""Whatever another command is doing to a folder, a reader sees it before that or after."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from made_tables import run, store

from warpmeter.analyses.views import Views
from warpmeter.outputs.sql.query import run_sql
from warpmeter.store.folder import Folder
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows

VIEWS = ("runs", "launches", "findings", "gaps")
# Long enough for a reader that does not wait to meet the folder as it is at that moment.
HEAD_START_S = 0.01


@pytest.fixture
def old(tmp_path):
    """A run as the first release wrote it."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "all")
    for part in ("captures/tile.zip", "tables/tile", "experiments/e003"):
        (tmp_path / "old" / part).parent.mkdir(parents=True)
        (tmp_path / "all" / part).rename(tmp_path / "old" / part)
    return tmp_path / "old"


def read(root):
    views = Views(Results(root))
    return {view: views.table(view) for view in VIEWS}


def test_a_reader_that_starts_at_any_rename_of_an_upgrade_gets_the_whole_answer(
    old, monkeypatch, caplog
):
    right = read(shutil.copytree(old, old.with_name("alone")))
    replace, writer, readers, renamed = Path.replace, threading.current_thread(), [], []

    with ThreadPoolExecutor(32) as pool:

        def start_a_reader(source, destination):
            renamed.append(replace(source, destination))
            if threading.current_thread() is writer:
                readers.append(pool.submit(read, old))
                threading.Event().wait(HEAD_START_S)

        monkeypatch.setattr(Path, "replace", start_a_reader)
        assert read(old) == right

    assert len(set(renamed)) == len(renamed), "a file was replaced under a reader"
    assert len(readers) > 5 and len(right["gaps"])
    assert [reader.result() for reader in readers] == [right] * len(readers)
    assert "damaged" not in caplog.text


def test_queries_at_once_on_a_released_folder_all_count_every_gap(shared, tmp_path, caplog):
    shutil.unpack_archive(shared / "released/llm.zip", tmp_path)

    def count(_=None):
        results = Results(tmp_path)
        rows = run_sql(results, "select count(*) as n from gaps", results.experiment())
        return rows["n"][0].as_py()

    with ThreadPoolExecutor(3) as pool:
        counts = list(pool.map(count, range(3)))

    assert counts == [count()] * 3 and counts[0] > 0
    assert "damaged" not in caplog.text


def test_a_reader_that_listed_a_run_before_it_was_rebuilt_finds_no_damage(tmp_path, caplog):
    results = Results(tmp_path)
    store(results, run(("before", 1), run_id="a"))
    views = Views(Results(tmp_path))
    views.facts("a")

    results.write_run("a", run(("after", 1), run_id="a"), replace=True)

    assert ([row["kernel"] for row in views.rows("launches")], caplog.text) == (["after"], "")


@pytest.mark.parametrize("renames", [1, 4, 8])
def test_an_upgrade_that_is_cut_short_is_finished_by_the_next_reader(
    old, monkeypatch, caplog, renames
):
    right = read(shutil.copytree(old, old.with_name("alone")))
    replace, done = Path.replace, []

    def stop(source, destination):
        done.append(replace(source, destination))
        if len(done) == renames:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop)
        read(old)

    assert (read(old), caplog.text) == (right, "")


def test_the_rows_of_an_analysis_that_is_gone_go_with_it(tmp_path):
    results = Results(tmp_path)
    store(results, run(run_id="a"))
    theirs = {"findings": from_rows("findings", [{"code": "outdated"}], run_id="a")}
    folder = Folder(results.tables_folder("a"))
    folder.put("answers-gone", theirs, file_name="{}.by-gone.parquet".format)

    assert Views(results).rows("findings") == []
    assert not list(folder.path.glob("*gone*"))
