"""`warpmeter sync`."""

from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, FormatOption, ResultsOption
from warpmeter.outputs.formats import Format


def sync(
    experiment: Annotated[
        str | None,
        typer.Option(
            "--experiment",
            "-e",
            metavar="NAME",
            help="Only this one, by number or name. Default: all.",
        ),
    ] = None,
    results: ResultsOption = DEFAULT_RESULTS,
    format: FormatOption = Format.table,
) -> None:
    """Log to MLflow whatever it lacks.

    That is the server in MLFLOW_TRACKING_URI, or else a database in the results folder. Exits with
    1 if it cannot be written.
    """
    from dataclasses import asdict

    import pyarrow as pa

    from warpmeter.outputs.mlflow import mirror
    from warpmeter.outputs.mlflow.tracking import tracking_for
    from warpmeter.outputs.terminal.output import print_table, say
    from warpmeter.store.results import Results

    store = Results(results).require()
    chosen = [store.experiment(experiment)] if experiment else store.experiments()
    synced = mirror.sync(store, chosen)
    print_table(pa.Table.from_pylist([asdict(one) for one in synced]), format)
    say(f"MLflow is up to date at {tracking_for(store).address}")
