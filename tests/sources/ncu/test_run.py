import pytest

from warpmeter.store.results import Results
from warpmeter.support.errors import InputError
from warpmeter.workflows.importing import import_files

TIME = "gpu__time_duration.sum"


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results")


@pytest.fixture
def export(tmp_path, details):
    def write(name, ns):
        path = tmp_path / name
        path.write_text(details((TIME, "ns", ns)))
        return path

    return write


def test_each_file_is_a_run_of_one_experiment(results, export):
    experiment = import_files([export("before.csv", 900), export("after.csv", 700)], results)
    launches = results.read("launches", experiment.run_ids).to_pylist()
    assert (experiment.number, experiment.name) == ("e001", "before")
    assert [(row["duration_ns"], row["origin"]) for row in launches] == [
        (900, "imported"),
        (700, "imported"),
    ]


def test_importing_again_makes_the_newest_experiment_without_a_second_run(results, export):
    first, other = export("a.csv", 900), export("b.csv", 700)
    numbered = [import_files([path], results) for path in (first, other, first)]
    assert results.experiment().number == "e003"
    assert results.experiment().run_ids == numbered[0].run_ids
    assert len(results.read("runs")) == 2


def test_one_bad_file_stores_nothing(results, export, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        import_files([export("a.csv", 900), tmp_path / "absent.csv"], results)
    assert not results.root.exists()


def test_an_unknown_device_is_refused_with_a_suggestion(results, export):
    with pytest.raises(InputError, match="a100-sxm-40gb"):
        import_files([export("a.csv", 900)], results, source="a100-sxm")
