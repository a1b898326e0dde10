import pytest

from warpmeter.sources.ncu import files
from warpmeter.sources.ncu.export import Entry, Reading

TIME, RATE = "gpu__time_duration.sum", "lts__t_sector_hit_rate.pct"


def test_one_failed_launch_fails_the_run_and_keeps_the_others(imported, details):
    run = imported(details((0, TIME, "ns", "900"), (1, TIME, "ns", "nan")))
    assert (run.run["status"], run.run["reason"]) == ("failed", "import-launch-failed")
    assert [(row["duration_ns"], row["reason"]) for row in run.launches] == [
        (900, None),
        (None, "the launch failed"),
    ]


@pytest.mark.parametrize(
    "lost", [TIME, "dram__bytes.sum.per_second", "sm__throughput.avg.pct_of_peak_sustained_elapsed"]
)
@pytest.mark.parametrize(
    "kept",
    ["profiler__replayer_bytes_mem_backed_up.sum", "launch__grid_size", "derived__pct_branch.avg"],
)
def test_figures_that_no_launch_counts_do_not_hide_its_failure(imported, details, lost, kept):
    run = imported(details((lost, "", "nan"), (kept, "", "4000")))
    assert (run.run["status"], run.launches[0]["reason"]) == ("failed", "the launch failed")


def test_a_launch_that_lost_most_passes_makes_the_run_partial(imported, details):
    lost = [(f"{unit}_bytes.sum", "byte", "nan") for unit in ("dram_", "lts__t")]
    run = imported(details((TIME, "ns", "900"), *lost))
    assert (run.run["status"], run.run["reason"]) == ("partial", "import-counts-missing")
    assert run.launches[0]["duration_ns"] == 900


def test_the_failed_launch_of_the_shared_case_is_the_third(imported, shared):
    run = imported(shared / "cases" / "nan-launch.csv")
    assert run.run["status"] == "failed"
    assert [row["reason"] for row in run.launches] == [None, None, "the launch failed"]


@pytest.mark.parametrize(
    ("text", "lost"), [("5.06665E+11", True), ("1.8446744073709552e+19", False)]
)
def test_an_exponent_loses_digits_only_if_a_float_has_more(imported, details, text, lost):
    run = imported(details(("smsp__inst_executed.sum", "inst", text)))
    assert ("import-digits-lost" in run.findings) == lost


def test_a_reports_own_numbers_are_exact_however_python_writes_them(imported, monkeypatch):
    readings = [Reading(TIME, "usecond", "1.5", None), Reading("a__b.sum", "", "1e+16", None)]
    monkeypatch.setattr(files, "read_report", lambda _: [Entry({"kernel": "k"}, readings)])
    run = imported(files.REPORT_MAGIC)
    assert (run.findings, run.values[0, "a__b.sum"]) == ({}, 1e16)


def test_a_ratio_of_nothing_to_nothing_is_no_failure(imported, details):
    assert imported(details((0, RATE, "%", "80"), (1, RATE, "%", "nan"))).run["status"] == "ok"


def test_an_error_line_makes_the_run_partial(imported, details):
    error = "==ERROR== The application returned an error code (11).\n"
    run = imported(error + details((TIME, "ns", "900")))
    assert run.run["status"] == "partial"
    assert "error code (11)" in run.findings["import-errors"]


def test_a_table_without_any_value_is_an_empty_run(imported, details):
    run = imported(details((TIME, "", "n/a")))
    assert (run.run["status"], list(run.findings)) == ("empty", ["import-no-values"])


def test_a_duration_is_derived_from_cycles_and_says_so(imported, details):
    cycles = "sm__cycles_elapsed.avg"
    run = imported(details((cycles, "cycle", "3000"), (f"{cycles}.per_second", "Ghz", "1.50")))
    assert run.launches[0]["duration_ns"] == 2000
    assert "import-duration-derived" in run.findings


def test_the_zeros_of_a_failed_launch_are_no_values(imported, details):
    run = imported(details((TIME, "ns", "nan"), ("Registers Per Thread", "register/thread", "0")))
    assert set(run.values.values()) == {None}
    assert run.launches[0]["registers"] is None


def test_a_range_has_no_grid_and_has_not_failed(imported, details):
    run = imported(details((TIME, "ns", "900"), kernel="range").replace("(64, 2, 1)", "(0, 0, 0)"))
    assert (run.run["status"], run.launches[0]["grid"]) == ("ok", None)
