import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pyarrow.parquet as pq
import pytest
from made_tables import run, store
from sqlalchemy import make_url

from warpmeter.outputs.mlflow import publish
from warpmeter.outputs.mlflow.database import Database
from warpmeter.outputs.mlflow.tracking import Tracking, tracking_for, writer
from warpmeter.store.results import Results


@pytest.mark.parametrize(
    "uri",
    [
        "http://me:hunter2@127.0.0.1:{}",
        "http://hunter2@127.0.0.1:{}",
        "http://me:a/b#hunter2@127.0.0.1:{}",
        "http://127.0.0.1:{}/?token=hunter2",
        "htp://me:hunter2@127.0.0.1:{}",
    ],
)
def test_a_server_that_is_down_is_named_without_its_secrets(
    results, refusing_port, monkeypatch, caplog, capfd, uri
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(refusing_port))

    assert not publish(results, results.experiment())

    said = caplog.text + "".join(capfd.readouterr())
    assert f"127.0.0.1:{refusing_port}" in said and "warpmeter sync" in said
    assert "hunter2" not in said


def test_a_server_that_limits_the_rate_is_asked_again(results, monkeypatch):
    statuses = [429, 429, 200]

    class Limited(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(statuses.pop(0))
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(b'{"experiment": {"experiment_id": "7", "name": "tiles"}}')

    with HTTPServer(("127.0.0.1", 0), Limited) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        with writer(results, tracking_for(results)) as logged:
            assert logged.home("tiles").id == "7"
        server.shutdown()


def test_mlflows_client_logs_the_same_and_keeps_artifacts_beside_a_sqlite_uris_file(
    results, state, tmp_path, monkeypatch
):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert publish(results, results.experiment())
    direct = state(tracking_for(results).uri)
    Database(tmp_path / "team/runs.db", tmp_path / "unused").close()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/team/runs.db")

    assert publish(results, results.experiment())

    assert list((tmp_path / "work").iterdir()) == []
    assert len(list(tmp_path.glob("team/mlflow-artifacts/**/launches.parquet"))) == 3
    assert state(uri) == direct


def test_a_database_with_other_columns_is_left_to_mlflows_client(results):
    tracking = tracking_for(results)
    with writer(results, tracking) as known:
        assert isinstance(known, Database)
    with closing(sqlite3.connect(tracking.database)) as database:
        database.execute("ALTER TABLE runs ADD COLUMN later TEXT")

    with writer(results, tracking) as other:
        assert not isinstance(other, Database)


def test_a_store_that_others_read_is_not_told_whose_home_a_program_is_in(tmp_path, monkeypatch):
    results = Results(tmp_path / "results")
    store(results, run(("k", 1), command=["/home/ann/train.py"], flags=["-I/home/ann/include"]))
    Database(tmp_path / "team/runs.db", tmp_path / "unused").close()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team/runs.db")

    assert publish(results, results.experiment())

    (logged,) = tmp_path.glob("team/**/runs.parquet")
    assert pq.read_table(logged)["command"].to_pylist() == [["~/train.py"]]
    assert b"/home/ann" not in (tmp_path / "team/runs.db").read_bytes()


def test_a_password_stays_out_of_a_traceback():
    assert "hunter2" not in repr(Tracking("postgresql://me:hunter2@db/mlflow"))


def test_the_database_is_in_the_results_folder_whatever_its_name(tmp_path):
    results = Results(tmp_path / "a%20b c@d")

    assert make_url(tracking_for(results).uri).database == str(results.root / "mlflow.db")
