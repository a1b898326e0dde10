"""A new run's analyses are made side by side."""

import shutil

import pytest
from made_tables import run, store
from places import TESTS

from warpmeter.analyses.views import Views
from warpmeter.sources.capture.run import store_capture
from warpmeter.store.folder import Folder
from warpmeter.store.results import Results


def test_they_store_the_same_bytes_and_receipts_as_one_at_a_time(tmp_path, monkeypatch):
    together = Results(tmp_path / "together")
    together.capture_path("run").parent.mkdir(parents=True)
    shutil.copy(TESTS / "captures/jobs/resnet.zip", together.capture_path("run"))
    store_capture(together, "run")
    in_turn = Results(shutil.copytree(together.root, tmp_path / "in turn"))

    made = Views(together).refresh().made
    monkeypatch.setattr("warpmeter.analyses.renewal._MOST_ROWS_SIDE_BY_SIDE", 0)
    assert Views(in_turn).refresh().made == made
    first, second = (Folder(each.tables_folder("run")).receipts for each in (together, in_turn))
    assert first == second
    assert first["answers-sampling"].files and first["answers-advice"].files


def test_a_failure_is_raised_and_nothing_that_reads_its_views_is_stored(tmp_path, monkeypatch):
    results = Results(tmp_path)
    (key,) = store(results, run(("a", 5), ("b", 7))).keys
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("warpmeter.analyses.kernels.run.summarize", lambda run: 1 / 0)
        Views(results).refresh()
    stored = Folder(results.tables_folder(key)).receipts
    assert "answers-stretch" in stored
    assert not {"answers-kernels", "answers-timeline", "answers-advice"} & stored.keys()
    assert [row["busy_ns"] for row in Views(results).refresh().rows("activity")] == [12]
