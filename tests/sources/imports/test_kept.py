import json
import shutil

import pytest
from made_traces import SECRET, event, nsys_export, pytorch_trace, training_step
from places import TESTS
from planted_secrets import holders

from warpmeter import WarpmeterError
from warpmeter.sources.imports.kept import kept_facts, kept_keys
from warpmeter.sources.ncu.run import run_id_of
from warpmeter.store.results import Results
from warpmeter.workflows.importing import import_files

DETAILS = TESTS / "sources" / "ncu" / "exports" / "details.csv"


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results")


def remade(results, view):
    (key,) = kept_keys(results)
    pieces = kept_facts(results, key)
    return [row for name, table in pieces if name == view for row in table.to_pylist()]


def test_no_file_of_the_results_holds_the_environment(results, tmp_path):
    events = [*training_step(), event("cpu_op", "aten::empty", 2, 1, env=SECRET)]
    trace = pytorch_trace(tmp_path / "t.json", events, environment={"TOKEN": SECRET})
    import_files([trace, nsys_export(tmp_path / "report.sqlite")], results)
    assert holders(results.root, "scale<4>")
    assert not holders(results.root, SECRET)


def test_only_the_profilers_part_of_a_log_is_kept(results, tmp_path):
    printed = "loading Ann's diary\nHF_TOKEN=x7Kq2Lm8Zp41\n==ERROR== x7Kq2Lm8Zp41 was refused\n"
    (tmp_path / "job.log").write_text(printed + DETAILS.read_text())
    import_files([tmp_path / "job.log"], results)
    assert not holders(results.root, "diary", "x7Kq2Lm8Zp41")
    assert "==ERROR== *** was refused" in remade(results, "findings")[0]["evidence"]


def test_a_trace_is_remade_without_its_file(results, tmp_path):
    import_files([path := pytorch_trace(tmp_path / "t.json")], results)
    path.unlink()
    assert [row["duration_ns"] for row in remade(results, "launches")] == [100_250, 200_000, 10_000]
    assert remade(results, "runs") == results.read("runs").to_pylist()


def test_a_profile_is_remade_with_its_options(results):
    import_files([DETAILS], results, source="h200")
    assert remade(results, "runs") == results.read("runs").to_pylist()


@pytest.mark.parametrize("release", [1, 2])
def test_the_copy_that_an_earlier_release_kept_is_read_with_its_options(results, release):
    key = run_id_of(DETAILS.read_bytes(), "0.1.0")("h200", None, 0)
    (folder := results.root / "imports" / key).mkdir(parents=True)
    shutil.copy(DETAILS, folder)
    if release == 2:
        options = {"name": DETAILS.name, "source": "h200", "decimal": None, "position": 0}
        (folder / ".import.json").write_text(json.dumps(options))
    assert [(row["gpu_type"], row["launches"]) for row in remade(results, "runs")] == [("h200", 3)]


def test_damage_to_what_is_kept_is_named(results, tmp_path):
    import_files([pytorch_trace(tmp_path / "t.json")], results)
    (kept,) = results.root.glob("imports/*/facts.zip")
    kept.write_bytes(kept.read_bytes()[:-40])
    with pytest.raises(WarpmeterError, match=r"facts\.zip is damaged"):
        remade(results, "runs")
