"""A user's SQL, run over just the views that it needs."""

import re
from collections.abc import Collection

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from warpmeter.analyses.views import view_schemas
from warpmeter.outputs.sql.connection import connect
from warpmeter.outputs.sql.queries import QUERIES
from warpmeter.store.results import Experiment, Results
from warpmeter.support.errors import InputError

# A query that asks what exists, or computes a view's name, needs every view.
_CATALOG = re.compile(
    r"show|pragma|database|information_schema|(duckdb|pg|sqlite)_\w+|query(_table)?"
)
# These words alone list the tables too.
_LISTING = {"describe", "desc", "tables"}
# Arrow has no such types, and gets their raw bytes or a wrong number. So DuckDB spells them.
_AS_TEXT = {"interval", "blob", "bit", "bignum", "uhugeint", "time with time zone"}
_NESTED = {"list", "array", "struct", "map", "union"}
_FIX = (
    "List the views with: warpmeter sql, and a view's columns with: warpmeter sql 'describe runs'"
)


def run_sql(results: Results, query: str, experiment: Experiment | None = None) -> pa.Table | None:
    """The last statement's rows, if it has any. A view's bare name stands for all of its rows."""
    name = query.strip().rstrip(";").lower()
    if name in view_schemas() or name in QUERIES:
        query = f"FROM {name}"
    views = views_in(query)
    try:
        try:
            return _execute(results, query, experiment, views)
        except duckdb.CatalogException:
            # With all views there, DuckDB can suggest the one that was meant.
            return _execute(results, query, experiment, view_schemas())
    except duckdb.Error as error:
        raise InputError(str(error).strip(), _FIX) from error


def _execute(
    results: Results, query: str, experiment: Experiment | None, views: Collection[str]
) -> pa.Table | None:
    with connect(results, experiment=experiment, views=views) as connection:
        # DuckDB would look for an unknown table among this function's variables.
        connection.execute("SET python_enable_replacements = false")
        rows: duckdb.DuckDBPyRelation | None = connection.sql(query)
        return None if rows is None else _to_arrow(rows)


def _to_arrow(rows: duckdb.DuckDBPyRelation) -> pa.Table:
    casts = ["::VARCHAR" if _needs_text(kind) else "" for kind in rows.types]
    names = rows.columns
    if any(casts):
        rows = rows.project(", ".join(f"#{place}{cast}" for place, cast in enumerate(casts, 1)))
    table: pa.Table = rows.to_arrow_table()
    return table.rename_columns(names)


def _needs_text(kind: object) -> bool:
    if not isinstance(kind, DuckDBPyType):
        return False  # An array's size is among its children.
    if kind.id in _NESTED:
        return any(_needs_text(child) for _, child in kind.children)
    return kind.id in _AS_TEXT


def views_in(query: str) -> Collection[str]:
    """Those that it may read."""
    words = set(re.findall(r"\w+", query.lower()))
    if words <= _LISTING or any(map(_CATALOG.fullmatch, words)):
        return view_schemas().keys()
    words.update(view for name in words & QUERIES.keys() for view in QUERIES[name])
    return [view for view in view_schemas() if view in words]
