"""Flags for the options that `experiment/options.py` declares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from warpmeter.experiment.options import Declared, Options, declared, split_names

Command = Callable[..., None]


def with_options() -> Callable[[Command], Command]:
    """Turns a command's `options` parameter into a flag for each option."""
    offered = [one for one in declared(Options) if one.flags]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            values = {one.name: _value(one, given.pop(one.name)) for one in offered}
            command(options=Options(**values), **given)

        parameters: list[inspect.Parameter] = []
        for own in inspect.signature(command).parameters.values():
            if own.name == "options":
                parameters += map(_flag, offered)
            else:
                parameters.append(own.replace(kind=own.KEYWORD_ONLY))
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {one.name: one.annotation for one in parameters}
        return with_flags

    return decorate


def as_flags(options: Options) -> list[str]:
    """The words that give these options on a command line."""
    words = []
    for one in declared(Options):
        value = getattr(options, one.name)
        if one.flags and value != one.default:
            for item in value if one.is_list else [value]:
                words += [one.flags[0]] if item is True else [one.flags[0], str(item)]
    return words


def _flag(one: Declared) -> inspect.Parameter:
    option = one.option
    several = " Separate them by commas." if option.split == "names" else " Repeatable."
    flag = typer.Option(
        *one.flags,
        help=option.help + several * one.is_list,
        metavar=option.metavar,
        min=option.least,
        max=option.most,
    )
    kind, default = (list[str] | None, None) if one.is_list else (one.type, one.default)
    return inspect.Parameter(
        one.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag]
    )


def _value(one: Declared, given: Any) -> Any:
    if not one.is_list:
        return given
    return split_names(given or ()) if one.option.split == "names" else tuple(given or ())
