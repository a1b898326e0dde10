"""`warpmeter merge`."""

from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, FormatOption, ResultsOption
from warpmeter.outputs.formats import Format


def merge(
    sources: Annotated[
        list[Path], typer.Argument(metavar="DIR", help="Results folders. They stay as they are.")
    ],
    results: ResultsOption = DEFAULT_RESULTS,
    format: FormatOption = Format.table,
) -> None:
    """Add other results folders to this one.

    The parts of a job on several nodes are joined. Prints the experiments' new numbers.
    Exits with 1 if a damaged file had to be left out.
    """
    import pyarrow as pa

    from warpmeter.analyses.views import Views
    from warpmeter.outputs.terminal.output import print_table, say
    from warpmeter.store.results import Results
    from warpmeter.workflows.merging import merge_folders

    destination = Results(results)
    rows, damaged = [], False
    for merged in merge_folders(list(map(Results, sources)), destination):
        source = merged.source
        say(
            f"{source}: {merged.runs_added} runs and {merged.captures_added} captures added, "
            f"{merged.runs_present} runs were there already"
            + (f", {merged.runs_joined} joined with their other parts" * bool(merged.runs_joined))
        )
        rows += [
            {"source": str(source), "source_experiment": before, "experiment": after}
            for before, after in merged.experiments
        ]
        damaged |= bool(merged.damaged)
    Views(destination).refresh()
    columns = dict.fromkeys(("source", "source_experiment", "experiment"), pa.string())
    print_table(pa.Table.from_pylist(rows, pa.schema(columns)), format)
    if damaged:
        raise typer.Exit(1)
