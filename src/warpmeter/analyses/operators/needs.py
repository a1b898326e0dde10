"""From an operator's name, arguments and kernels to the work that it needs."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from warpmeter.analyses.operators import formulas
from warpmeter.analyses.operators.floors import Need as Need
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.operator_inputs import UNKNOWN, Argument, Tensor

# Winograd's F(4x4, 3x3) multiplies 36 times for 144 taps.
_FAST_CONVOLUTION = 4
# A trace gives no type for the tensors of a list, but their kernel's name does.
_TYPES_IN_NAMES = {
    r"OpaqueType<1|\bbool\b": "uint8",
    r"OpaqueType<2|BFloat16|c10::Half": "float16",
    r"OpaqueType<4|\bfloat\b": "float32",
    r"OpaqueType<8|\b(double|long)\b": "int64",
}


def need_of(
    operator: str, arguments: Sequence[Argument], kernels: Sequence[str] = ()
) -> Need | str:
    """Of one call that launched these kernels, or else the reason why it is not known."""

    def ran(kind: str) -> bool:
        return any(is_kind(kernel, kind) for kernel in kernels)

    if ran("compiled"):
        entry = {"formula": "fused", "family": "fused"} if ran("compiled-loop") else {}
    else:
        entry = dict(_entries().get(operator.removeprefix("aten::").rstrip("_"), {}))
    if not entry:
        return "no-formula"
    if any(map(_lacks_type, arguments)):
        types = (name for mark, name in _TYPES_IN_NAMES.items() if re.search(mark, str(kernels)))
        arguments = retyped(arguments, None, next(types, None))
    try:
        need = _evaluate(entry, arguments)
    except formulas.DependsOnDataError:
        return "depends-on-data"
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # A trace leaves out long lists, and other versions of PyTorch have other arguments.
        return "no-shapes"
    if need.precision == "fp32" and need.family and (ran("tensor") or ran("tf32")):
        need = replace(need, precision="tensor_tf32")
    if ran("fast-convolution"):
        need = replace(need, shortcut=_FAST_CONVOLUTION)
    return replace(need, family=entry["family"])


def retyped(arguments: Sequence[Argument], old: str | None, new: str | None) -> list[Argument]:
    """With each tensor of the `old` type in the `new` one."""
    return [
        retyped(one, old, new)
        if isinstance(one, list)
        else Tensor(new, one.sizes, one.strides)
        if isinstance(one, Tensor) and one.type == old
        else one
        for one in arguments
    ]


def _lacks_type(argument: Argument) -> bool:
    first = argument[0] if isinstance(argument, list) and argument else argument
    return isinstance(first, Tensor) and first.type is None


def _evaluate(entry: dict[str, Any], arguments: Sequence[Argument]) -> Need:
    named = {key: entry[key] for key in entry.keys() - {"formula", "family", "arguments"}}
    if "arguments" in entry:
        named |= dict(zip(entry["arguments"].split(), arguments, strict=False))
        named.pop("_", None)
        if UNKNOWN in named.values():
            raise ValueError("an argument was not kept")
        arguments = ()
    need: Need = getattr(formulas, entry["formula"])(*arguments, **named)
    return need


@cache
def _entries() -> dict[str, dict[str, Any]]:
    families = tomllib.loads(Path(formulas.__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        name.rstrip("_"): entry
        for family, entries in families.items()
        for entry in (one | {"family": family} for one in entries)
        for name in entry.pop("operators").split()
    }
