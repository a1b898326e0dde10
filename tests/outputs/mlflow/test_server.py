"""Against real MLflow servers on localhost."""

import itertools
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from made_tables import store
from mlflow import MlflowClient
from typer.testing import CliRunner

from warpmeter.cli import build_app
from warpmeter.outputs.mlflow import publish
from warpmeter.outputs.mlflow.database import Database
from warpmeter.outputs.mlflow.server import free_port, serve
from warpmeter.outputs.mlflow.tracking import Tracking, tracking_for
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError, WarpmeterError

# MLflow's pages load in seconds, and in many more on a busy machine.
PATIENCE_MS = 180_000


def command(name, results, *options):
    arguments = [name, "--results", str(results.root), *options]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


def test_a_server_that_stops_midway_is_synced_to_the_same_state(
    results, state, tmp_path, monkeypatch, refusing_port
):
    assert publish(results, results.experiment())
    undisturbed = state(tracking_for(results).uri)
    server = Tracking(f"sqlite:///{tmp_path}/server.db")
    Database(tmp_path / "server.db", tmp_path / "unused").close()
    port = free_port(0)
    monkeypatch.setenv("MLFLOW_ARTIFACTS_DESTINATION", str(tmp_path / "server-artifacts"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{port}")
    log_batch, calls = MlflowClient.log_batch, itertools.count(1)

    def gone_at_the_second_cell(client, *arguments, **keywords):
        client = MlflowClient(f"http://127.0.0.1:{refusing_port}") if next(calls) > 2 else client
        return log_batch(client, *arguments, **keywords)

    with serve(server, port):
        with monkeypatch.context() as patch:
            patch.setattr(MlflowClient, "log_batch", gone_at_the_second_cell)
            assert not publish(results, results.experiment())
            with pytest.raises(WarpmeterError, match="Connection refused"):
                command("sync", results)
        left = sorted(run["status"] for run in _runs(server.uri))
        assert left == ["FINISHED", "RUNNING", "RUNNING"]

        assert '"runs_written": 3' in command("sync", results, "--format", "json").stdout
        assert '"runs_written": 0' in command("sync", results, "--format", "json").stdout
        assert state(f"http://127.0.0.1:{port}") == undisturbed
        assert command("ui", results).stdout.startswith(f"http://127.0.0.1:{port}/#/")
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]


def _runs(uri):
    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name("tiles").experiment_id])
    return [dict(run.info) for run in runs]


def shown(page, row, name, key):
    line = page.locator(f".ag-row[row-index='{row}']")
    line.get_by_text(name).wait_for()
    return line.locator(f"[col-id='metrics.`{key}`']").inner_text()


def test_the_ui_shows_jobs_by_their_step_a_report_and_a_sweeps_best_cell(
    results, state, tmp_path, browser, stepping
):
    for name, step_ms in (("slow", 8), ("quick", 2)):
        store(results, stepping(step_ms), name=name)
    results.add_experiment("tiles", results.experiment("tiles").keys, always_new=True)
    assert publish(results, results.experiment())
    before = state(tracking_for(results).uri)
    shutil.rmtree(results.root / "experiments/e001")
    moved = Results(shutil.move(results.root, tmp_path / "new place"))
    arguments = [sys.executable, "-m", "warpmeter", "ui", "--port=0", f"--results={moved.root}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen(arguments, **pipes, text=True) as ui:
        try:
            address = urlsplit(ui.stdout.readline())
            assert address.hostname == "127.0.0.1"
            cells = next(line.split()[-1] for line in ui.stderr if line.startswith("The cells"))
            assert state(f"http://{address.netloc}") == before
            with browser.new_page(viewport={"width": 2400, "height": 900}) as page:
                page.set_default_timeout(PATIENCE_MS)
                page.goto(address.geturl())
                assert shown(page, 1, "e003 quick", "step_ns") == "2000000"
                assert shown(page, 2, "e002 slow", "step_ns") == "8000000"

                page.get_by_text("e003 quick").click()
                page.get_by_role("tab", name="Artifacts").click()
                for name in ("report", "report.html"):
                    page.get_by_text(name, exact=True).click()
                page.frame_locator("iframe").get_by_text("takes 2").first.wait_for()

                page.goto(cells)
                assert shown(page, 0, "app TILE=16 (best)", "gemm/duration_ns") == "100000"
        finally:
            ui.send_signal(signal.SIGINT)

    assert ui.returncode == 0
    assert free_port(address.port) == address.port


def test_a_port_in_use_is_bad_input(results):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        command("ui", results, f"--port={taken.getsockname()[1]}")
