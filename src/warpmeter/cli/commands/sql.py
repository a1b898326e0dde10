"""`warpmeter sql`."""

import os
import sys
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, FormatOption, ResultsOption
from warpmeter.outputs.formats import Format
from warpmeter.support.errors import InputError

_LIST_VIEWS = "SELECT name AS view FROM (SHOW TABLES)"


def sql(
    query: Annotated[
        str | None,
        typer.Argument(
            metavar="QUERY",
            help="DuckDB SQL, a view's name, or - for standard input. Default: list the views.",
        ),
    ] = None,
    experiment: Annotated[
        str | None,
        typer.Option(
            "--experiment", "-e", metavar="NAME", help="See only this one, by number or name."
        ),
    ] = None,
    results: ResultsOption = DEFAULT_RESULTS,
    format: FormatOption = Format.table,
) -> None:
    """Query all results with DuckDB.

    A damaged file is named on standard error and left out.
    """
    from warpmeter.outputs.sql.query import run_sql
    from warpmeter.outputs.terminal.output import print_table
    from warpmeter.store.results import Results

    query = _LIST_VIEWS if query is None else _read(query)
    store = Results(results).require()
    chosen = store.experiment(experiment) if experiment else None
    rows = run_sql(store, query, chosen)
    if rows is None:
        return
    if format is Format.table and rows.column_names == ["explain_key", "explain_value"]:
        print(*rows["explain_value"].to_pylist(), sep="\n")
    else:
        print_table(rows, format)


def _read(argument: str) -> str:
    raw = sys.stdin.buffer.read() if argument == "-" else os.fsencode(argument)
    try:
        query = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"the query is not UTF-8: {error}", "Save it as UTF-8.") from None
    if not query.strip():
        raise InputError("the query is empty", "Try: warpmeter sql 'from runs'")
    return query
