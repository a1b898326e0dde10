"""DuckDB views over the Parquet files of a results folder."""

import glob
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import duckdb
import pyarrow as pa

from warpmeter.analyses.views import File, Views, view_schemas
from warpmeter.outputs.sql.queries import create_views
from warpmeter.store.results import Experiment, Results
from warpmeter.support.errors import InputError

_SQL_TYPES = {
    pa.string(): "VARCHAR",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.bool_(): "BOOLEAN",
    pa.timestamp("us"): "TIMESTAMP",
}
_BIGINT = range(-(2**63), 2**63)


def connect(
    results: Results, *, experiment: Experiment | None = None, views: Collection[str] | None = None
) -> duckdb.DuckDBPyConnection:
    """An in-memory connection to what is stored so far: all of it, or one experiment.

    Every file is checked first, so naming only the `views` that are needed saves time.
    """
    stored = Views(results, experiment)
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    # The cache is for remote files. On many local ones it costs a sixth of a query's time.
    connection.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
    for view in view_schemas() if views is None else views:
        if view == "runs":
            _create_runs(connection, stored.table(view))
        else:
            rows = _rows(view, stored.files(view))
            connection.execute(f"CREATE VIEW {identifier(view)} AS {rows}")
    create_views(connection)
    return connection


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _sql_type(column: pa.DataType) -> str:
    if isinstance(column, pa.ListType):
        return f"{_sql_type(column.value_type)}[]"
    return _SQL_TYPES[column]


def _rows(view: str, files: Collection[File]) -> str:
    """A query for the view's rows. Its first, empty part fixes the columns and their order."""
    columns = [f"NULL::{_sql_type(f.type)} AS {identifier(f.name)}" for f in view_schemas()[view]]
    number = ""
    if view == "findings":
        columns.append("NULL::VARCHAR AS experiment")
        number = ", split_part(filename, '/', -2) AS experiment"
    parts = [f"SELECT {', '.join(columns)} WHERE false"]
    parts += [f"FROM {scan}" for scan in _scans(one for one in files if not one.experiment)]
    parts += [f"SELECT *{number} FROM {scan}" for scan in _scans(f for f in files if f.experiment)]
    return " UNION ALL BY NAME ".join(f"({part})" for part in parts)


def _scans(files: Iterable[File]) -> list[str]:
    """One scan for each set of columns among the files.

    Within a scan DuckDB trusts the first file's schema. That is several times quicker than
    `union_by_name`, which opens every file again for each query.
    """
    by_layout: dict[int, list[str]] = defaultdict(list)
    for file in files:
        by_layout[file.layout].append(_pattern(file.path))
    return [
        f"read_parquet([{', '.join(patterns)}], hive_partitioning = false)"
        for patterns in by_layout.values()
    ]


def _pattern(path: Path) -> str:
    """DuckDB takes UTF-8 alone, and in a name with wildcards it reads a backslash as a slash."""
    name = os.fsencode(path.absolute())
    text = name.decode(errors="replace")
    pattern = glob.escape(text)
    if text.encode() != name or (pattern != text and "\\" in text):
        raise InputError(
            f"DuckDB cannot read {text}",
            "Rename its folder: use UTF-8, and no backslash together with *, ? or [.",
        )
    return literal(pattern)


def _create_runs(connection: duckdb.DuckDBPyConnection, rows: pa.Table) -> None:
    """`runs` is small and joined by most queries, so it is read once. It gains `param`."""
    connection.execute("ATTACH ':memory:' AS loaded")
    connection.register("stored_runs", rows)
    connection.execute("CREATE TABLE loaded.runs AS FROM stored_runs")
    connection.unregister("stored_runs")
    texts = connection.execute("SELECT DISTINCT params FROM loaded.runs ORDER BY 1").fetchall()
    param = _typed_params(json.loads(text) for (text,) in texts if text)
    connection.execute(f"CREATE VIEW runs AS SELECT *, {param} AS param FROM loaded.runs")


def _typed_params(cells: Iterable[dict[str, object]]) -> str:
    """A struct with a field for each swept parameter, of the narrowest type that fits it."""
    values: dict[str, list[object]] = defaultdict(list)
    for cell in cells:
        for name, value in cell.items():
            values[name].append(value)
    fields: dict[str, str] = {}
    for name in sorted(values):
        field = name
        while field.lower() in fields:  # SQL names ignore case
            field += "_"
        pointer = literal("/" + name.replace("~", "~0").replace("/", "~1"))
        value = f"json_extract_string(params, {pointer})::{_param_type(values[name])}"
        fields[field.lower()] = f"{identifier(field)} := {value}"
    return f"struct_pack({', '.join(fields.values())})" if fields else "NULL::JSON"


def _param_type(values: list[object]) -> str:
    kinds = {type(value) for value in values if value is not None}
    if any(isinstance(value, int) and value not in _BIGINT for value in values):
        return "VARCHAR"
    if kinds == {bool}:
        return "BOOLEAN"
    if kinds == {int}:
        return "BIGINT"
    return "DOUBLE" if kinds <= {int, float} else "VARCHAR"
