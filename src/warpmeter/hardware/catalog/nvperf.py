"""Calls into libnvperf_host.so, the part of CUPTI that knows each chip's counters.

CUPTI's own host API wraps this library, but is missing before 12.6 and needs a GPU from 13.2.
"""

import ctypes
from collections.abc import Mapping
from ctypes import c_char_p, c_size_t, c_void_p
from functools import cache
from typing import Any

from warpmeter.toolchains.cache import ToolchainError
from warpmeter.toolchains.cupti import find_cupti


class NvperfError(ToolchainError):
    """A call returned a status other than success."""


def declared_size(structure: type[ctypes.Structure]) -> int:
    """A structure's size as the library counts it: without the padding at its end."""
    last = getattr(structure, structure._fields_[-1][0])
    return int(last.offset + last.size)


@cache
def _parameters(fields: tuple[tuple[str, Any], ...]) -> type[ctypes.Structure]:
    header = (("structSize", c_size_t), ("pPriv", c_void_p))
    return type("Parameters", (ctypes.Structure,), {"_fields_": [*header, *fields]})


def filled_parameters(fields: Mapping[str, Any]) -> ctypes.Structure:
    """The fields come in the header's order: a ctypes value for an input, and a ctypes type for an
    output or for an input that is left at zero.
    """
    inputs = {name: value for name, value in fields.items() if not isinstance(value, type)}
    types: list[tuple[str, Any]] = [
        (name, type(each) if name in inputs else each) for name, each in fields.items()
    ]
    structure = _parameters(tuple(types))
    return structure(structSize=declared_size(structure), **inputs)


def address(array: "ctypes.Array[Any]") -> c_void_p:
    return ctypes.cast(array, c_void_p)


def chip_fields(chip: str, sampled: bool) -> tuple[str, dict[str, Any]]:
    """The prefix of the calls that open a chip, and the fields that name it to them.

    The `Device` calls are behind CUPTI's PM sampling. Its headers leave them out.
    """
    name = {"chip": c_char_p(chip.encode())}
    return ("Device", name) if sampled else ("CUDA", {**name, "availability": c_void_p})


class Nvperf:
    def __init__(self, cupti: str) -> None:
        self.version = cupti
        path = find_cupti(cupti).libnvperf_host
        try:
            self._library = ctypes.CDLL(str(path))
        except OSError as error:
            raise ToolchainError(
                f"cannot load CUPTI {cupti}: {error}",
                f"If {path.parent.parent} is in warpmeter's cache, delete it to fetch it again.",
            ) from None
        self.call("InitializeHost")

    def has(self, function: str) -> bool:
        return hasattr(self._library, f"NVPW_{function}")

    def call(self, function: str, **fields: Any) -> Any:
        """Calls NVPW_`function` and returns its parameter structure."""
        parameters = filled_parameters(fields)
        if status := getattr(self._library, f"NVPW_{function}")(ctypes.byref(parameters)):
            raise NvperfError(f"NVPW_{function} of CUPTI {self.version} returned status {status}")
        return parameters


@cache
def nvperf(cupti: str) -> Nvperf:
    return Nvperf(cupti)
