"""`warpmeter rebuild`."""

import shlex
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, ResultsOption


def rebuild(
    experiment: Annotated[
        str | None,
        typer.Option(
            "--experiment",
            "-e",
            metavar="NAME",
            help="Only this one, by number or name. Default: all.",
        ),
    ] = None,
    remove_secrets: Annotated[
        bool,
        typer.Option(
            "--remove-secrets", help="Rewrite the files in which an earlier release left one."
        ),
    ] = False,
    results: ResultsOption = DEFAULT_RESULTS,
) -> None:
    """Make missing, damaged or outdated tables again, with no GPU.

    Captures, imported files and projections stay, and those that hold a secret are named. Exits
    with 1 if anything could not be mended.
    """
    from warpmeter.outputs.terminal.output import say
    from warpmeter.store.results import Results
    from warpmeter.support.quantities import count_text
    from warpmeter.workflows import rebuilding

    done = rebuilding.rebuild(Results(results), experiment, redact=remove_secrets)
    for path in done.redacted:
        say(f"Removed the secrets of {path}")
    for path in done.secrets:
        held = "its program's environment" if ".ncu-rep" in path.name else "a secret"
        say(f"warning: {path} holds {held}")
    if done.secrets and not remove_secrets:
        words = ["warpmeter", "rebuild", "--remove-secrets"]
        words += ["--experiment", experiment] if experiment else []
        words += ["--results", str(results)] if results != DEFAULT_RESULTS else []
        say(f"  Before you share the folder, run: {shlex.join(words)}")
    if done.secrets or done.redacted:
        say("  Revoke any that others could read. `warpmeter sync` replaces what MLflow shows.")
    for problem in done.problems:
        say(f"error: {problem}")
    say(
        f"Read {len(done.read_again):,} of {count_text(done.runs, 'run')} again, "
        f"and made {count_text(done.answers, 'answer')}."
    )
    if done.problems:
        raise typer.Exit(1)
