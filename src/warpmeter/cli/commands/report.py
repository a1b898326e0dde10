"""`warpmeter report`: an experiment as one HTML page."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, ExperimentOption, ResultsOption


def report(
    experiment: ExperimentOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="Default: in the results folder."),
    ] = None,
    mlflow: Annotated[
        bool, typer.Option(help="Log the experiment and its report to MLflow.")
    ] = True,
    results: ResultsOption = DEFAULT_RESULTS,
) -> None:
    """Write an experiment's HTML report, and print its path.

    The report's tables stand beside it as CSV files.
    """
    from warpmeter.outputs.html import write_report
    from warpmeter.store.results import Results

    stored = Results(results).require()
    chosen = stored.experiment(experiment)
    is_writable = os.access(chosen.folder, os.W_OK)
    if not (output or is_writable):
        output = Path(tempfile.mkdtemp(prefix="warpmeter-report-"))
    print(write_report(stored, chosen, output), flush=True)
    if mlflow and is_writable:
        from warpmeter.outputs.mlflow import publish

        publish(stored, chosen)
