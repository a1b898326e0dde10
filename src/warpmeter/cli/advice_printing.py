"""Prints the advice of each of an experiment's cells."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.formats import Format
from warpmeter.outputs.kernel_pages import kernel_pages
from warpmeter.outputs.terminal.advice import advice_sections, page_sections, uncounted_note
from warpmeter.outputs.terminal.layout import print_lines
from warpmeter.outputs.terminal.output import print_table, say
from warpmeter.outputs.tried_advice import with_trials
from warpmeter.support.errors import InputError
from warpmeter.support.quantities import count_text

# Without --kernel, --details prints the pages of this many of the longest kernels.
MOST_PAGES = 10


def print_advice(
    views: Views, format: Format, pattern: str | None, *, pages: bool, collected_now: bool
) -> None:
    """Of a cell with repeats, the typical run's. `pattern` keeps only some kernels."""
    cells, tables = [x for x in views.rows("cells") if x["kernels"] or not x["fixes"]], []
    schema = views.table("advice").schema
    schema = schema.append(pa.field("tried", pa.string())) if views.rows("trials") else schema
    details = {cell["run_id"]: views.rows("kernel_details", cell["run_id"]) for cell in cells}
    if pattern:
        details = _matching(details, pattern)
    for cell in cells:
        own = details[cell["run_id"]]
        advice = views.table("advice", cell["run_id"])
        if pattern:
            names = pa.array([row["kernel"] for row in own], pa.string())
            advice = advice.filter(pc.is_in(advice["kernel"], names, skip_nulls=True))
        rows = with_trials(views, advice.to_pylist())
        tables.append(pa.Table.from_pylist(rows, schema))
        if format == Format.table and (own or not pattern):
            origin = "" if cell["origin"] == "measured" else f" ({cell['origin']})"
            print_lines([f"{cell['label']}{origin}"], *advice_sections(rows, own))
            if pages or pattern:
                _print_pages(views, own)
            print(flush=True)
        if note := uncounted_note(own, collected_now=collected_now, scope=cell["scope"]):
            say(note)
    if format != Format.table:
        print_table(pa.concat_tables(tables) if tables else views.table("advice"), format)


def _matching(details: dict[str, list[Row]], pattern: str) -> dict[str, list[Row]]:
    try:
        search = re.compile(pattern).search
    except re.error as error:
        fix = "Put a backslash before each bracket that is part of the name."
        raise InputError(f"--kernel {pattern!r} is no regular expression: {error}", fix) from None
    kept = {run: [r for r in rows if search(r["kernel"] or "")] for run, rows in details.items()}
    if not any(kept.values()):
        raise InputError(f"no kernel matches {pattern!r}", "List them with: warpmeter summary")
    return kept


def _print_pages(views: Views, details: list[Row]) -> None:
    for page in kernel_pages(views, details[:MOST_PAGES]):
        print()
        print_lines(*page_sections(page))
    if more := details[MOST_PAGES:]:
        print_lines([], ["", f"{count_text(len(more), 'shorter kernel')}: name one with --kernel."])
