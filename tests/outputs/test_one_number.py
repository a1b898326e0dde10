"""The terminal, the page, MLflow and SQL show the same figures."""

import csv
import json
import re
import shutil

import pytest
from bs4 import BeautifulSoup
from made_tables import US, run, store
from mlflow import MlflowClient
from places import TESTS
from typer.testing import CliRunner

import warpmeter
from warpmeter.analyses.views import Views
from warpmeter.cli import build_app
from warpmeter.outputs.html import write_report
from warpmeter.outputs.mlflow.mirror import sync
from warpmeter.outputs.mlflow.tracking import tracking_for
from warpmeter.outputs.terminal.projection import print_projection
from warpmeter.store.results import Results
from warpmeter.workflows.projecting.project import project

BYTES = "dram__bytes_read.sum"
NS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
TIME = r"([\d.,]+ [num]?s)"
LINE = re.compile(
    rf"^ *\d+  (.+?) +([\d,]+) +{TIME} +([\d.]+)% +{TIME}(?: +([a-z0-9/]+) +(?:\w+ )?\d+%)?", re.M
)


def demo(results, request):
    shutil.copytree(request.getfixturevalue("stored_demo"), results.root, dirs_exist_ok=True)
    return results.experiment()


def sweep(results, _):
    """One repeat of each cell is disturbed, and one is far off."""
    runs = [
        run(
            *[("gemm", tile * time * US), ("gemm", time * US), ("fill", 7 * US + repeat)],
            counters={
                BYTES: [3e6 * tile * time, 1e6 * repeat, 5],
                "dram__bytes_write.sum": [0] * 3,
            },
            params={"TILE": tile},
            repeat=repeat,
            disturbed=repeat == 0,
            gpu="NVIDIA H100 80GB HBM3",
        )
        for tile in (8, 16)
        for repeat, time in enumerate([900, 10, 11, 12, 40])
    ]
    return store(results, *runs)


def imported(results, _):
    warpmeter.import_files(TESTS / "sources/ncu/exports/raw.csv", results=results.root)
    return results.experiment()


def llm(results, request):
    shutil.unpack_archive(request.getfixturevalue("shared") / "released/llm.zip", results.root)
    return results.experiment("picked")


def command(results, *words):
    arguments = [*words, "--results", str(results.root)]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout


def nanoseconds(text):
    number, unit = text.replace(",", "").split()
    return pytest.approx(float(number) * NS[unit], rel=6e-4)


def from_terminal(results, experiment, labels):
    text, found = command(results, "summary", "-e", experiment.number), {}
    for label, part in _sections(text, labels):
        for kernel, launches, total, share, mean, bound in LINE.findall(part):
            found[label, kernel] = {
                "launches": int(launches.replace(",", "")),
                "total_ns": nanoseconds(total),
                "mean_ns": nanoseconds(mean),
                "share": pytest.approx(float(share) / 100, abs=6e-4),
            } | ({"bound": bound} if bound else {})
    return found


def _sections(text, labels):
    if len(labels) == 1:
        return [(labels[0], text)]
    parts = re.split(f"^({'|'.join(map(re.escape, labels))})$", text, flags=re.M)
    return zip(parts[1::2], parts[2::2], strict=True)


def from_page(results, experiment, labels):
    page = BeautifulSoup(write_report(results, experiment).read_text(), "html.parser")
    table, found = page.select_one("#table-kernels table"), {}
    headings = [one.text.strip() for one in table.thead.find_all("th")]
    for row in table.select("tr[data-row]"):
        cells = (one.text.strip() for one in row.find_all("td", recursive=False))
        shown = dict(zip(headings, cells, strict=True))
        name = row.select_one("td.name")["data-value"]
        if not name.startswith("range "):
            share = shown.get("Share") or shown["Share of cell"]
            found[shown.get("Cell", labels[0]), name] = {
                "launches": int(shown["Launches"].replace(",", "")),
                "total_ns": nanoseconds(shown["Time"]),
                "mean_ns": nanoseconds(shown["Mean"]),
                "share": pytest.approx(float(share[:-1]) / 100, abs=6e-4),
            } | ({"bound": shown["Bound"]} if shown.get("Bound", "").isalnum() else {})
    return found


def logged_cells(results, experiment):
    """MLflow's runs, each with its cell's label."""
    (synced,) = sync(results, [experiment])
    runs = MlflowClient(tracking_for(results).uri).search_runs([synced.mlflow_experiment_id])
    cells = Views(results, experiment).rows("cells")
    labels = {", ".join(cell["run_ids"]): cell["label"] for cell in cells}
    return [(labels[ids], one) for one in runs if (ids := one.data.tags.get("run_ids"))]


def from_mlflow(results, experiment, labels):
    runs, found = logged_cells(results, experiment), {}
    for label, one in runs:
        tags = one.data.tags
        for key in (tag.removeprefix("kernel/") for tag in tags if tag.startswith("kernel/")):
            names = {"mean_ns": "duration_ns", "bytes": BYTES}
            figures = ("launches", "total_ns", "mean_ns", "share", "share_of_peak", "bytes")
            found[label, tags[f"kernel/{key}"]] = {
                figure: one.data.metrics.get(f"{key}/{names.get(figure, figure)}")
                for figure in figures
            } | {"bound": tags.get(f"bound/{key}")}
    return found


@pytest.mark.parametrize("make", [demo, sweep, imported, llm])
def test_every_output_shows_the_figures_of_sql(tmp_path, request, monkeypatch, make):
    monkeypatch.setenv("COLUMNS", "5000")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    results = Results(tmp_path)
    experiment = make(results, request)
    query = f"""
        select label, kernels.*, per_launch as bytes
        from kernels join cells using (experiment, cell_id)
        left join (from kernel_metrics where metric = '{BYTES}' and complete)
            using (experiment, cell_id, kernel)"""
    rows = json.loads(command(results, "sql", query, "-e", experiment.number, "--format", "json"))
    sql = {(row["label"], row["kernel"]): row for row in rows}
    labels = list(dict.fromkeys(label for label, _ in sql))

    for read in (from_terminal, from_page, from_mlflow):
        shown = read(results, experiment, labels)
        assert len(shown) == (20 if (make, read) == (llm, from_terminal) else len(sql)), read
        for key, figures in shown.items():
            assert figures == {name: sql[key][name] for name in figures}, (read, key)


def first_release(results, _):
    shutil.unpack_archive(TESTS / "store/format-1.zip", results.root)
    return results.experiment("tiles")


def projected_in_terminal(results, experiment, capsys):
    """By label and kernel, and None for the cell as a whole."""
    print_projection(Views(results, experiment))
    text, found = capsys.readouterr().out, {}
    times = rf" +{TIME} +{TIME} +\S+% \S+% +([\d.]+)x"
    blocks = re.split(r"^(.+): \w+ on \S+, projected to h200.*$", text, flags=re.M)
    for label, block in zip(blocks[1::2], blocks[2::2], strict=True):
        whole = re.search(rf"^  kernels .* launch(?:es)?{times}", block, re.M)
        found[label, None] = _projected(*whole.groups())
        if "The target is the source" not in block:
            found[label, None]["validated"] = "was validated" in block and "covers" not in block
        for name, *shown, before, after in re.findall(
            rf"^  (.+?){times} +(\w+)(?: -> (\w+))?", block.split("\n\n")[1], re.M
        ):
            bounds = {"source_bound": before, "bound": after or before}
            found[label, name] = _projected(*shown) | {
                side: None if bound == "unknown" else bound for side, bound in bounds.items()
            }
    return found


def _projected(measured, projected, speedup):
    return {
        "measured_ns": nanoseconds(measured),
        "projected_ns": nanoseconds(projected),
        "speedup": pytest.approx(float(speedup), rel=6e-3),
    }


def projected_on_page(results, experiment, labels):
    page, found = BeautifulSoup(write_report(results, experiment).read_text(), "html.parser"), {}
    table = page.select_one("#table-speedups table")
    headings = [one.text.strip() for one in table.thead.find_all("th")]
    for row in table.tbody.find_all("tr"):
        shown = dict(zip(headings, (one.text.strip() for one in row.find_all("td")), strict=True))
        found[shown.get("Cell", labels[0]), None] = {
            **_projected(shown["Kernel time"], shown["Projected"], shown["Speed-up"][:-1]),
            "low_ns": nanoseconds(shown["At least"]),
            "high_ns": nanoseconds(shown["At most"]),
            "validated": shown["Of them validated"] == shown["Launches"],
        }
    with (experiment.folder / "report/projections.csv").open() as file:
        for row in csv.DictReader(file):
            found[row["cell"], row["kernel"]] = {
                "projected_ns": float(row["projected_ns"]),
                "bound": row["bound"] or None,
                "validated": row["validated"] == "true",
            }
    return found


def projected_in_mlflow(results, experiment):
    runs, found = logged_cells(results, experiment), {}
    for label, one in (cell for cell in runs if "projected/h200/time_ns" in cell[1].data.metrics):
        numbers = one.data.metrics
        found[label, None] = {"projected_ns": numbers["projected/h200/time_ns"]} | {
            name: numbers[f"projected/h200/{name}"]
            for name in ("low_ns", "high_ns", "speedup", "validated")
        }
        for tag, kernel in one.data.tags.items():
            key = tag.removeprefix("kernel/")
            # A kernel that ran only outside the stretch has no projected row.
            if tag.startswith("kernel/") and numbers[f"{key}/launches"]:
                found[label, kernel] = {
                    "mean_ns": numbers[f"{key}/projected/h200/duration_ns"],
                    "source_bound": one.data.tags.get(f"bound/{key}"),
                }
    return found


@pytest.mark.parametrize("make", [sweep, imported, llm, first_release])
def test_every_output_shows_the_projections_of_sql(tmp_path, request, monkeypatch, capsys, make):
    monkeypatch.setenv("COLUMNS", "5000")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    results = Results(tmp_path)
    experiment = make(results, request)
    if make is not first_release:
        project(results, experiment, ["h200"])
    query = """
        select label, projected.*, coalesce(total_ns, cells.median_ns) as total_ns
        from (from kernel_projections union all by name from cell_projections) projected
        join cells using (experiment, cell_id) left join kernels using (experiment, cell_id, kernel)
        """
    rows = json.loads(command(results, "sql", query, "-e", experiment.number, "--format", "json"))
    sql = {(row["label"], row["kernel"]): row for row in rows}
    assert [row["measured_ns"] for row in rows] == pytest.approx([row["total_ns"] for row in rows])

    outputs = {
        "terminal": projected_in_terminal(results, experiment, capsys),
        "page": projected_on_page(results, experiment, [rows[0]["label"]]),
        "mlflow": projected_in_mlflow(results, experiment),
    }
    for output, shown in outputs.items():
        assert len(shown) == (16 if (make, output) == (llm, "terminal") else len(sql)), output
        for key, figures in shown.items():
            assert figures == {name: sql[key][name] for name in figures}, (output, key)


def test_a_sweeps_figure_is_the_median_of_its_sound_repeats(tmp_path):
    sweep(Results(tmp_path), None)
    query = "select total_ns from kernels where kernel = 'gemm' order by 1"
    assert warpmeter.open(tmp_path).sql(query).fetchall() == [(9 * 11.5 * US,), (17 * 11.5 * US,)]


def test_picking_launches_for_counters_changes_no_time_or_rank(tmp_path, request):
    results = Results(tmp_path)
    llm(results, request)
    query = (
        "select list(kernel order by total_ns desc)[:5], sum(launches + launches_outside), "
        "sum(counted) from kernels"
    )
    whole, picked = (
        warpmeter.open(tmp_path).experiment(name).sql(query).fetchall()[0]
        for name in ("whole", "picked")
    )
    assert whole[:2] == picked[:2]
    assert picked[1:] == (22_857, 205)
    rows = json.loads(command(results, "compare", "whole", "picked", "--format", "json"))
    (total,) = (row for row in rows if row["metric"] == "total")
    assert abs(total["change_pct"]) < 1
    assert not [row for row in rows if row["verdict"] == "slower"]
