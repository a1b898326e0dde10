import os
import socket

import pytest
from made_tables import MS, US, run, store

from warpmeter.outputs.mlflow.tracking import QUIET
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows

os.environ.update(QUIET)


@pytest.fixture(autouse=True)
def no_server_of_the_users(monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER"):
        monkeypatch.setenv(name, "0")


@pytest.fixture
def results(tmp_path):
    """A sweep of three cells, in a folder whose name needs quoting."""
    results = Results(tmp_path / "it's 100% {é} #1")
    cells = [
        run((f"gemm<{size}>", time * US), params={"TILE": size}, run_id=f"tile{size}")
        for size, time in [(8, 300), (16, 100), (32, 200)]
    ]
    store(results, *cells, name="tiles")
    return results


@pytest.fixture
def stepping():
    """Makes a run of 8 steps, in each of which the GPU is idle for a quarter."""

    def tables(step_ms):
        step, identity = step_ms * MS, {"run_id": f"steps{step_ms}"}
        made = run(
            *[("k", step * 3 // 4, step // 4)] * 8, launch_columns={"process": 0}, **identity
        )
        steps = [{"name": "step", "start_ns": n * step, "duration_ns": step} for n in range(8)]
        return made | {"nvtx_ranges": from_rows("nvtx_ranges", steps, process=0, **identity)}

    return tables


@pytest.fixture
def refusing_port():
    """Bound but not listening, so that nothing else can answer there."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.fixture
def state():
    """All that a user can see of a store's sweep, by run name."""
    from mlflow import MlflowClient

    def artifacts(client, run_id, folder=None):
        for item in client.list_artifacts(run_id, folder):
            if item.is_dir:
                yield from artifacts(client, run_id, item.path)
            else:
                yield item.path, item.file_size

    def read(uri):
        client = MlflowClient(uri)
        runs = client.search_runs([client.get_experiment_by_name("tiles").experiment_id])
        names = {run.info.run_id: run.info.run_name for run in runs}
        assert len(set(names.values())) == len(runs), "a run is there twice"
        return {
            run.info.run_name: {
                "status": run.info.status,
                "params": run.data.params,
                "tags": {key: names.get(value, value) for key, value in run.data.tags.items()},
                "metrics": {
                    key: [point.value for point in client.get_metric_history(run.info.run_id, key)]
                    for key in run.data.metrics
                },
                "artifacts": dict(artifacts(client, run.info.run_id)),
            }
            for run in runs
        }

    return read
