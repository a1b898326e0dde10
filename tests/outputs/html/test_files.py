import csv
import re

import pytest
from made_tables import US, run, store
from planted_secrets import holders
from typer.testing import CliRunner

from warpmeter.analyses.views import Views
from warpmeter.cli import build_app
from warpmeter.outputs.html import files, write_report
from warpmeter.outputs.trace.file import write_trace
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path)


def rows(page, name):
    with page.with_name(f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_the_page_into_the_experiments_folder(results):
    store(results, run(("k", US), origin="recorded"))
    arguments = ["report", "--no-mlflow", "--results", str(results.root)]
    page = results.root / "experiments" / "e001" / "report" / "report.html"
    assert CliRunner().invoke(build_app(), arguments).stdout == f"{page}\n"
    assert "Recorded results were collected earlier" in page.read_text(encoding="utf-8")
    assert rows(page, "kernels")[0]["origin"] == "recorded"


def test_kernels_csv_says_who_launched_each(results):
    whose = {"operator": "aten::mm", "module": "Net.fc", "python_file": "a.py", "python_line": 3}
    page = write_report(results, store(results, run(("k", US), launch_columns=whose)))
    (row,) = rows(page, "kernels")
    assert (row["operators"], row["modules"], row["lines"]) == ("aten::mm", "Net.fc", "a.py:3")


def test_a_name_is_no_formula_in_a_spreadsheet(results):
    page = write_report(results, store(results, run(('=cmd|"x",\nµ', US))))
    assert rows(page, "kernels")[0]["kernel"] == '\'=cmd|"x",\nµ'


def test_repeats_are_shown_by_their_median_run(results):
    page = write_report(results, store(results, *(run(("k", t)) for t in (900, 100, 200))))
    assert [row["total_ns"] for row in rows(page, "kernels")] == ["200"]


def test_transfers_are_added_by_direction(results):
    tables = run(("k", US))
    copies = [
        ("host_to_device", 3000, 100),
        ("host_to_device", 1000, 100),
        ("device_to_host", 8, None),
    ]
    tables["transfers"] = from_rows(
        "transfers",
        [dict(zip(("direction", "bytes", "duration_ns"), c, strict=True)) for c in copies],
    )
    found = rows(write_report(results, store(results, tables)), "transfers")
    assert {r["direction"]: (r["copies"], r["bytes"], r["bytes_per_s"]) for r in found} == {
        "host_to_device": ("2", "4000", "20000000000"),
        "device_to_host": ("1", "8", ""),
    }


def test_only_the_timeline_grows_with_the_launches(results):
    few, many = (
        write_report(results, store(results, run(*[("a", US), ("b", US)] * n), name=str(n)))
        for n in (50, 50_000)
    )
    rest = [len(re.sub('id="timeline-data">.*', "", page.read_text())) for page in (few, many)]
    assert rest[1] < 1.01 * rest[0]
    assert rows(many, "kernels")[0]["launches"] == "50000"


def test_a_table_that_the_page_has_no_room_for_is_named_and_not_linked(results, monkeypatch):
    monkeypatch.setattr(files, "HELD_BYTES", 1500)
    page = write_report(results, store(results, run(*[(f"k{n}", n * US) for n in range(300)])))
    text = page.read_text(encoding="utf-8")
    assert re.findall(r'<button class="file" data-file="(\w+)"', text) == ["runs", "runs"]
    assert "kernels.csv (in the report's folder)" in text


def test_a_command_line_reaches_no_file(results):
    page = write_report(results, store(results, run(("k", US), command=["app", "--key=hunter2"])))
    assert not [path for path in page.parent.iterdir() if b"hunter2" in path.read_bytes()]


def test_no_home_folder_reaches_a_report_or_a_trace(results, tmp_path):
    file = f"/home/annabel/{'deep/' * 9}train.py"
    whose = {"python_file": file, "python_line": 7, "nvtx": f"load {file}"}
    for _ in range(2):
        tables = run(("k", US), ("k", US, US), launch_columns=whose, params={"data": file})
        line = {"launch": 0, "kernel": "k", "file": file, "line": 7, "inst_executed": 5}
        experiment = store(results, tables | {"lines": from_rows("lines", [line])})
    page = write_report(results, experiment, tmp_path / "out")
    write_trace(Views(results, experiment), page.with_name("trace.json"), experiment.run_ids)
    assert holders(page.parent, "nabel") == {}
    assert holders(page.parent, "~/deep/").keys() > {"report.html", "lines.csv", "trace.json"}


def test_an_experiment_without_data_still_has_a_report(results):
    page = write_report(results, store(results, run(status="failed"), run(status="skipped")))
    assert "No launches were measured" in page.read_text(encoding="utf-8")


def test_a_damaged_file_is_named_and_hides_nothing_else(results):
    experiment = store(results, run(("lost", US), program="a"), run(("kept", US), program="b"))
    (results.tables_folder(experiment.keys[0]) / "launches.parquet").write_bytes(b"PAR1")
    page = write_report(results, experiment)
    assert f"{experiment.keys[0]}/launches.parquet" in page.read_text(encoding="utf-8")
    assert [row["kernel"] for row in rows(page, "kernels")] == ["kept"]
