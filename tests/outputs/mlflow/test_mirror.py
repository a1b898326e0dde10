import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
from made_tables import run, store
from mlflow import MlflowClient
from mlflow.entities import Param
from planted_secrets import holders

from warpmeter.outputs.mlflow import publish
from warpmeter.outputs.mlflow.database import Database
from warpmeter.outputs.mlflow.mirror import sync
from warpmeter.outputs.mlflow.tracking import tracking_for
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows

BEST = "app TILE=16 (best)"


def written(results):
    return sum(one.runs_written for one in sync(results, results.experiments()))


def derive(results, **values):
    rows = [{"metric": name, "value": value} for name, value in values.items()]
    table = from_rows("derived", rows, run_id="tile16", launch=0, kernel="gemm<16>")
    results.put_addition("tile16", "derived", {"derived": table})


def test_an_experiment_is_a_parent_with_a_child_for_each_cell(results, state, capfd):
    assert publish(results, results.experiment())

    runs = state(tracking_for(results).uri)
    assert runs.keys() == {"e001 tiles", "app TILE=8", BEST, "app TILE=32"}
    assert runs[BEST]["tags"]["mlflow.parentRunId"] == "e001 tiles"
    assert runs[BEST]["params"]["TILE"] == "16"
    assert runs[BEST]["metrics"]["gemm/duration_ns"] == [100_000]
    assert "tables/tile16/launches.parquet" in runs[BEST]["artifacts"]
    assert {run["status"] for run in runs.values()} == {"FINISHED"}
    assert capfd.readouterr().out == ""


def test_two_commands_at_once_log_each_run_once(results, state):
    with ThreadPoolExecutor(2) as pool:
        counts = pool.map(written, [Results(results.root), Results(results.root)])

    assert sorted(counts) == [0, 4]
    assert len(state(tracking_for(results).uri)) == 4


@pytest.mark.parametrize("step", ["create_run", "end"])
def test_an_interrupted_attempt_is_finished_by_the_next(results, state, monkeypatch, step):
    twin = Results(shutil.copytree(results.root, results.root.with_name("twin")))
    written(twin)
    original, calls = getattr(Database, step), []

    def interrupt(*arguments, **keywords):
        calls.append(original(*arguments, **keywords))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return calls[-1]

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Database, step, interrupt)
        written(results)
    written(results)

    assert state(tracking_for(results).uri) == state(tracking_for(twin).uri)


def test_later_analyses_and_the_report_are_added_and_withdrawn(results, state):
    written(results)
    (results.experiment().folder / "report/report.html").write_text("<p>")
    assert written(results) == 1
    assert state(tracking_for(results).uri)["e001 tiles"]["artifacts"]["report/report.html"] == 3
    derive(results, ipc=1.0, old=2.0)
    assert written(results) == 2
    client = MlflowClient(tracking_for(results).uri)
    (best,) = client.search_runs(["1"], "params.TILE = '16'")
    client.set_tag(best.info.run_id, "note", "mine")
    derive(results, ipc=3.0)
    assert written(results) == 2

    runs = state(tracking_for(results).uri)
    derived = {key: value for key, value in runs[BEST]["metrics"].items() if "derived" in key}
    assert derived == {"gemm/derived/ipc": [3.0], "gemm_16/derived/ipc": [3.0]}
    assert runs[BEST]["tags"]["note"] == "mine"
    assert runs["e001 tiles"]["artifacts"]["report/report.html"] > 3, "the report is outdated"


def test_only_the_newest_experiments_get_a_report_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr("warpmeter.outputs.mlflow.mirror.REPORTS", 1)
    results = Results(tmp_path)
    for name in ("older", "newer"):
        store(results, run(("k", 1)), name=name)

    synced = sync(results, results.experiments())

    client = MlflowClient(tracking_for(results).uri)
    listed = [client.list_artifacts(one.mlflow_run_id, "report") for one in synced]
    assert ["report/report.html" in [file.path for file in own] for own in listed] == [False, True]


def test_an_earlier_releases_parent_becomes_its_lone_cell_and_sheds_what_it_held(tmp_path):
    results = Results(tmp_path / "results")
    store(results, run(("k", 1)))
    (synced,) = sync(results, results.experiments())
    client, parent = MlflowClient(tracking_for(results).uri), synced.mlflow_run_id
    old = {"warpmeter.key": "its own", "mlflow.parentRunId": parent, "reason": "--token hunter2"}
    child = client.create_run(synced.mlflow_experiment_id, tags=old).info.run_id
    for tag, text in {"warpmeter.content": "old", "reason": "hunter2", "note": "mine"}.items():
        client.set_tag(parent, tag, text)
    for run_id in (parent, child):
        client.log_text(run_id, "hunter2", "tables/old/runs.parquet")

    assert written(results) == 1

    (left,) = client.search_runs([synced.mlflow_experiment_id])
    assert (left.info.run_id, left.data.tags["note"]) == (parent, "mine")
    assert "hunter2" not in repr([client.get_run(one).data.tags for one in (parent, child)])
    assert not list(results.root.glob("mlflow-artifacts/**/old"))


def test_a_moved_folder_keeps_its_artifacts_and_a_users_notes(results, state, tmp_path):
    (synced,) = sync(results, results.experiments())
    before = state(tracking_for(results).uri)
    MlflowClient(tracking_for(results).uri).set_tag(synced.mlflow_run_id, "note", "mine")
    moved = Results(results.root.rename(tmp_path / "moved"))

    assert [written(moved), written(moved)] == [4, 0]
    assert state(tracking_for(moved).uri) == before
    assert not results.root.exists()
    assert not list(moved.root.glob(f"mlflow-artifacts/*/{synced.mlflow_run_id}/artifacts/*"))
    earlier = MlflowClient(tracking_for(moved).uri).get_run(synced.mlflow_run_id)
    assert (earlier.data.tags["note"], earlier.info.lifecycle_stage) == ("mine", "active")


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_runs_that_are_left_behind_lose_their_secrets(tmp_path, moves):
    results = Results(tmp_path / "0")
    store(results, *(run(("k", 1), params={"user": f"***000{n}", "n": n}) for n in range(2)))
    (synced,) = sync(results, results.experiments())
    client = MlflowClient(tracking_for(results).uri)
    place = (results.root / "mlflow-artifacts/old").as_uri()
    named = client.create_experiment("HF_TOKEN=hunter22 serve", place)
    tags = {"warpmeter.key": "old", "flags": "-DUSER=hunter22", "note": "mine"}
    old = [
        client.create_run(home, tags=tags, run_name="app user=hunter22").info.run_id
        for home in (synced.mlflow_experiment_id, named)
    ]
    for run_id in old:
        client.log_batch(run_id, params=[Param("user", "hunter22"), Param("n", "7")])
        client.log_text(run_id, "hunter22", "findings.csv")
    if not moves:
        client.delete_run(old[0])
    for move in range(moves):
        results = Results(shutil.copytree(results.root, tmp_path / str(move + 1)))
        written(results)
    written(results)

    assert holders(results.root, "hunter22") == {}
    for earlier in map(MlflowClient(tracking_for(results).uri).get_run, old):
        assert (earlier.data.params, earlier.data.tags["note"]) == (
            {"user": "***", "n": "7"},
            "mine",
        )
        assert earlier.info.run_name == "app user=***"


def test_what_a_user_deleted_stays_deleted(results):
    (synced,) = sync(results, results.experiments())
    client = MlflowClient(tracking_for(results).uri)
    client.delete_run(synced.mlflow_run_id)
    assert written(results) == 0

    client.delete_experiment(synced.mlflow_experiment_id)
    assert [written(results), written(results)] == [4, 0]
    assert client.get_experiment_by_name("tiles (2)")


def test_a_damaged_database_is_named_and_loses_nothing(results, caplog):
    (results.root / "mlflow.db").write_bytes(b"not a database" * 100)

    assert not publish(results, results.experiment())
    assert "mlflow.db" in caplog.text and "delete it" in caplog.text
    (results.root / "mlflow.db").unlink()
    assert written(results) == 4


def test_a_missing_mlflow_is_named_and_the_database_not_blamed(results, caplog, monkeypatch):
    monkeypatch.setattr("warpmeter.outputs.mlflow.database.version", lambda _: version("no-mlflow"))

    assert not publish(results, results.experiment())
    assert "no-mlflow" in caplog.text and "delete it" not in caplog.text
