import json

import pytest
from made_tables import US, run, store
from typer.testing import CliRunner

from benchmarks.advice_pairs import KEPT, program_savings, read_pairs, replay
from warpmeter.cli import build_app
from warpmeter.store.results import Results


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    results = Results(tmp_path_factory.mktemp("results"))
    for name in ("faulty", "fixed"):
        replay(KEPT / f"{name}.zip", results)
    for nvtx in ("layout-conversions", "fixed layout-conversions"):
        replay(KEPT / "programs.zip", results, nvtx)
    store(results, run(("table_walk<16>", 53 * US), program="faulty"), name="timed")

    def invoke(*arguments):
        command = ["compare", *arguments, "--results", str(results.root)]
        return CliRunner().invoke(build_app(), command, catch_exceptions=False).stdout

    return invoke


def outcomes(compare, before, after):
    rows = json.loads(compare(before, after, "--advice", "--format", "json"))
    return {(row["kernel"], row["code"]): row for row in rows}


def test_a_fix_resolves_its_advice_and_the_saving_that_came_stands_beside_it(compare):
    found = outcomes(compare, "faulty", "fixed")
    measured = {pair.kernel: pair.saving for pair in read_pairs(KEPT)}
    row = found["unpadded_transpose", "bank-conflicts"]
    assert list(row) == ["cell", "kernel", "code", "status", "predicted", "low", "high", "saved"]
    assert row["status"] == "resolved"
    assert row["saved"] == pytest.approx(measured["unpadded_transpose"], abs=0.03)
    assert found["branch_between_gathers", "uncoalesced-access"]["status"] == "remains"
    new = found["struct_field<2>", "narrow-access"]
    assert (new["status"], new["saved"]) == ("new", None)


def test_without_counters_advice_is_not_called_resolved_or_new(compare):
    found = outcomes(compare, "faulty", "timed")
    row = found["table_walk<16>", "bank-conflicts"]
    assert (row["status"], row["saved"]) == ("not-checked", pytest.approx(0.9, abs=0.01))
    assert found["table_walk<2>", "bank-conflicts"]["status"] == "kernel-gone"
    assert ("table_walk<16>", "bank-conflicts") not in outcomes(compare, "timed", "faulty")


def test_advice_about_the_program_is_held_against_its_time_in_scope(compare):
    (row,) = outcomes(compare, "layout-conversions", "fixed-layout-conversions").values()
    assert (row["kernel"], row["status"]) == (None, "resolved")
    assert row["saved"] == pytest.approx(program_savings(KEPT)["layout-conversions"], abs=0.03)


def test_advice_that_went_without_a_gain_is_not_resolved(tmp_path):
    results = Results(tmp_path)
    for name, kernel, us in [("a", "nchwToNhwcKernel", 100), ("b", "other", 196)]:
        store(results, run(*[(kernel, us * US)] * 20), name=name)
    command = f"compare a b --advice --format json --results {tmp_path}"
    (row,) = json.loads(CliRunner().invoke(build_app(), command, catch_exceptions=False).stdout)
    assert (row["status"], row["saved"]) == ("no-gain", pytest.approx(-0.96))


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_people_see_it_without_asking(compare, format):
    printed = compare("layout-conversions", "fixed-layout-conversions", "--format", format)
    line = next(line for line in printed.splitlines() if "resolved" in line)
    assert "layout-conversions" in line
    assert "the whole program" in line
