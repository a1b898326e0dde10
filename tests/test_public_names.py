"""Commands, flags, views, columns and the Python API are promises: they are added, never removed.

To pin new ones: python tests/test_public_names.py
"""

import dataclasses
import inspect
from pathlib import Path

import typer
from test_views_reference import INTERNAL

import warpmeter
from warpmeter.cli import build_app
from warpmeter.outputs.sql.connection import connect
from warpmeter.store.results import Results

PINNED = Path(__file__).with_name("public_names.txt")


def command_names(command, path="warpmeter"):
    yield f"command {path}"
    for parameter in command.params:
        for flag in (*parameter.opts, *parameter.secondary_opts):
            if flag.startswith("-"):
                yield f"flag {path} {flag}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from command_names(subcommand, f"{path} {name}")


def column_names():
    connection = connect(Results(PINNED.with_name("no results")))
    for (view,) in connection.sql("SHOW TABLES").fetchall():
        if view in INTERNAL:
            continue
        for column, kind, *_ in connection.sql(f"DESCRIBE {view}").fetchall():
            # The type of `param` follows the parameters that were swept.
            yield f"column {view}.{column}" + ("" if column == "param" else f" {kind}")


def python_names(value, path):
    yield f"python {path}"
    if inspect.isfunction(value):
        parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
        for place, parameter in enumerate(parameters):
            positional = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
            yield f"python {path}({parameter.name}{positional})"
    elif dataclasses.is_dataclass(value):
        yield from (f"python {path}.{field.name}" for field in dataclasses.fields(value))
    elif inspect.isclass(value):
        for name, member in vars(value).items():
            if not name.startswith("_"):
                yield from python_names(member, f"{path}.{name}")


def public_names():
    names = {*command_names(typer.main.get_command(build_app())), *column_names()}
    for name in warpmeter.__all__:
        names.update(python_names(getattr(warpmeter, name), f"warpmeter.{name}"))
    return names


def pinned_names():
    return set(PINNED.read_text().splitlines())


def test_no_public_name_is_gone():
    pinned = pinned_names()

    assert {name.split()[0] for name in pinned} == {"command", "flag", "column", "python"}
    assert sorted(pinned - public_names()) == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{name}\n" for name in sorted(pinned_names() | public_names())))
