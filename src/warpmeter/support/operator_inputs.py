"""The arguments of an operator's call, as the view `operator_inputs` holds them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import msgspec

# Stands for a value that was not kept, as a real number other than 0 and 1 is not.
UNKNOWN = "?"
# Of a list's tensors, in `shapes`.
MOST_SHOWN = 3


class Tensor(msgspec.Struct, frozen=True, gc=False):
    type: str | None
    """PyTorch's name for it, such as `bfloat16`."""
    sizes: tuple[int, ...]
    strides: tuple[int, ...] | None = None

    @property
    def bytes(self) -> int | None:
        """An expanded dimension counts once."""
        if not (bits := re.search(r"\d+|^bool$", self.type or "")):
            return None
        strides = self.strides or (1,) * len(self.sizes)
        sizes = (n if stride else min(n, 1) for n, stride in zip(self.sizes, strides, strict=True))
        return math.prod(sizes) * (1 if bits[0] == "bool" else max(1, int(bits[0]) // 8))

    def __str__(self) -> str:
        return f"{self.type or ''}[{','.join(map(str, self.sizes))}]"


Argument: TypeAlias = "Tensor | list[Argument] | int | float | str | None"


def parse(arguments: str) -> list[Argument]:
    return list(map(_argument, msgspec.json.decode(arguments)))


def _argument(value: Any) -> Argument:
    if isinstance(value, list):
        return list(map(_argument, value))
    return msgspec.convert(value, Tensor) if isinstance(value, dict) else value


def input_columns(keys: Sequence[int], arguments: Sequence[str]) -> dict[str, Sequence[object]]:
    shapes = [", ".join(_shapes(parse(each))) for each in arguments]
    return {"inputs": keys, "shapes": shapes, "arguments": arguments}


def _shapes(arguments: Iterable[Argument]) -> Iterable[str]:
    for value in arguments:
        if isinstance(value, Tensor):
            yield str(value)
        elif isinstance(value, list) and (inside := list(_shapes(value))):
            if len(inside) > MOST_SHOWN:
                inside[MOST_SHOWN - 1 :] = [f"... {len(inside)} tensors"]
            yield f"({', '.join(inside)})"
