"""experiments/make and experiments/cmake on an H100, built by nvcc 13.0 and 13.2 for one cuBLAS."""

import statistics

import pytest
from places import TESTS
from stored_tables import add_captures

import warpmeter
from warpmeter.collect.capture import read_capture
from warpmeter.sources.capture.run import tabulate
from warpmeter.store.results import Results

CAPTURES = TESTS / "captures/projects"
# From the sources: 20 steps with three axpy and two dot products each, and 8 layers.
LAUNCHES = {
    "make": {"stencil": 20, "axpy": 60, "scal": 20, "dot": 40, "reduce": 40},
    "cmake": {"activation": 8, "cutlass": 8},
}


def times_of_a_typical_run(project, cuda, kernel, steady):
    """The kernel's mean in the steady steps, and the time of all launches of all kernels."""
    means, totals = [], []
    for path in CAPTURES.glob(f"{project}-{cuda}-*.zip"):
        launches = tabulate(read_capture(path))["launches"].to_pylist()
        own = [
            row["duration_ns"]
            for row in launches
            for run_id, start, end in steady
            if (row["run_id"], row["kernel"]) == (run_id, kernel) and start <= row["start_ns"] < end
        ]
        means.append(statistics.mean(own))
        totals.append(sum(row["duration_ns"] for row in launches))
    return statistics.median(means), statistics.median(totals)


@pytest.mark.parametrize("project", LAUNCHES)
def test_cuda_changes_compares_a_project_s_own_kernels_and_cublas_s(tmp_path, project):
    add_captures(Results(tmp_path), project, CAPTURES.glob(f"{project}-*.zip"))

    def rows(query):
        return warpmeter.open(tmp_path).sql(query).fetchall()

    assert set(rows("select nvcc, status, check_passed from runs")) == {
        (nvcc, "ok", True) for nvcc in ("13.0.88", "13.2.86")
    }
    launches = rows(
        "select distinct regexp_extract(kernel, '[a-z]+'), launches + launches_outside from kernels"
    )
    assert sorted(launches) == sorted(LAUNCHES[project].items())
    # One run of make has 18 steady steps and the others 16, which must sway neither change.
    steady = rows("select run_id, start_ns, start_ns + duration_ns from steps where steady")
    changes = rows(
        "select kernel, cuda_before, cuda, runs, duration_change_pct, total_change_pct "
        "from cuda_changes"
    )
    assert [row[1:4] for row in changes] == [("13.0", "13.2", 3)] * len(launches)
    for kernel, *versions, _, change, total_change in changes:
        times = (times_of_a_typical_run(project, cuda, kernel, steady) for cuda in versions)
        expected = [100 * (after / before - 1) for before, after in zip(*times, strict=True)]
        assert [change, total_change] == pytest.approx(expected)
