"""A run's or an experiment's tables, as an analysis reads them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from warpmeter.store.folder import RUNS_FILE, Folder
from warpmeter.store.parquet import ROWS_PER_GROUP, DamagedFileError, encoded_schema, read_as
from warpmeter.store.schemas import SCHEMAS, Schemas
from warpmeter.support.ahead import ahead
from warpmeter.support.progress import with_progress

_RUN_COLUMNS = SCHEMAS["runs"].names


class StoredTables:
    """Text comes as dictionary arrays. A damaged file raises DamagedFileError."""

    def __init__(
        self,
        folder: Folder,
        schemas: Schemas = SCHEMAS,
        without: Collection[str] = (),
        wait_for: Callable[[str], None] = lambda view: None,
    ) -> None:
        self._wait_for = wait_for
        self._folder = folder
        self._schemas = schemas
        self._without = without

    def count(self, view: str) -> int:
        """The number of its rows."""
        return sum(self._folder.check(name).rows for name in self._names(view))

    def batches(self, view: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        schema, total = self._schema(view, columns), self.count(view)
        pieces: Iterator[pa.Table] = (x for path in self.paths(view) for x in read_as(path, schema))
        pieces = ahead(pieces) if total > ROWS_PER_GROUP else pieces
        return with_progress(pieces, f"reading {view}", total, size=len)

    def read(self, view: str, columns: Sequence[str] | None = None) -> pa.Table:
        pieces = list(self.batches(view, columns))
        return pa.concat_tables(pieces) if pieces else self._schema(view, columns).empty_table()

    def paths(self, view: str) -> list[Path]:
        """Its Parquet files. One that an earlier release wrote can lack columns."""
        return [self._folder.path / name for name in self._names(view)]

    def _names(self, view: str) -> list[str]:
        self._wait_for(view)
        return self._folder.names(view, self._without)

    def _schema(self, view: str, columns: Sequence[str] | None) -> pa.Schema:
        schema = self._schemas[view]
        return encoded_schema(pa.schema(map(schema.field, columns)) if columns else schema)


class StoredRun(StoredTables):
    @cached_property
    def row(self) -> dict[str, Any]:
        """Its row of `runs`."""
        if row := self._folder.row:
            self._folder.check(RUNS_FILE)
            return {name: row.get(name) for name in _RUN_COLUMNS}
        if not (rows := self.read("runs").to_pylist()):
            raise DamagedFileError(self._folder.path / RUNS_FILE, "it is missing")
        return rows[0]

    @property
    def identity(self) -> dict[str, Any]:
        """The constants of each table about it."""
        return {"run_id": self.row["run_id"], "origin": self.row["origin"]}


@dataclass(frozen=True)
class StoredExperiment:
    number: str
    runs: Sequence[StoredRun]
    """In its order, without those that have a damaged table among the ones to be read."""
    tables: StoredTables
    """The answers about the experiment as a whole."""
