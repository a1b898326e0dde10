"""`warpmeter advise`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli import options as shared
from warpmeter.cli.collecting import collecting, say_stored
from warpmeter.cli.options import DEFAULT_RESULTS
from warpmeter.cli.run_options import as_flags, with_options
from warpmeter.experiment.options import Options
from warpmeter.outputs.formats import Format
from warpmeter.support.errors import InputError


@with_options()
def advise(
    program: shared.ProgramArgument = None,
    *,
    details: Annotated[
        bool, typer.Option("--details", help="Print each kernel's page: figures, stalls, source.")
    ] = False,
    lines: Annotated[
        bool | None,
        typer.Option(help="Find source lines, in two more executions. Default: for FILE.cu."),
    ] = None,
    options: Options,
    experiment: shared.ExperimentOption = None,
    results: shared.ResultsOption = DEFAULT_RESULTS,
    format: shared.FormatOption = Format.table,
) -> None:
    """Say why it is slow, what to change, and what that would save.

    With a program: time it, and count the ten kernels that take most time. Without one: read stored
    results, which needs no GPU. Exits with 1 when a collection was incomplete.
    """
    has_program = bool(program or options.pid)
    if has_program and experiment:
        raise InputError("both a program and --experiment", "Give one or the other.")
    stray = as_flags(replace(options, kernel=None)) + ["--lines"] * (lines is not None)
    if stray and not has_program:
        raise InputError(
            f"{stray[0]} applies to a collection, and there is no program",
            "Give FILE.cu, -- and a command, or --pid. Stored results take only --kernel.",
        )
    with collecting():
        if has_program:
            _collect(program or [], options, results, format, details=details, lines=lines)
        else:
            _read(results, experiment, options.kernel, format, details=details)


def _read(
    results: Path, experiment: str | None, kernel: str | None, format: Format, *, details: bool
) -> None:
    from warpmeter.analyses.views import Views
    from warpmeter.cli.advice_printing import print_advice
    from warpmeter.outputs.terminal.output import print_doubts
    from warpmeter.store.results import Results

    stored = Results(results).require()
    views = Views(stored, stored.experiment(experiment))
    print_advice(views, format, kernel, pages=details, collected_now=False)
    print_doubts(views.table("findings"))


def _collect(
    program: list[str],
    options: Options,
    results: Path,
    format: Format,
    *,
    details: bool,
    lines: bool | None,
) -> None:
    from warpmeter.workflows.advising import collect_for_advice

    experiment, views = collect_for_advice(program, options, results, lines=lines)

    import pyarrow.compute as pc

    from warpmeter.cli.advice_printing import print_advice
    from warpmeter.outputs.terminal.output import print_findings

    print_advice(views, format, None, pages=details, collected_now=True)
    print_findings(views.table("findings").filter(pc.field("code") != "no-regions"))
    if not say_stored(experiment, views, results):
        raise typer.Exit(1)
