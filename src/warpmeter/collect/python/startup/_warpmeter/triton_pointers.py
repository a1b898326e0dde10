"""Which of a Triton kernel's pointers it reads through, from its intermediate code."""

from __future__ import annotations

import re

_VALUE = re.compile(r"%[\w.$-]+")
_POINTER = re.compile(r"(%[\w.$-]+): !tt\.(?:ptr|tensordesc)")
_CARRIED = re.compile(r"(%[\w.$-]+) = (%[\w.$-]+)")
_STORE = re.compile(r"\s*tt\.(?:descriptor_)?store ")
_ADDRESS = re.compile(r" = tt\.(?:addptr|splat|broadcast|expand_dims|bitcast|advance|make_tensor_)")


def read_pointers(code: str) -> list[bool]:
    """For each pointer among its arguments. False only where it is sure to be stored to alone."""
    head, *lines = code[code.index("tt.func public") :].splitlines()
    return [_is_read(pointer, lines) for pointer in _POINTER.findall(head)]


def _is_read(pointer: str, lines: list[str]) -> bool:
    derived, carried = {pointer}, []
    for line in lines:
        values = _VALUE.findall(line)
        if " scf.for " in line:
            # A loop's results are followed with its pointers, and each must keep its place.
            carried = _CARRIED.findall(line.partition("iter_args")[2])
            if inner := {name for name, start in carried if start in derived}:
                derived |= {values[0], *inner}
        elif derived.isdisjoint(values) or _STORE.match(line):
            continue
        elif _ADDRESS.search(line):
            derived.add(values[0])
        elif "scf.yield" not in line or [one in derived for one in values] != [
            name in derived for name, _ in carried
        ]:
            return True
    return False
