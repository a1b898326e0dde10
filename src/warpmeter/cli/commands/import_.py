"""`warpmeter import`: other tools' profiles and traces into the tables."""

from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, FormatOption, ResultsOption
from warpmeter.outputs.formats import Format
from warpmeter.sources.ncu.numbers import DecimalMark

_SHOWN = ["run_id", "program", "gpu", "compute_capability", "status", "launches", "origin"]


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Files, or a folder of traces. '-' is standard input."),
    ],
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="DEVICE", help="The GPU, where the file does not name it."),
    ] = None,
    decimal: Annotated[
        DecimalMark | None, typer.Option(help="The decimal mark, where the numbers leave it open.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The experiment's name. Default: the first file's."
        ),
    ] = None,
    results: ResultsOption = DEFAULT_RESULTS,
    format: FormatOption = Format.table,
) -> None:
    """Read another profiler's files as a new experiment.

    It reads those of PyTorch, Nsight Systems and Nsight Compute, and warpmeter's own export.
    """
    from warpmeter.analyses.views import Views
    from warpmeter.outputs.terminal.output import print_findings, print_table, say
    from warpmeter.store.results import Results
    from warpmeter.workflows.importing import import_files

    store = Results(results)
    experiment = import_files(files, store, source=source, decimal=decimal, name=name)
    runs = store.read("runs", experiment.run_ids)
    print_table(runs.select(_SHOWN), format)
    print_findings(Views(store, experiment).table("findings"))
    say(f"Imported as {experiment.number} ({experiment.name}) in {results}.")
    if not all(row["gpu"] or row["gpu_type"] for row in runs.to_pylist()):
        say("The GPU is not named. To project from it, import with --from DEVICE.")
