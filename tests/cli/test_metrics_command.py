import json

import pytest
import typer
from typer.testing import CliRunner

from warpmeter.cli.commands import metrics
from warpmeter.support.errors import InputError


def run(*arguments):
    app = typer.Typer()
    app.command()(metrics.metrics)
    common = ["--gpu", "h100", "--cupti", "13.0", "--format", "json"]
    result = CliRunner().invoke(app, [*common, *arguments], catch_exceptions=False)
    return json.loads(result.stdout), result.stderr


def test_every_word_must_match_in_any_case():
    rows, _ = run("DRAM", "written")
    assert "dram__bytes_write" in [row["name"] for row in rows]
    assert "dram__bytes_read" not in [row["name"] for row in rows]


def test_full_lists_sub_metrics_with_their_units():
    rows, _ = run("dram__bytes_read", "--full")
    assert {row["name"]: row["unit"] for row in rows}["dram__bytes_read.sum.per_second"] == "byte/s"


def test_a_full_name_finds_itself():
    assert [row["unit"] for row in run("gpu__time_duration.sum")[0]] == ["ns"]


def test_an_nvprof_name_gets_its_successor():
    rows, message = run("achieved_occupancy")
    assert rows == []
    assert "sm__warps_active.avg.pct_of_peak_sustained_active" in message


def test_sets_are_listed_with_their_passes():
    sets = {row["name"]: (row["metrics"], row["passes"]) for row in run("--sets")[0]}
    assert sets["memory"] == (4, 1)


def test_passes_prices_a_request():
    rows, message = run("--passes", "sm__throughput,sm__sass_data_bytes_mem_shared.sum")
    assert [(row["group"], row["passes"]) for row in rows] == [(1, 1), (2, 8)]
    assert message.startswith("9 passes on GH100")


@pytest.mark.parametrize("arguments", [["--chip", "GA100"], ["--passes"], ["--sets", "--full"]])
def test_options_that_contradict_each_other_are_refused(arguments):
    with pytest.raises(InputError):
        run(*arguments)
