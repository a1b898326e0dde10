"""What the collectors of a running program are told to do. Each reads it every few milliseconds."""

import os
import struct
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from warpmeter.support.periodic import periodically

# As native/window.cpp reads them: the wish, when the orders lapse, and the anchors.
MOST_ANCHORS = 64
_WISH_AT, _LAPSE_AT, _ANCHORS_AT = 0, 8, 16
# How long a program that warpmeter did not start goes on being recorded once warpmeter is gone.
LEASE_S = 3.0
# In the place of an anchor's identity, as in native/window.hpp.
ANY_GRAPH = 2


class Wish(IntEnum):
    TRACE = 0
    PAUSE = 1
    END = 2


class Anchor(NamedTuple):
    """In a pause, every `every`-th launch of `identity` gets an event."""

    pid: int
    identity: int
    every: int


class Orders:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.wish = Wish.TRACE
        path.write_bytes(bytes(_ANCHORS_AT))

    def give(self, wish: Wish) -> None:
        self.wish = wish
        self._write(_WISH_AT, [wish])

    def anchor(self, anchors: Sequence[Anchor]) -> None:
        padded = [*anchors, *[Anchor(0, 0, 0)] * MOST_ANCHORS][:MOST_ANCHORS]
        self._write(_ANCHORS_AT, list(chain.from_iterable(padded)))

    def leased(self) -> AbstractContextManager[None]:
        """They lapse unless this process keeps running, however it ends or is stopped."""

        def renew() -> None:
            self._write(_LAPSE_AT, [time.monotonic_ns() + round(LEASE_S * 1e9)])

        renew()
        return periodically(LEASE_S / 10, renew)

    def _write(self, offset: int, numbers: Sequence[int]) -> None:
        with self.path.open("r+b") as file:
            os.pwrite(file.fileno(), struct.pack(f"<{len(numbers)}q", *numbers), offset)
