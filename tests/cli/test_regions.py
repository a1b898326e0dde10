import json
import re
import sys
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from stored_tables import views_of

from warpmeter.cli import main
from warpmeter.outputs.terminal.regions import print_regions
from warpmeter.store.schemas import from_rows
from warpmeter.workflows import oneshot

MARKED = "// region a start\n// region a end\n"


@pytest.fixture
def regions(tmp_path, monkeypatch, capsys):
    """Runs the command, with `tables` in place of a collection. None must never be collected."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cu").write_text(MARKED)

    def run(*arguments, tables=None):
        def collected(*_):
            assert tables is not None, "GPU time was spent"
            return SimpleNamespace(number="e001"), views_of(tables)

        monkeypatch.setattr(oneshot, "profile_views", collected)
        monkeypatch.setattr(sys, "argv", ["warpmeter", "regions", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        return (ending.value.code, *capsys.readouterr())

    return run


def has_line(text, pattern):
    return re.search(f"^{pattern}", text, re.MULTILINE)


def replaced(table, column, values):
    return table.set_column(table.schema.get_field_index(column), column, values)


def test_an_unmatched_marker_in_a_header_stops_the_command_before_the_gpu(regions, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "h.cuh").write_text("\n/* region b end */\n")
    (tmp_path / "k.cu").write_text("#include <h.cuh>\n" + MARKED)
    status, _, errors = regions("k.cu", "--flag", "-Iinclude")
    assert status == 2
    assert "h.cuh:2: region 'b' ends but never started" in errors


def test_a_scripts_markers_and_the_spans_are_checked_before_the_gpu(regions, tmp_path):
    (tmp_path / "k.py").write_text("# region a start\n")
    assert "k.py:1: region 'a'" in regions("--", "python", "k.py")[2]
    assert "cannot read the region" in regions("--region", "k.cu:1", "--", "./app")[2]


def test_a_source_without_markers_needs_lines_or_a_span(regions, tmp_path, capture_tables):
    (tmp_path / "k.cu").write_text("int main() {}\n")
    status, _, errors = regions("k.cu")
    assert status == 2
    assert "no region markers" in errors
    for way in (["--lines"], ["--region", "a=k.cu:1"]):
        assert regions("k.cu", *way, tables=capture_tables("regions/nested"))[0] == 0


def test_the_table_indents_children_and_explains_empty_regions(regions, capture_tables):
    _, output, _ = regions("k.cu", tables=capture_tables("regions/nested"))
    assert has_line(output, r"both .*\n  short .*\n  long ")
    assert has_line(output, r"removed +- .* the compiler removed")
    assert has_line(output, r"never +0 .* never executed")
    assert has_line(output, "nested, launch 0") and has_line(output, "nested, launch 1")
    assert "A stall shows where a warp waited" in output.replace("\n", " ")


def test_faults_show_as_multiples_of_the_ideal(regions, capture_tables):
    _, output, _ = regions("k.cu", tables=capture_tables("regions/memory"))
    assert has_line(output, r"coalesced +\S+ +1\.0x +- ")
    assert has_line(output, r"strided +\S+ +8\.0x +- .* long_scoreboard")
    assert has_line(output, r"conflict-free +\S+ +- +1\.0x ")
    assert has_line(output, r"conflicted +\S+ +- +32\.0x .* short_scoreboard")
    assert has_line(output, r"divergent +8\.0 ")


def test_lines_shows_the_source_with_its_counts(regions, capture_tables):
    _, output, _ = regions("k.cu", "--lines", tables=capture_tables("regions/memory"))
    assert has_line(output, r" +[\d,]+ +[\d,]+ +\d+ +for .* tile\[lane \* kWarp")
    assert has_line(output, r" +\d+ +// region strided start")


def test_json_is_the_rows_of_the_view(regions, capture_tables):
    tables = capture_tables("regions/nested")
    _, output, _ = regions("k.cu", "--format", "json", tables=tables)
    assert json.loads(output) == tables["regions"].to_pylist()


def test_a_program_without_any_line_info_fails_with_the_flag_to_add(regions, capture_tables):
    mixed = capture_tables("regions/mixed")
    plain = {view: mixed[view].filter(pc.field("launch") == 3) for view in ("regions", "lines")}
    runs = from_rows("runs", [{"status": "ok", "run_id": mixed["runs"]["run_id"][0].as_py()}])
    status, output, errors = regions("--", "./app", tables=mixed | plain | {"runs": runs})
    assert status == 1
    assert has_line(output, r"\(no line info\) .* 100\.0%")
    assert "-lineinfo" in errors


def test_many_launches_are_cut_short_and_recordings_say_what_they_are(capture_tables, capsys):
    one = capture_tables("regions/two_loops")["regions"]
    one = replaced(one, "origin", pa.repeat("recorded", len(one)))
    many = [replaced(one, "launch", pa.repeat(launch, len(one))) for launch in range(20)]
    many[-1] = replaced(many[-1], "kernel", pa.repeat("last\x1b[2J", len(one)))
    every = pa.concat_tables(many)
    views = views_of(capture_tables("regions/two_loops") | {"regions": every})
    print_regions(views.table("regions"), views.table("region_shares"))
    output = capsys.readouterr().out
    assert has_line(output, r"last\\x1b\[2J, launch 19 \(recorded\)")
    assert has_line(output, "14 more of the launches")
