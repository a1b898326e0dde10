"""Every analysis gives a kernel the same bound and share, on all the kept counters."""

import tarfile
from collections import Counter, defaultdict

import pytest
from places import TESTS

from benchmarks.advice_pairs import KEPT, PEER_FILES, replay
from warpmeter.analyses.resources import verdict_text
from warpmeter.analyses.views import Views
from warpmeter.collect.capture import read_capture
from warpmeter.store.results import Results
from warpmeter.support import shipped
from warpmeter.workflows.importing import import_files
from warpmeter.workflows.projecting.project import project

WITH_BOUNDS = {"roofline", "survey", "advice"}
# One of each kind of counters. A projection takes as long again as all the rest.
PROJECTED = ("faulty", "bounds-h100-survey", "stages-sampled")


def gives_bounds(path):
    request = read_capture(path).manifest.request
    return request.sample or not WITH_BOUNDS.isdisjoint(request.metrics)


CAPTURES = [*TESTS.glob("captures/*/*.zip"), *shipped.RECORDINGS.glob("stages-*.zip")]


def assert_one_verdict(views):
    kernels = {row["kernel"]: row for row in views.rows("kernels") if row["bound"]}
    assert kernels
    shares = {(row["kernel"], row["name"]): row["share"] for row in views.rows("kernel_shares")}
    for page in views.rows("kernel_details"):
        if own := kernels.get(page["kernel"]):
            assert page["command"] or page["summary"].startswith(verdict_text(own))
            # A page leaves out what is under 2%.
            shown = shares.get((own["kernel"], own["resource"]), min(own["share_of_peak"], 0.02))
            assert shown == pytest.approx(own["share_of_peak"])

    times = defaultdict(Counter)
    for shape in views.rows("shapes"):
        times[shape["kernel"]][shape["bound"]] += (
            shape["total_ns" if kernels.get(shape["kernel"], shape)["launches"] else "outside_ns"]
            or 0
        )
    for name, own in kernels.items():
        assert times[name][own["bound"]] == max(ns for bound, ns in times[name].items() if bound)
    return {name: own["bound"] for name, own in kernels.items()}


def assert_projected_alike(views):
    project(views.results, views.experiment, ["h100"], source="h100")
    views = Views(views.results, views.experiment)
    kernels = {row["kernel"]: row["bound"] for row in views.rows("kernels")}
    for row in views.rows("kernel_projections"):
        assert row["source_bound"] == row["bound"] == kernels[row["kernel"]]
    launches = views.table("projections").select(["kernel", "source_bound", "bound"]).to_pylist()
    assert all(row["source_bound"] == row["bound"] for row in launches)
    # Of several launches, one can lie on the other side of a threshold than their mean.
    counts = Counter(row["kernel"] for row in launches)
    alone = [row for row in launches if counts[row["kernel"]] == 1]
    assert all(row["source_bound"] == kernels[row["kernel"]] for row in alone)


@pytest.mark.parametrize("path", sorted(filter(gives_bounds, CAPTURES)), ids=lambda path: path.stem)
def test_a_capture_has_one_verdict_for_each_kernel(path, tmp_path):
    views = replay(path, Results(tmp_path))
    bounds = assert_one_verdict(views)
    if path.stem.startswith(PROJECTED):
        assert_projected_alike(views)
    if read_capture(path).manifest.request.sample:
        assert "latency" not in bounds.values()
    if path.stem == "faulty":
        assert (bounds["atomic_sum<0>"], bounds["table_walk<16>"]) == ("l2", "l1")


@pytest.mark.parametrize("page", ["raw", "details"])
def test_so_has_an_export_of_nsight_compute(page, tmp_path):
    with tarfile.open(KEPT / PEER_FILES) as archive:
        archive.extract(f"pairs.{page}.csv", tmp_path, filter="data")
    results, files = Results(tmp_path / "results"), [tmp_path / f"pairs.{page}.csv"]
    views = Views(results, import_files(files, results, source="h100"))
    assert_one_verdict(views)
    assert_projected_alike(views)
