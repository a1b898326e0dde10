"""Results open on a disk with no room, and an error names what could not be written."""

import errno
import shutil
import tempfile
from pathlib import Path

import pytest
from made_tables import run, store

from warpmeter.analyses.views import Views
from warpmeter.store import folder
from warpmeter.store.results import Results
from warpmeter.support.atomic import atomic_file


@pytest.fixture
def fill(monkeypatch):
    """No table can be written below the folders that it is given."""
    writer = folder.TableWriter

    def fill(*full):
        def failing(path, schema):
            if any(map(path.is_relative_to, full)):
                path.symlink_to("/dev/full")
            return writer(path, schema)

        monkeypatch.setattr(folder, "TableWriter", failing)

    return fill


@pytest.mark.parametrize("temporary_too", [False, True])
def test_an_old_folder_on_a_full_disk_gets_its_answers(tmp_path, fill, caplog, temporary_too):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    fill(tempfile.gettempdir() if temporary_too else tmp_path, tmp_path)
    results = Results(tmp_path)
    views = Views(results, results.experiment("tiles"))

    assert ([row["kernel"] for row in views.rows("kernels")], caplog.text) == (["gemm<32>"], "")
    assert results.refusal.errno == errno.ENOSPC
    assert "kernels" not in [analysis for _, analysis in views.made]


def test_with_no_room_anywhere_the_error_names_the_results(tmp_path, fill):
    results = Results(tmp_path)
    store(results, run(("k", 1), run_id="a"))
    fill("/")

    with pytest.raises(OSError, match=f"No space left on device: '{results.tables_folder('a')}'"):
        Views(results).table("kernels")


def test_a_copy_that_finds_the_disk_full_names_its_destination(tmp_path):
    with pytest.raises(OSError) as raised, atomic_file(tmp_path / "copy"):
        raise OSError(errno.ENOSPC, "No space left on device", "source", None, "scratch")

    assert str(raised.value).endswith(f"on device: '{tmp_path}/copy'")
