import gc
import subprocess
import sys

import pytest
from made_tables import US, run, store

import warpmeter
from warpmeter.collect.capture import read_capture, write_capture
from warpmeter.hardware.gpus import Card, gpu_type
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows
from warpmeter.support import shipped
from warpmeter.workflows import oneshot

RECORDING = shipped.RECORDINGS / "vector_add-13.0.85-range-auto-push_pop.zip"


@pytest.fixture
def folder(tmp_path):
    results = Results(tmp_path / "results")
    store(results, run(("add", 10 * US), run_id="a"), name="first")
    results.write_run("b", run(("it's", 20 * US), run_id="b"))
    results.add_experiment("second", ["b"], from_rows("findings", [{"code": "matrix"}]))
    return results.root


@pytest.fixture
def collections(monkeypatch):
    """A real capture stands in for the GPU. This lists what was asked of it."""
    asked = []

    def collect(request, invocation, destination, peers, reader):
        asked.append((request, invocation))
        capture = read_capture(RECORDING)
        manifest = capture.manifest.model_copy(update={"run_id": destination.stem})
        write_capture(destination, manifest, capture.files(), meanwhile=reader)

    card = Card(0, "GPU-0", "NVIDIA H100", "580.0", gpu_type("h100"))
    monkeypatch.setattr(oneshot, "usable_cards", lambda *_: (card,))
    monkeypatch.setattr(oneshot, "check_metrics", lambda *_: None)
    monkeypatch.setattr(oneshot, "collect", collect)
    return asked


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, warpmeter; print([m for m in sys.modules if 'arrow' in m or 'api' in m])"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("view", "column", "everywhere", "in_first"),
    [
        ("launches", "kernel", ["add", "it's"], ["add"]),
        ("experiments", "name", ["first", "second"], ["first"]),
        ("findings", "code", ["matrix"], []),
        ("slowest_kernels", "kernel", ["it's", "add"], ["add"]),
    ],
)
def test_tables_and_sql_agree_on_what_an_experiment_holds(
    folder, view, column, everywhere, in_first
):
    results = warpmeter.open(folder)

    for chosen, expected in [(results, everywhere), (results.experiment("first"), in_first)]:
        assert chosen.table(view)[column].to_pylist() == expected
        assert chosen.sql(f"select {column} from {view}").fetchall() == [(v,) for v in expected]


def test_a_relation_outlives_what_made_it_and_takes_parameters(folder):
    relation = warpmeter.open(folder).sql("from launches where kernel = ?", "it's")
    gc.collect()

    assert relation.select("duration_ns").fetchall() == [(20_000,)]


def test_results_follow_a_merge_and_survive_a_change_of_directory(folder, tmp_path, monkeypatch):
    store(Results(tmp_path / "other"), run(("sub", 1)), name="third")
    monkeypatch.chdir(tmp_path)
    results = warpmeter.open()
    monkeypatch.chdir(folder)

    results.merge(tmp_path / "other")

    assert [experiment.name for experiment in results.experiments] == ["first", "second", "third"]
    assert results.sql("select count(*) from runs").fetchall() == [(3,)]


def test_a_misspelled_view_gets_a_suggestion(folder):
    with pytest.raises(warpmeter.InputError, match="Did you mean 'launches'"):
        warpmeter.open(folder).table("lanches")


def test_profile_passes_its_arguments_on_and_returns_its_experiment(collections, folder):
    result = warpmeter.profile("true 'a b'", metrics="a.sum, b.sum", count=2, results=folder)

    ((request, invocation),) = collections
    assert invocation.argv == ("true", "a b")
    assert (request.metrics, request.selection.count) == (("a.sum", "b.sum"), 2)
    assert [experiment.number for experiment in result.experiments] == ["e003"]
    assert result.table("runs")["program"].to_pylist() == ["vector_add"]


def test_a_projection_onto_the_source_is_the_measured_time(collections, tmp_path):
    result = warpmeter.project(["true"], to="h200", accuracy="low", results=tmp_path)

    rows = result.sql("select measured_ns, projected_ns from projections").fetchall()
    assert rows and all(projected == pytest.approx(measured) for measured, projected in rows)


@pytest.mark.parametrize(
    "call",
    [
        lambda: warpmeter.project("true", to="h2000"),
        lambda: warpmeter.project("true", to="h200", overrides=["dram_bandwith=2x"]),
        lambda: warpmeter.profile("true", replay="kernal"),
        lambda: warpmeter.profile("true", count="many"),
        lambda: warpmeter.profile("true 'unclosed"),
    ],
)
def test_bad_input_is_refused_before_any_gpu_time(collections, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(warpmeter.InputError):
        call()
    assert not collections


def test_a_tilde_that_names_no_user_is_part_of_the_path():
    with pytest.raises(warpmeter.InputError, match=r"no results in .*/~no-such-user"):
        warpmeter.open("~no-such-user")
