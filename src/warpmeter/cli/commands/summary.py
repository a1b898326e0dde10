"""`warpmeter summary`."""

from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, ExperimentOption, FormatOption, ResultsOption
from warpmeter.outputs.formats import Format, GroupBy


def summary(
    experiment: ExperimentOption = None,
    by: Annotated[GroupBy, typer.Option(help="How to group launches.")] = "kernel",
    results: ResultsOption = DEFAULT_RESULTS,
    format: FormatOption = Format.table,
) -> None:
    """Print a stored experiment's summary, as `profile` does.

    It needs no GPU, and can group the same run in another way.
    """

    from warpmeter.analyses.views import Views
    from warpmeter.outputs.terminal.output import print_findings
    from warpmeter.outputs.terminal.summary import print_summary
    from warpmeter.store.results import Results

    stored = Results(results).require()
    views = Views(stored, stored.experiment(experiment))
    print_summary(views, format, by=by)
    print_findings(views.table("findings"))
