"""`warpmeter export`: an experiment as a trace for Perfetto."""

from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, ExperimentOption, ResultsOption


def export(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="FILE.json or FILE.json.gz.")
    ],
    experiment: ExperimentOption = None,
    run: Annotated[
        list[str] | None,
        typer.Option("--run", metavar="RUN_ID", help="Only this run. May be repeated."),
    ] = None,
    results: ResultsOption = DEFAULT_RESULTS,
) -> None:
    """Write an experiment as a trace that Perfetto opens."""
    from warpmeter.analyses.views import Views
    from warpmeter.outputs.terminal.output import say
    from warpmeter.outputs.trace.file import write_trace
    from warpmeter.store.results import Results

    stored = Results(results).require()
    chosen = stored.experiment(experiment)
    write_trace(Views(stored, chosen), output, run or chosen.run_ids)
    say(f"Wrote {output}. Open it at https://ui.perfetto.dev")
