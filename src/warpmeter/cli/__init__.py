"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import importlib
import io
import pkgutil
import signal
import sys
from typing import Annotated

import typer

from warpmeter import __version__
from warpmeter.cli import commands
from warpmeter.cli.closed_pipe import forgive_closed_pipe
from warpmeter.support.errors import WarpmeterError, explained
from warpmeter.support.own_process import start_quickly


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"warpmeter {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """GPU hardware counters as data."""


def build_app(only: str | None = None) -> typer.Typer:
    """With every command, or with the one that `only` names: each takes 10 ms to set up."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    modules = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in modules if name.rstrip("_") == only] or modules:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        if hasattr(module, "register"):
            module.register(app)
        else:
            app.command(name.rstrip("_"))(getattr(module, name))
    return app


def main() -> None:
    start_quickly()
    # As an exception, SIGTERM runs the clean-up that ends the profiled program.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # A path that the terminal cannot encode is spelled out, as on standard error.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    forgive_closed_pipe()
    try:
        build_app(next(iter(sys.argv[1:]), None))(prog_name="warpmeter")
    except (WarpmeterError, OSError) as error:
        refusal = explained(error) if isinstance(error, OSError) else error
        print(f"error: {refusal}", file=sys.stderr)
        sys.exit(refusal.exit_status)
