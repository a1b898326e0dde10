import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warpmeter.collect.capture import copy_as_recorded, read_capture
from warpmeter.collect.logs import parse_logs
from warpmeter.sources.capture.run import tabulate
from warpmeter.support.errors import InputError

REAL = Path(__file__).parents[1] / "captures" / "programs" / "kinds.zip"
CONTENT = REAL.read_bytes()
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def rewritten(folder, change):
    with zipfile.ZipFile(REAL) as real, zipfile.ZipFile(folder / "changed.zip", "w") as changed:
        for name in real.namelist():
            changed.writestr(name, change(name, real.read(name)))
    return folder / "changed.zip"


@seeded
@given(st.integers(0, len(CONTENT) - 1), st.integers(0, 255), st.booleans())
def test_a_damaged_capture_is_named_or_reads_the_same(tmp_path_factory, place, byte, cut):
    path = tmp_path_factory.getbasetemp() / "damaged.zip"
    path.write_bytes(CONTENT[:place] + (b"" if cut else bytes([byte]) + CONTENT[place + 1 :]))
    try:
        tables = tabulate(read_capture(path))
    except InputError as error:
        assert "damaged.zip" in error.cause
    else:
        assert tables == tabulate(read_capture(REAL))


@seeded
@given(st.data())
def test_a_log_cut_anywhere_gives_its_whole_lines(data):
    capture = read_capture(REAL)
    log = capture.read(next(name for name in capture.names if name.endswith(".jsonl")))
    kept = log[: data.draw(st.integers(0, len(log)))]
    (parsed,) = parse_logs(["1.jsonl"], lambda _: io.BytesIO(kept))
    whole = [json.loads(line)["type"] for line in kept.split(b"\n")[:-1]]
    assert len(parsed.rows.launches) == whole.count("launch")
    assert len(parsed.of("symbol")) == whole.count("symbol")


def test_a_newer_format_is_refused_by_name(tmp_path):
    def newer(name, content):
        return json.dumps({"format": 4}) if name == "manifest.json" else content

    with pytest.raises(InputError, match=r"changed\.zip has format 4"):
        read_capture(rewritten(tmp_path, newer))


def test_a_log_that_a_full_disk_cut_short_gives_no_zero_and_a_finding(tmp_path):
    def cut(name, content):
        return content[: content.find(b'{"type":"batch"') + 30] if "pass-1/" in name else content

    tables = tabulate(read_capture(rewritten(tmp_path, cut)))
    assert set(tables["metrics"]["value"].to_pylist()) == {None}
    assert all(tables["metrics"]["reason"].to_pylist())
    assert tables["runs"]["status"][0].as_py() != "ok" and len(tables["findings"])


def test_a_recording_says_so_in_every_table(tmp_path):
    real = read_capture(REAL)
    copy_as_recorded(REAL, real.manifest.request, tmp_path / "copy.zip")
    tables = tabulate(read_capture(tmp_path / "copy.zip"))
    assert {o for table in tables.values() for o in table["origin"].to_pylist()} == {"recorded"}
    assert tables["runs"]["run_id"][0].as_py() != real.manifest.run_id
