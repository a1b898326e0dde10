"""Whose code an instruction of XLA is, from the texts that `native/xla.hpp` logs of it."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple, TypeVar

from warpmeter.collect.logs import ProcessRecords, Record
from warpmeter.collect.python.startup._warpmeter.owners import owner_of, owners, short_file
from warpmeter.support.xla_names import named

Item = TypeVar("Item")

FIRST_TAG = 1 << 31

_OPERATION = re.compile(r'^.*? = .*? ([a-z][\w-]*)\(.*?\bop_name="((?:[^"\\]|\\.)*)"', re.MULTILINE)
# The dashes are a frame's depth. The innermost one is followed by the end of the operation's name.
_FRAME = re.compile(r"^(?:(-+) )?(\S.*?):(\d+)(?::\d+)?(?:\[(.*?)\])?(?: (.*))?$", re.MULTILINE)
# A fusion is named for the first of these that it has, since the rest comes almost for free.
_MAIN = (
    "dot",
    "convolution",
    "custom-call",
    "sort",
    "scatter",
    "reduce",
    "reduce-window",
    "gather",
)
# These do no work, and one is shared among modules.
_IDLE = ("parameter", "constant", "broadcast", "bitcast", "iota", "tuple", "get-tuple-element")
_OWNERS = owners(None, False)


class Frame(NamedTuple):
    file: str
    line: int


def xla_meanings(log: ProcessRecords) -> list[Record]:
    """Columns of `launches` for each tag, from FIRST_TAG on."""
    records = {record["tag"]: record for record in log.of("xla")}
    meanings: list[Record] = [{}] * (max(records, default=0) + 1 - FIRST_TAG)
    for tag, record in records.items():
        if program := records.get(record.get("program")):
            meanings[tag - FIRST_TAG] = _meaning(record["texts"][1:], program)
    return meanings


def _meaning(texts: Sequence[str], program: Record) -> Record:
    code = "\n".join(text for text in texts if not text.startswith("\n-"))
    names = _main_names(_OPERATION.findall(code))
    if not names:
        return {}
    parts = [*map(named, names)]
    modules = [part.module.split(".") for part in parts if part.module]
    phases = {part.phase for part in parts}
    common = next((text for text in program["texts"][2:]), "")
    outer = [Frame(html.unescape(file), int(n)) for _, file, n, *_ in _FRAME.findall(common)]
    stacks = _stacks(next((text for text in texts if text.startswith("\n-")), ""))
    own = [outer + stack for end, stack in stacks if f"/{names[-1]}".endswith(end)] or [outer]
    frames = _shared_start(own)[::-1]
    place = max(frames, key=lambda frame: owner_of(frame.file, _OWNERS), default=None)
    return {
        "operator": " + ".join(sorted({part.operator for part in parts if part.operator})) or None,
        "module": ".".join(_shared_start(modules)) or None,
        "phase": next((one for one in ("backward", "recompute", "forward") if one in phases), None),
        "python_file": place and short_file(place.file, program["folder"]),
        "python_line": place and place.line,
    }


def _main_names(operations: Sequence[tuple[str, str]]) -> list[str]:
    for main in _MAIN:
        if names := [name for opcode, name in operations if opcode == main]:
            return names
    working = [name for opcode, name in operations if opcode not in (*_IDLE, "fusion")]
    return working or [name for opcode, name in operations if opcode != "parameter"]


def _stacks(tree: str) -> Iterator[tuple[str, list[Frame]]]:
    """For each operation, the end of its name and its frames, the outermost first."""
    lines = _FRAME.findall(tree)
    stack: list[Frame] = []
    for (depth, file, line, _, end), following in zip(lines, [*lines[1:], [""]], strict=False):
        stack = [*stack[: len(depth) - 1], Frame(html.unescape(file), int(line))]
        if end or len(following[0]) <= len(depth):
            yield end and f"/{html.unescape(end)}", stack


def _shared_start(paths: Sequence[Sequence[Item]]) -> list[Item]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*paths, strict=False))
    return [column[0] for column in columns]
