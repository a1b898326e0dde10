"""The store in `MLFLOW_TRACKING_URI`, through MLflow's own client."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from warpmeter.outputs.mlflow.shared_tables import shared_table
from warpmeter.outputs.mlflow.stores import CONTENT, KEY, Data, Home, Run, Texts


class Client:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._client = MlflowClient(uri)

    def together(self) -> AbstractContextManager[object]:
        return nullcontext()

    def home(self, name: str) -> Home | None:
        if not (one := self._client.get_experiment_by_name(name)):
            return None
        is_active = one.lifecycle_stage == "active"
        return Home(str(one.experiment_id), is_active, one.artifact_location, one.tags)

    def create_home(self, name: str, artifacts: str | None) -> str:
        return self._client.create_experiment(name, artifacts)

    def rename_home(self, home: str, name: str) -> None:
        self._client.rename_experiment(home, name)

    def tag_home(self, home: str, tag: str, value: str) -> None:
        self._client.set_experiment_tag(home, tag, value)

    def runs(self, home: str, tag: str, value: str) -> Iterator[Run]:
        query, token = f"tags.`{tag}` = '{value}'", None
        while True:
            page = self._client.search_runs([home], query, ViewType.ALL, page_token=token)
            for info, tags in ((one.info, one.data.tags) for one in page):
                state = info.lifecycle_stage == "active", info.status != "RUNNING"
                yield Run(info.run_id, info.artifact_uri, tags.get(KEY), tags.get(CONTENT), *state)
            if not (token := page.token):
                return

    def data(self, run: Run) -> Data:
        data = self._client.get_run(run.id).data
        return Data(data.metrics, data.params, data.tags)

    def create_run(self, home: str, name: str, tags: Texts, at_ms: int) -> Run:
        info = self._client.create_run(home, at_ms, dict(tags), name).info
        return Run(info.run_id, info.artifact_uri)

    def log(self, run: Run, data: Data, at_ms: int) -> None:
        metrics = [Metric(key, value, at_ms, 0) for key, value in data.metrics.items()]
        params = [Param(*pair) for pair in data.params.items()]
        tags = [RunTag(*pair) for pair in data.tags.items()]
        self._client.log_batch(run.id, metrics, params, tags, synchronous=True)

    def untag(self, run: Run, tag: str) -> None:
        self._client.delete_tag(run.id, tag)

    def add_files(self, run: Run, folder: str, paths: Sequence[Path]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for path in paths:
                shared = shared_table(path, Path(scratch))
                self._client.log_artifact(run.id, str(shared), folder or None)

    def remove_files(self, run: Run, name: str) -> None:
        # Not every server lets artifacts be deleted. Those of the same name are then overwritten.
        with suppress(MlflowException, NotImplementedError):
            get_artifact_repository(run.artifacts, self._uri).delete_artifacts(name)  # type: ignore[no-untyped-call]

    def end(self, run: Run, name: str, status: str, at_ms: int) -> None:
        self._client.update_run(run.id, name=name)
        self._client.set_terminated(run.id, status, at_ms)

    def delete(self, run: Run) -> None:
        self._client.delete_run(run.id)
