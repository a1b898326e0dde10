"""Commands on stored runs say which figures are sampled or in doubt."""

import csv

import pytest
from places import TESTS
from typer.testing import CliRunner

from benchmarks.advice_pairs import replay
from warpmeter.cli import build_app
from warpmeter.store.results import Results

CAPTURES = ("sampling/training-counted", "sampling/training-sampled", "pytorch/resnet-amp")


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """e001 is counted, e002 is sampled, and e003 shared its card."""
    results = Results(tmp_path_factory.mktemp("results"))
    for name in CAPTURES:
        replay(TESTS / "captures" / f"{name}.zip", results)
    return lambda line: CliRunner().invoke(
        build_app(), [*line.split(), "--results", str(results.root)], catch_exceptions=False
    )


@pytest.mark.parametrize("line", ["advise", "project --to h200 --no-report"])
def test_a_disturbed_run_is_called_so(command, line):
    assert "[disturbed]" in command(f"{line} -e e003").stderr
    assert "[disturbed]" not in command(f"{line} -e e001").stderr


def test_a_kernels_page_says_that_it_is_sampled(command):
    assert "sampled, so" in command("advise -e e002 -k nvjet").stdout
    assert "sampled, so" not in command("advise -e e001 -k nvjet").stdout


def test_sampled_rates_are_not_held_against_counted_ones(command):
    assert "The second side's counters are sampled" in command("compare e001 e002").stdout
    rows = csv.DictReader(command("compare e001 e002 --format csv").stdout.splitlines())
    cycles = [row for row in rows if row["metric"] == "sm__cycles_elapsed.avg"]
    assert {(row["verdict"], row["sampled_before"], row["sampled_after"]) for row in cycles} == {
        ("unclear", "false", "true")
    }


def test_rows_have_the_column_that_they_are_to_be_grouped_by(command):
    assert command("summary -e e002 --by line --format csv").stdout.split()[0].endswith("_line")
