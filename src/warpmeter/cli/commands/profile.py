"""`warpmeter profile`."""

from dataclasses import replace
from typing import Annotated

import typer

from warpmeter.cli import options as shared
from warpmeter.cli.collecting import collecting, say_stored
from warpmeter.cli.options import DEFAULT_RESULTS
from warpmeter.cli.run_options import as_flags, with_options
from warpmeter.experiment.options import Options
from warpmeter.outputs.formats import Format, GroupBy
from warpmeter.support.errors import InputError


@with_options()
def profile(
    program: shared.ProgramArgument = None,
    *,
    options: Options,
    standby: Annotated[
        bool,
        typer.Option("--standby", help="Only start the program, so that --pid needs no attaching."),
    ] = False,
    by: Annotated[GroupBy, typer.Option(help="How the summary groups launches.")] = "kernel",
    results: shared.ResultsOption = DEFAULT_RESULTS,
    format: shared.FormatOption = Format.table,
) -> None:
    """Time one program's kernels, and count their work.

    It runs once, or with --pid is running already. --sample adds estimated counters to that
    execution, and --metrics exact ones from further executions. Exits with 1 unless everything
    asked for was measured.
    """
    if standby:
        # Those three decide the program, and the collector that sleeps in it.
        if stray := as_flags(replace(options, cupti=None, cuda=None, flags=())):
            fix = "Give it to `warpmeter profile --pid`, which does the recording."
            raise InputError(f"--standby records nothing, so {stray[0]} has no effect", fix)
        from warpmeter.workflows.oneshot import stand_by

        stand_by(program or (), options)
    with collecting():
        from warpmeter.workflows.oneshot import profile_views

        experiment, views = profile_views(program or (), options, results)

        from warpmeter.outputs.terminal.output import print_findings
        from warpmeter.outputs.terminal.summary import print_summary

        print_summary(views, format, by=by)
        print_findings(views.table("findings"))
        is_ok = say_stored(experiment, views, results)
    if not is_ok:
        raise typer.Exit(1)
