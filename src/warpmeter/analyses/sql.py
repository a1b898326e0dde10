"""DuckDB's SQL over stored views and Arrow tables: how an analysis groups and joins."""

from __future__ import annotations

import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any, Self, cast

import pyarrow as pa

from warpmeter.analyses.registry import all_schemas
from warpmeter.store.parquet import ROWS_PER_GROUP
from warpmeter.store.schemas import from_columns
from warpmeter.store.schemas.types import Columns
from warpmeter.store.stored import StoredTables

if TYPE_CHECKING:
    import duckdb

_NAMED = re.compile(r"\b(?:FROM|JOIN)\s+(\w+)")
# DuckDB reads a large file twice as fast as Arrow, but takes 2 ms to open it for each statement.
_MOST_IN_MEMORY = 20_000
# All threads share the filters of warnings.
_FILTERING = threading.Lock()
_MACROS = """
CREATE MACRO finite(x) AS CASE WHEN isfinite(x) THEN x END;
CREATE MACRO plus(a, b) AS coalesce(a + b, a, b);
"""


def query(text: str, stored: StoredTables | None = None, /, **tables: pa.Table) -> pa.Table:
    with Sql(stored) as sql:
        return sql(text, **tables)


class Sql(ExitStack):
    """A session, whose TEMP tables last until it ends.

    A name after FROM or JOIN is a table that was given, or else a view of `stored`. Joins run in
    the order in which they are written, and hold their right side in memory. `finite(x)` is NULL
    for infinity and NaN, and `plus(a, b)` is NULL only if both are.
    """

    def __init__(self, stored: StoredTables | None = None) -> None:
        super().__init__()
        self._stored = stored
        self._known: set[str] = set()

    def __enter__(self) -> Self:
        self._cursor = self.enter_context(database().cursor())
        self.push(_reraise_interruption)
        return self

    def __call__(self, text: str, /, **tables: pa.Table) -> pa.Table:
        """The rows of the last statement."""
        self._add(text, tables)
        result = self._cursor.execute(text)
        with _FILTERING, warnings.catch_warnings():
            # Of a copy of the rows. Without it, DuckDB plans each query twice, which costs more.
            warnings.simplefilter("ignore", UserWarning)
            return cast("pa.Table", result.to_arrow_table())

    def batches(self, text: str, /, **tables: pa.Table) -> Iterator[pa.Table]:
        """For large results. Run nothing else in the session meanwhile."""
        self._add(text, tables)
        return map(pa.table, self._cursor.sql(text).to_arrow_reader(ROWS_PER_GROUP))

    def _add(self, text: str, tables: Mapping[str, pa.Table]) -> None:
        for name, table in tables.items():
            self._cursor.register(name, table)
        self._known.update(tables)
        for view in set(_NAMED.findall(text)).intersection(all_schemas()) - self._known:
            self._add_view(view)

    def _add_view(self, view: str) -> None:
        assert self._stored, f"no table {view}"
        self._known.add(view)
        if self._stored.count(view) <= _MOST_IN_MEMORY:
            self._cursor.register(view, self._stored.read(view))
            return
        # The empty first part has the columns that older files lack.
        self._cursor.register(f"no_{view}", all_schemas()[view].empty_table())
        parts = [f"FROM no_{view} WHERE false"]
        for path in self._stored.paths(view):
            # DuckDB takes only names that are UTF-8, and reads patterns and columns into them.
            parts.append(f"FROM read_parquet('/dev/fd/{self.enter_context(path.open()).fileno()}')")
        self._cursor.execute(f"CREATE TEMP VIEW {view} AS {' UNION ALL BY NAME '.join(parts)}")


def _reraise_interruption(_: object, error: BaseException | None, __: object) -> None:
    """DuckDB takes a signal that arrives during a query for an error."""
    if isinstance(error, RuntimeError) and str(error) == "Query interrupted":
        raise KeyboardInterrupt from None


def as_view(columns: Columns, rows: pa.Table, **constants: object) -> pa.Table:
    """A query's rows as those of a view. What the view has no column for is left out."""
    kept = {name: rows[name] for name in rows.column_names if name in columns}
    return from_columns(columns, kept, **constants)


def beside(left: pa.Table, right: pa.Table) -> pa.Table:
    return pa.table([*left.columns, *right.columns], [*left.column_names, *right.column_names])


@cache
def database() -> duckdb.DuckDBPyConnection:
    """One thread adds numbers in one order, so that the same facts give the same bytes."""
    import duckdb

    settings: dict[str, Any] = {
        "threads": 1,
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        "enable_external_file_cache": False,
        "temp_directory": "",
        # What a large session frees goes back to the system, for the analyses after it.
        "allocator_background_threads": True,
        "disabled_optimizers": "join_order,build_side_probe_side",
    }
    return duckdb.connect(config=settings).execute(_MACROS)
