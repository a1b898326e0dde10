"""MLflow's SQLite database in a results folder.

MLflow makes its tables, and this module fills them. MLflow's client would take seconds to import,
and then a tenth of a second for each run. A test holds the two to the same result, and a database
with other columns than these is left to the client.
"""

import logging
import os
import shutil
import sqlite3
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote_to_bytes

from warpmeter.outputs.mlflow.stores import CONTENT, KEY, Data, Home, Run, Texts
from warpmeter.support.atomic import atomic_file
from warpmeter.toolchains.cache import cache_root

DATABASE = "mlflow.db"
# The UI's server has the file to itself for moments only.
PATIENCE_S = 60
# A commit waits for the disk, which takes as long as logging a small experiment.
_BETWEEN_COMMITS_S = 1
_COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time "
    "last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time "
    "end_time source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    **dict.fromkeys(("metrics", "latest_metrics"), "key value timestamp step is_nan run_uuid"),
    **dict.fromkeys(("params", "tags"), "key value run_uuid"),
}
_RUNS = """
    SELECT run_uuid, artifact_uri,
        (SELECT value FROM tags WHERE run_uuid = runs.run_uuid AND key = :key),
        (SELECT value FROM tags WHERE run_uuid = runs.run_uuid AND key = :content),
        lifecycle_stage = 'active', status <> 'RUNNING'
    FROM runs WHERE experiment_id = :home
        AND :value = (SELECT value FROM tags WHERE run_uuid = runs.run_uuid AND key = :tag)
"""


class Database:
    def __init__(self, path: Path, artifacts: Path) -> None:
        if not path.exists():
            shutil.rmtree(artifacts, ignore_errors=True)  # They belong to runs that are gone.
            with atomic_file(path) as scratch:
                shutil.copyfile(_empty_database(), scratch)
        self._connection = sqlite3.connect(path, timeout=PATIENCE_S)
        self._sql, self._committed = self._connection.execute, time.monotonic()
        self._sql("PRAGMA secure_delete = ON")  # A tag that is removed may have held a secret.

    def close(self) -> None:
        with closing(self._connection):
            self._connection.commit()

    def is_known(self) -> bool:
        return all(
            {row[1] for row in self._sql(f"PRAGMA table_info({table})")} == set(names.split())
            for table, names in _COLUMNS.items()
        )

    @contextmanager
    def together(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._connection.rollback()
            raise
        if time.monotonic() - self._committed > _BETWEEN_COMMITS_S:
            self._connection.commit()
            self._committed = time.monotonic()

    def home(self, name: str) -> Home | None:
        columns = "experiment_id, lifecycle_stage, artifact_location"
        query = f"SELECT {columns} FROM experiments WHERE name = ?"
        for number, stage, artifacts in self._sql(query, [name]).fetchall():
            tags = self._sql(
                "SELECT key, value FROM experiment_tags WHERE experiment_id = ?", [number]
            )
            return Home(str(number), stage == "active", artifacts, dict(tags))
        return None

    def create_home(self, name: str, artifacts: str | None) -> str:
        times = dict.fromkeys(("creation_time", "last_update_time"), _now_ms())
        row = {"name": name, "artifact_location": artifacts, "lifecycle_stage": "active", **times}
        self._put("experiments", [()], **row)
        return str(self._sql("SELECT last_insert_rowid()").fetchone()[0])

    def rename_home(self, home: str, name: str) -> None:
        self._sql("UPDATE experiments SET name = ? WHERE experiment_id = ?", [name, home])

    def tag_home(self, home: str, tag: str, value: str) -> None:
        self._put("experiment_tags", [(tag, value)], "key", "value", experiment_id=home)

    def runs(self, home: str, tag: str, value: str) -> Iterable[Run]:
        given = {"key": KEY, "content": CONTENT, "home": home, "tag": tag, "value": value}
        return [Run(*row) for row in self._sql(_RUNS, given)]

    def data(self, run: Run) -> Data:
        metrics, params, tags = (
            dict(self._sql(f"SELECT key, value FROM {table} WHERE run_uuid = ?", [run.id]))
            for table in ("latest_metrics", "params", "tags")
        )
        return Data(metrics, params, tags)

    def create_run(self, home: str, name: str, tags: Texts, at_ms: int) -> Run:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = ?"
        run_id = uuid.uuid4().hex
        run = Run(run_id, f"{self._sql(query, [home]).fetchone()[0]}/{run_id}/artifacts")
        unused = dict.fromkeys(("source_name", "entry_point_name", "source_version"), "")
        unused |= {"source_type": "UNKNOWN", "user_id": "unknown"}
        state = {"status": "RUNNING", "lifecycle_stage": "active", "start_time": at_ms}
        own = {"run_uuid": run.id, "name": name, "artifact_uri": run.artifacts}
        self._put("runs", [()], experiment_id=home, **own, **state, **unused)
        self.log(run, Data({}, {}, tags), at_ms)
        return run

    def log(self, run: Run, data: Data, at_ms: int) -> None:
        point = {"run_uuid": run.id, "timestamp": at_ms, "step": 0, "is_nan": False}
        for table in ("metrics", "latest_metrics"):
            self._put(table, data.metrics.items(), "key", "value", **point)
        self._put("params", data.params.items(), "key", "value", run_uuid=run.id)
        self._put("tags", data.tags.items(), "key", "value", run_uuid=run.id)

    def untag(self, run: Run, tag: str) -> None:
        self._sql("DELETE FROM tags WHERE run_uuid = ? AND key = ?", [run.id, tag])

    def add_files(self, run: Run, folder: str, paths: Sequence[Path]) -> None:
        destination = _folder(run) / folder
        destination.mkdir(parents=True, exist_ok=True)
        for path in paths:
            try:  # A stored file is only ever replaced, so a link is as good and takes no room.
                os.link(path, f"{destination}/{path.name}")
            except OSError:
                shutil.copyfile(path, destination / path.name)

    def remove_files(self, run: Run, name: str) -> None:
        shutil.rmtree(_folder(run) / name, ignore_errors=True)
        (_folder(run) / name).unlink(missing_ok=True)

    def end(self, run: Run, name: str, status: str, at_ms: int) -> None:
        change = "UPDATE runs SET name = ?, status = ?, end_time = ? WHERE run_uuid = ?"
        self._sql(change, [name, status, at_ms, run.id])
        self._put("tags", [("mlflow.runName", name)], "key", "value", run_uuid=run.id)

    def delete(self, run: Run) -> None:
        change = "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?"
        self._sql(change, [_now_ms(), run.id])

    def _put(
        self, table: str, rows: Iterable[tuple[object, ...]], *names: str, **same: object
    ) -> None:
        """The rows have values for `names`, and share the others."""
        columns, shared = (*names, *same), tuple(same.values())
        marks = ", ".join("?" * len(columns))
        statement = f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        self._connection.executemany(statement, (row + shared for row in rows))


def sqlite_uri(database: Path) -> str:
    """From 2.1 on, SQLAlchemy reads `%20` in a path as a space. Each release spells its own."""
    from sqlalchemy import URL

    return str(URL.create("sqlite", database=str(database)))


def sqlite_folder(uri: str) -> Path | None:
    """Where the file of a SQLite URI is."""
    from sqlalchemy import make_url

    file = make_url(uri).database if uri.startswith("sqlite:///") else None
    return Path(file).resolve().parent if file else None


def _folder(run: Run) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(run.artifacts.removeprefix("file://"))))


def _now_ms() -> int:
    return int(time.time() * 1000)


def _empty_database() -> Path:
    """MLflow takes seconds to create its tables, and never recovers if it is killed meanwhile."""
    template = cache_root() / "mlflow" / f"empty-{version('mlflow')}.db"
    if not template.exists():
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        with tempfile.TemporaryDirectory() as folder, atomic_file(template) as scratch:
            made = Path(folder, DATABASE)
            MlflowClient(sqlite_uri(made)).search_experiments()
            shutil.copyfile(made, scratch)
    return template
