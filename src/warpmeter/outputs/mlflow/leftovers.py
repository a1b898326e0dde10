"""Runs in a results folder's own database that no sync updates any more lose their secrets.

They are those of a folder that moved, or of an experiment whose name held a secret, and those that
were replaced. MLflow cannot change a param, so this is SQL, on columns that all its releases have.
"""

import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from warpmeter.outputs.mlflow import saved_view
from warpmeter.outputs.mlflow.database import PATIENCE_S
from warpmeter.outputs.mlflow.entries import is_logged_tag
from warpmeter.outputs.mlflow.stores import CONTENT, FINDINGS, KEY
from warpmeter.support.redaction import HIDDEN, Secrets

_LEFT_HOME = re.compile(r".* \((?:moved|replaced), \d+\)", re.DOTALL)
_HAS = "EXISTS (SELECT 1 FROM tags WHERE run_uuid = runs.run_uuid AND key = '{}')"
_IS_LEFT = "run_uuid IN (SELECT run_uuid FROM leftovers)"


def clean_leftovers(database: Path, artifacts: Path) -> None:
    """They keep their metrics, their other params and users' notes."""
    with closing(sqlite3.connect(database, timeout=PATIENCE_S)) as connection, connection:
        connection.execute("PRAGMA secure_delete = ON")
        homes = ", ".join(map(str, _left_homes(connection)))
        connection.execute(
            "CREATE TEMP TABLE leftovers AS SELECT run_uuid, name, artifact_uri FROM runs "
            f"WHERE (experiment_id IN ({homes}) OR lifecycle_stage = 'deleted' "
            f"AND NOT {_HAS.format(CONTENT)}) AND {_HAS.format(KEY)}"
        )
        if connection.execute("SELECT 1 FROM leftovers").fetchone():
            _drop_copies(connection, artifacts)
            _hide_params_and_names(connection)


def _left_homes(connection: sqlite3.Connection) -> list[int]:
    sql, secrets, left = connection.execute, Secrets(environment={}), []
    for home, name in sql("SELECT experiment_id, name FROM experiments").fetchall():
        if (shown := secrets.hide(name)) != name != os.environ.get("MLFLOW_EXPERIMENT_NAME"):
            name = f"{shown} (replaced, {home})"
            sql("UPDATE experiments SET name = ? WHERE experiment_id = ?", [name, home])
        if _LEFT_HOME.fullmatch(name):
            view = "DELETE FROM experiment_tags WHERE experiment_id = ? AND key = ?"
            sql(view, [home, saved_view.TAG])
            left.append(home)
    return left


def _drop_copies(connection: sqlite3.Connection, artifacts: Path) -> None:
    """The tags and files that the results gave. A copied folder's original is not touched."""
    query = "SELECT run_uuid, key, artifact_uri FROM leftovers JOIN tags USING (run_uuid)"
    tags = [row for row in connection.execute(query) if row[1] != KEY and is_logged_tag(row[1])]
    for uri in {uri for _, _, uri in tags}:
        folder = artifacts.joinpath(*uri.split("/")[-3:])
        for name in ("tables", "report"):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / FINDINGS).unlink(missing_ok=True)
    connection.executemany("DELETE FROM tags WHERE run_uuid = ? AND key = ?", (t[:2] for t in tags))


def _hide_params_and_names(connection: sqlite3.Connection) -> None:
    """A swept secret need have no telling name, but the runs that replaced these hide it."""
    sql, secrets = connection.execute, Secrets(environment={})
    old, current = (
        set(sql(f"SELECT key, value FROM params WHERE {which} {_IS_LEFT}")) for which in ("", "NOT")
    )
    swept = {key for key, value in current if HIDDEN in value}
    for key, value in old - current:
        is_secret = key in swept or secrets.hide_params({key: value})[key] != value
        if is_secret and HIDDEN not in value:
            change = f"UPDATE params SET value = ? WHERE key = ? AND value = ? AND {_IS_LEFT}"
            sql(change, [HIDDEN, key, value])
            secrets.add(value)
    for run, name in sql("SELECT run_uuid, name FROM leftovers WHERE name NOT NULL").fetchall():
        if (shown := secrets.hide(name)) != name:
            sql("UPDATE runs SET name = ? WHERE run_uuid = ?", [shown, run])
            tag = "UPDATE tags SET value = ? WHERE run_uuid = ? AND key = 'mlflow.runName'"
            sql(tag, [shown, run])
