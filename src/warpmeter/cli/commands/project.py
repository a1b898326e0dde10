"""`warpmeter project`."""

from typing import Annotated, Literal

import typer

from warpmeter.cli import options as shared
from warpmeter.cli.collecting import collecting
from warpmeter.cli.options import DEFAULT_RESULTS
from warpmeter.cli.run_options import with_options
from warpmeter.experiment.options import Options
from warpmeter.outputs.formats import Format


@with_options()
def project(
    program: shared.ProgramArgument = None,
    *,
    to: Annotated[
        list[str] | None,
        typer.Option(metavar="DEVICE", help="Names or files, separated by commas. Repeatable."),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="DEVICE", help="Default: the card that was measured."),
    ] = None,
    settings: shared.SetOption = None,
    accuracy: Annotated[
        Literal["low", "medium", "high"] | None,
        typer.Option(help="Higher runs the program more often. Default: medium."),
    ] = None,
    step: Annotated[
        Literal["survey", "characterize", "project"] | None,
        typer.Option(help="Run this step alone."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print each step's command, and run nothing.")
    ] = False,
    mpi: Annotated[
        str | None, typer.Option(metavar="LAUNCHER", help='Such as "mpirun -n 4".')
    ] = None,
    options: Options,
    report: Annotated[bool, typer.Option(help="Write the HTML report.")] = True,
    experiment: shared.ExperimentOption = None,
    results: shared.ResultsOption = DEFAULT_RESULTS,
    format: shared.FormatOption = Format.table,
) -> None:
    """Project kernel and transfer times onto other GPUs.

    With a program: survey it, characterize it and project it. Without one: project stored results,
    which needs no GPU. Exits with 1 when a collection was incomplete or nothing was projected.
    """
    from warpmeter.cli.projection_request import ProjectionRequest
    from warpmeter.workflows.counting import is_sampled
    from warpmeter.workflows.projecting.accuracy import chosen_accuracy

    request = ProjectionRequest(
        program=tuple(program or ()),
        targets=tuple(filter(None, map(str.strip, ",".join(to or ()).split(",")))),
        source=source,
        overrides=tuple(settings or ()),
        accuracy=chosen_accuracy(accuracy, sample=is_sampled(options)),
        step=step,
        mpi=mpi,
        options=options,
        report=report,
        experiment=experiment,
        results=results,
        format=format,
    )
    request.check()
    if dry_run:
        _print_commands({name: request.command_line(name) for name in request.steps()}, format)
        return

    with collecting():
        from warpmeter.cli.projection_steps import run_steps

        is_complete = run_steps(request)
    if not is_complete:
        raise typer.Exit(1)


def _print_commands(commands: dict[str, str], format: Format) -> None:
    """For reading, bare lines that can be pasted."""
    if format == Format.table:
        print(*commands.values(), sep="\n")
        return
    import pyarrow as pa

    from warpmeter.outputs.terminal.output import print_table

    print_table(pa.table({"step": list(commands), "command": list(commands.values())}), format)
