"""Where in the user's source things happen, and what they are called there."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType

from ..owners import USER, own_owners, owner_of, short_file

LOOPS = (ast.For, ast.While)
# Hydra, for one, changes the folder later.
_FOLDER = str(Path.cwd())
_OWN = str(Path(__file__).parents[1])


def frames() -> list[FrameType]:
    """Of the present call, outermost first."""
    found = []
    # Its own frame would make a cycle, which would keep every caller's tensors alive.
    frame: FrameType | None = sys._getframe(1)
    while frame:
        found.append(frame)
        frame = frame.f_back
    return [one for one in reversed(found) if not one.f_code.co_filename.startswith(_OWN)]


def is_users(frame: FrameType) -> bool:
    return owner_of(frame.f_code.co_filename, own_owners()) == USER


def here() -> str:
    """The user's line that led to the present call, such as `train.py:12`."""
    frame = next(filter(is_users, reversed(frames())), None)
    return place_of(frame.f_code, frame.f_lineno) if frame else "the start of the program"


def is_within(package: str) -> bool:
    return any(one.f_globals.get("__name__", "").startswith(package) for one in frames())


def is_in_loop() -> bool:
    return any(map(_loop, frames()))


def before_loop(values: Sequence[object]) -> tuple[str, str]:
    """A place for a new line, and the name that one of the values has there.

    That is the user's outermost loop, or else the nearest call that leads to it.
    """
    places = []
    for frame in frames():
        loop = _loop(frame)
        if is_users(frame):
            places.append((frame, place_of(frame.f_code, loop.lineno if loop else frame.f_lineno)))
        if loop:
            break
    for frame, place in reversed(places):
        names = _names(frame)
        if name := next((names[id(one)] for one in values if id(one) in names), None):
            return place, name
    return places[-1][1] if places else "the loop", f"<your {type(values[0]).__name__}>"


def _names(frame: FrameType) -> dict[int, str]:
    """Of its variables, and of their attributes."""
    variables = {**frame.f_globals, **frame.f_locals}
    names = {}
    for name, outer in variables.items():
        own = dict(getattr(outer, "__dict__", {}))
        # That is where PyTorch keeps a module's parts. The package `transformers` has a set there.
        parts = own["_modules"] if isinstance(own.get("_modules"), dict) else {}
        for attribute, inner in {**own, **parts}.items():
            is_index = not str(attribute).isidentifier()
            key = attribute if str(attribute).isdigit() else repr(attribute)
            names[id(inner)] = f"{name}[{key}]" if is_index else f"{name}.{attribute}"
    return names | {id(one): name for name, one in variables.items()}


def before_closing_code(leave: Callable[[bool], None]) -> None:
    """Calls `leave` at each line after the present loop, with whether it is in a `finally`.

    Python 3.12 can do so at no cost to the loop. An older one would slow every call down.
    """
    monitoring = getattr(sys, "monitoring", None)
    free = (n for n in (4, 3) if monitoring and not monitoring.get_tool(n))
    if not monitoring or not (tool := next(free, None)):
        return
    final: dict[CodeType, set[int]] = {}
    after: dict[CodeType, int] = {}
    for frame in frames():
        tries = (node for node in _around(frame) if isinstance(node, ast.Try))
        loop = _loop(frame)
        outside = (node for node in tries if not loop or node.lineno < loop.lineno)
        lines = {node.finalbody[0].lineno for node in outside if node.finalbody}
        final[frame.f_code] = lines if is_users(frame) else set()
        after[frame.f_code] = (loop.end_lineno if loop else None) or frame.f_lineno
        if loop:
            break

    def on_line(code: CodeType, line: int) -> object:
        if line <= after[code] and line not in final[code]:
            return monitoring.DISABLE
        leave(line in final[code])
        return None

    monitoring.use_tool_id(tool, "warpmeter")
    monitoring.register_callback(tool, monitoring.events.LINE, on_line)
    for code in after:
        monitoring.set_local_events(tool, code, monitoring.events.LINE)


def place_of(code: CodeType, line: int | None = None) -> str:
    return f"{short_file(code.co_filename, _FOLDER)}:{line or code.co_firstlineno}"


def _loop(frame: FrameType) -> ast.stmt | None:
    return next((node for node in _around(frame) if isinstance(node, LOOPS)), None)


def _around(frame: FrameType) -> Iterator[ast.stmt]:
    """The statements of its own function that hold its line, outermost first."""
    code = frame.f_code
    first = 0 if code.co_name == "<module>" else code.co_firstlineno
    for node in _blocks(code.co_filename):
        if first <= node.lineno <= frame.f_lineno <= (node.end_lineno or 0):
            yield node


@lru_cache(None)
def _blocks(file: str) -> list[ast.stmt]:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return []
    return [node for node in ast.walk(tree) if isinstance(node, (*LOOPS, ast.Try))]
