"""Reads PID.uses and PID.inputs, which `native/tags.hpp` and `native/tagger.h` lay out."""

from collections.abc import Iterator
from itertools import islice

import msgspec
import numpy as np

from warpmeter.collect.rows.arrays import Array, Mask, take
from warpmeter.support.operator_inputs import UNKNOWN, Argument, Tensor

USE = 1 << 30
ROW = np.dtype([(name, "<i8") for name in ("place", "inputs", "continues", "allocated")])
_NONE, _UNKNOWN, _BOOL, _REAL, _INTEGER, _LIST, _TENSOR = range(7)
# c10::ScalarType, which only grows.
_TYPES = dict(
    enumerate(
        """uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool
        qint8 quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16
        float8_e5m2 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64
        uint1 uint2 uint3 uint4 uint5 uint6 uint7 int1 int2 int3 int4 int5 int6 int7
        float8_e8m0fnu float4_e2m1fn_x2""".split()  # noqa: SIM905
    )
)


class Uses:
    """A use is an operator at one place, with one list of arguments."""

    def __init__(self, uses: bytes, inputs: bytes) -> None:
        self._rows = np.frombuffer(uses, ROW, len(uses) // ROW.itemsize)
        self._words = np.frombuffer(inputs, "<i8", len(inputs) // 8)

    def __len__(self) -> int:
        return len(self._rows)

    def has(self, tags: Array) -> Mask:
        return (tags >= USE) & (tags < USE + len(self))

    def field(self, name: str, tags: Array) -> Array:
        """0 for a tag that is no use."""
        return take(self._rows[name], np.where(self.has(tags), tags.astype(np.int64) - USE, -1))

    def places(self, tags: Array) -> Array:
        return np.where(self.has(tags), self.field("place", tags), tags)

    def arguments(self, inputs: int) -> str:
        """As in the view `operator_inputs`."""
        words = self._words[inputs : inputs + self._words[inputs - 1]]
        return msgspec.json.encode(list(_arguments(iter(words.tolist())))).decode()


def _arguments(words: Iterator[int]) -> Iterator[Argument]:
    for head in words:
        kind, number = head & 0xFF, head >> 16
        if kind == _TENSOR:
            sizes, strides = tuple(islice(words, number)), tuple(islice(words, number))
            yield Tensor(_TYPES.get(head >> 8 & 0xFF), sizes, strides)
        elif kind == _LIST:
            yield list(islice(_arguments(words), number))
        elif kind == _INTEGER:
            yield next(words, UNKNOWN)
        else:
            yield {_NONE: None, _BOOL: bool(number), _REAL: float(number)}.get(kind, UNKNOWN)
