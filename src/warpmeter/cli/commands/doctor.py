"""`warpmeter doctor`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from warpmeter.cli import options as shared
from warpmeter.cli.options import DEFAULT_RESULTS
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.output import say
from warpmeter.support.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from warpmeter.support.findings import Finding

COMMAND = "warpmeter.doctor.command"
STDIN = 0


class _WithCommand(TyperCommand):
    """Keeps what follows `--` apart from the files, which the parser would not."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            split = args.index("--")
            args, ctx.meta[COMMAND] = args[:split], args[split + 1 :]
        return super().parse_args(ctx, args)


def register(app: typer.Typer) -> None:
    app.command(cls=_WithCommand)(doctor)


def doctor(
    context: typer.Context,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE | - | -- COMMAND", show_default=False)
    ] = None,
    try_fix: Annotated[
        bool,
        typer.Option("--try-fix", help="Run COMMAND again with the missing Push/Pop inserted."),
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="The limit for each execution.")
    ] = None,
    cupti: Annotated[
        list[str] | None,
        typer.Option(metavar="VERSION", help="A CUPTI to probe the machine with. May be repeated."),
    ] = None,
    experiment: Annotated[
        str | None,
        typer.Option(
            "--experiment", "-e", metavar="NAME", help="Explain a stored experiment, such as e001."
        ),
    ] = None,
    results: shared.ResultsOption = DEFAULT_RESULTS,
    format: shared.FormatOption = Format.table,
) -> None:
    """Say why a profile has no data.

    Alone, it checks this machine and runs a short probe. With files, or - for standard input, it
    reads logs, call lists, source and version reports, and needs no GPU. With -- COMMAND it traces
    a CUPTI program of your own. Finding a cause is a success: it exits with 0.
    """
    command = context.meta.get(COMMAND)
    ways = {"FILE": files, "-- COMMAND": command, "--experiment": experiment, "--cupti": cupti}
    if len(given := [way for way, value in ways.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} do not go together", "Give one of them.")
    if not command and (try_fix or timeout is not None or command is not None):
        raise _no_program(files or (), try_fix=try_fix, timeout_s=timeout)
    if command:
        _trace(command, format, try_fix=try_fix, timeout_s=timeout)
    elif files:
        _read(files, format)
    elif experiment:
        _explain_experiment(results, experiment, format)
    else:
        _check(cupti or (), format)


def _no_program(files: Sequence[str], *, try_fix: bool, timeout_s: float | None) -> InputError:
    flags = ["--try-fix"] if try_fix else []
    if timeout_s is not None:
        flags.append(f"--timeout {timeout_s:g}")
    example = " ".join(("warpmeter doctor", *flags, "-- ./my_profiler"))
    fix = f"Put the built program last, after `--`: {example}"
    if files:
        fix += f" (to read logs or source: warpmeter doctor {shlex.join(files)})"
    if not flags:
        return InputError("no program to run after `--`", fix)
    return InputError(f"no program to run: {flags[0]} needs one, and works on nothing else", fix)


def _read(files: Sequence[str], format: Format) -> None:
    from warpmeter.doctor.files import read_texts
    from warpmeter.doctor.pasted.diagnose import diagnose_texts

    findings = diagnose_texts(read_texts(files))
    _print(findings, format, "imported", "Nothing in this text shows a profiling fault.")


def _trace(
    command: Sequence[str], format: Format, *, try_fix: bool, timeout_s: float | None
) -> None:
    from warpmeter.doctor.examine import examine

    _print(
        examine(command, try_fix=try_fix, timeout_s=timeout_s, stdin=STDIN, say=say),
        format,
        "measured",
        "Nothing is wrong in the program's CUPTI calls.",
    )


def _check(cuptis: Sequence[str], format: Format) -> None:
    from warpmeter.doctor.checkup import check_machine
    from warpmeter.doctor.machine import read_machine
    from warpmeter.outputs.terminal.grid import print_grid

    machine = read_machine()
    if card := machine.card:
        say(f"{card.name} ({card.type.chip}), driver {card.driver}: running a short probe")
    checkup = check_machine(machine, cuptis)
    say("".join(f"  {check:<20}{state}\n" for check, state in checkup.lines().items()))
    if checkup.runs is not None:
        print_grid(checkup.runs)
        say("\n".join((*checkup.left_out, "")))
    if checkup.counters_work:
        say("Counters can be read on this machine.")
    _print(checkup.findings, format, "measured", "Nothing is wrong with it.")


def _explain_experiment(folder: Path, reference: str, format: Format) -> None:
    import pyarrow as pa

    from warpmeter.analyses.views import Views
    from warpmeter.doctor.matrix import diagnose_matrix
    from warpmeter.outputs.terminal.grid import print_grid
    from warpmeter.store.results import Results

    results = Results(folder)
    experiment = results.experiment(reference)
    views = Views(results, experiment)
    print_grid(runs := views.table("runs"))
    own = (views.table("findings", run_id) for run_id in experiment.run_ids)
    findings = pa.concat_tables([*own, diagnose_matrix(runs)])
    _print_table(findings, format, "No run of this experiment has a finding.")


def _print(findings: Sequence[Finding], format: Format, origin: str, if_none: str) -> None:
    from warpmeter.store.schemas import from_rows

    _print_table(from_rows("findings", map(asdict, findings), origin=origin), format, if_none)


def _print_table(findings: pa.Table, format: Format, if_none: str) -> None:
    from warpmeter.outputs.terminal.output import print_table
    from warpmeter.outputs.terminal.verdict import print_verdict

    if format == Format.table:
        print_verdict(findings, if_none)
    else:
        print_table(findings, format)
