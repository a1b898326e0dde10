"""Where in the user's source things happen, and what they are called there."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Callable, Iterator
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


def loop_start() -> str:
    """The user's outermost loop, or the user's call of a library's."""
    place = "the loop"
    for frame in frames():
        loop = _loop(frame)
        if is_users(frame):
            place = place_of(frame.f_code, loop.lineno if loop else frame.f_lineno)
        if loop:
            break
    return place


def name_of(value: object, default: str) -> str:
    """As the user's outermost code knows it: a variable, or an attribute of one."""
    for frame in filter(is_users, frames()):
        variables = dict(frame.f_locals)
        known = {
            f"{name}.{attribute}": inner
            for name, outer in variables.items()
            for attribute, inner in getattr(outer, "__dict__", {}).get("_modules", {}).items()
        }
        for name, one in {**variables, **known}.items():
            if one is value:
                return name
    return default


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
