"""What a reader takes from a trace. Nothing else of the file is ever stored."""

from array import array
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from warpmeter.support.columns import MISSING, Integers
from warpmeter.support.findings import Finding

Key = TypeVar("Key", bound=Hashable)
Triple = tuple[int, int, int]


class Numbering(dict[Key, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Key) -> int:
        number = self[key] = len(self)
        return number


class Events(Generic[Key]):
    """Stretches of time, at 32 bytes each: what they have in common is stored once, as a key."""

    def __init__(self) -> None:
        self.keys: Numbering[Key] = Numbering()
        self._numbers = array("q")

    def __len__(self) -> int:
        return len(self._numbers) // 4

    def add(self, start: int, end: int, key: Key, link: int = MISSING) -> None:
        """`link` ties GPU work to its call, and a backward operator to its forward one."""
        self._numbers.fromlist([start, end, self.keys[key], link])

    def columns(self) -> tuple[Integers, Integers, Integers, Integers]:
        """The starts, ends, numbers of the keys, and links."""
        start, end, key, link = np.frombuffer(self._numbers, np.int64).reshape(-1, 4).T
        return start, end, key, link


class Thread(NamedTuple):
    process: int
    thread: int | None


Named = tuple[Thread, str]


class Work(NamedTuple):
    """A kernel, copy or memset, without its time. The fields are columns of its view."""

    view: str
    process: int
    device: int | None
    stream: int | None
    context: int | None = None
    kernel: str | None = None
    symbol: str | None = None
    grid: Triple | None = None
    block: Triple | None = None
    cluster: Triple | None = None
    registers: int | None = None
    static_shared_bytes: int | None = None
    dynamic_shared_bytes: int | None = None
    local_bytes: int | None = None
    bytes: int | None = None
    direction: str | None = None
    host_memory: str | None = None
    operator: str | None = None
    module: str | None = None
    phase: str | None = None
    python_file: str | None = None
    python_line: int | None = None


class Message(NamedTuple):
    """The fields are columns of `messages`."""

    operation: str | None
    bytes: int | None
    is_piece: bool
    communicator: str | None = None
    ranks: int | None = None


@dataclass(frozen=True)
class Card:
    gpu: str | None = None
    compute_capability: str | None = None
    sm_count: int | None = None
    l2_bytes: int | None = None
    sm_clock_hz: float | None = None


@dataclass(frozen=True)
class CountedKernel:
    kernel: str
    values: dict[str, float]


@dataclass
class Trace:
    """One file. Times are in nanoseconds, and count from `base_ns`."""

    base_ns: int = 0
    rank: int | None = None
    world_size: int | None = None
    card: Card = Card()
    work: Events[Hashable] = field(default_factory=Events)
    kinds: list[Work] = field(default_factory=list)
    """What each key of `work` stands for."""
    messages: dict[int, Message] = field(default_factory=dict)
    """By the links of their kernels."""
    calls: Events[Named] = field(default_factory=Events)
    ranges: Events[Named] = field(default_factory=Events)
    operators: Events[Named] = field(default_factory=Events)
    inputs: Numbering[str] = field(default_factory=Numbering)
    """The operators' distinct arguments, as in `operator_inputs`."""
    inputs_of: "array[int]" = field(default_factory=lambda: array("q"))
    """The number of each operator's arguments, or MISSING. It may end early."""
    backward: Events[Named] = field(default_factory=Events)
    """The autograd engine's steps. Their name stands for the thread of their forward pass."""
    modules: Events[Named] = field(default_factory=Events)
    functions: Events[Named] = field(default_factory=Events)
    """The user's own Python functions, named `FILE:LINE`."""
    frames: Events[Named] = field(default_factory=Events)
    """All Python functions, as PyTorch names them."""
    counted: list[CountedKernel] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def first_ns(self) -> int:
        """When its first GPU work starts, or else its first call."""
        starts = (self.work or self.calls).columns()[0]
        timed = starts[starts != NO_TIME]
        return self.base_ns + (int(timed.min()) if len(timed) else 0)


# The start of GPU work whose time the tool lost, and the end of a range that was never closed.
NO_TIME = -(2**62)
NEVER = 2**62
