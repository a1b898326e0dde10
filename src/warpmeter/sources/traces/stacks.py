"""A trace's own events as `host_samples` and `host_stacks`, read off at many moments.

A stack is Python's frames if the trace has them, and otherwise its ranges and then its operators.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.sources.kineto.python import Frame, frame_of
from warpmeter.sources.traces.nesting import Nesting
from warpmeter.sources.traces.places import Places
from warpmeter.sources.traces.trace import NEVER, NO_TIME, Numbering, Thread, Trace
from warpmeter.support.blocking_calls import blocking_call
from warpmeter.support.columns import MISSING, Integers

# So many moments are spread evenly over the trace, and so many more over each kind of its events.
MOMENTS = 3_000
# Ranges that PyTorch opens by itself.
_PYTORCHS = (
    *("ProfilerStep", "Optimizer.", "enumerate(DataLoader)", "DistributedDataParallel"),
    *("FullyShardedDataParallel", "FSDP::", "nccl:", "Torch-Compiled Region", "## Call"),
)
_STATES = {"sleep": "sleeping", "wait": "waiting", None: None}


class Stacks:
    def __init__(self, trace: Trace, threads: Numbering[Thread], places: Places) -> None:
        self._trace, self._threads = trace, threads
        self._layers: list[tuple[Nesting, Callable[[str], Frame]]] = (
            [(Nesting(trace.frames, threads), frame_of)]
            if trace.frames
            else [(places.ranges, _range), (places.operators, _operator)]
        )
        self._stacks: Numbering[tuple[int, Frame]] = Numbering()
        self._known: dict[tuple[int, int, int], int] = {}

    def views(self, origin: int, first_process: int) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each trace of a run numbers its stacks from a multiple of 2**32."""
        start, end, _, _ = self._trace.work.columns()
        timed = (start != NO_TIME) & (end >= start)
        used = np.unique(np.concatenate([nesting.thread for nesting, _ in self._layers]))
        if calling := [self._threads[thread] for thread, _ in self._trace.calls.keys]:
            used = np.unique(calling) if np.isin(calling, used).any() else used[:0]
        if not len(used) or not timed.any():
            return
        spans = [
            (start[timed], end[timed]),
            *((n.start, n.end[n.end != NEVER]) for n, _ in self._layers),
        ]
        moments, lengths = _moments(spans)
        threads, base = list(self._threads), first_process << 32
        for number in used.tolist():
            stack = self._at(np.full(len(moments), number), moments)
            states = [*(_state(frame) for _, frame in self._stacks), None]
            process, thread = threads[number]
            count = len(moments)
            yield (
                "host_samples",
                {
                    "process": np.full(count, process + first_process),
                    "helper": np.zeros(count, bool),
                    "thread": pa.repeat(pa.scalar(thread, pa.int64()), count),
                    "time_ns": moments - origin,
                    "stands_for_ns": lengths,
                    "stack": pa.array(stack + base, mask=stack == MISSING),
                    "state": pa.array(states, pa.string()).take(stack % len(states)),
                },
            )
        rows = [
            (stack + base, None if caller == MISSING else caller + base, *frame)
            for (caller, frame), stack in self._stacks.items()
        ]
        names = ("stack", "caller", "function", "file", "line", "owner")
        yield "host_stacks", dict(zip(names, zip(*rows, strict=True), strict=False))

    def _at(self, thread: Integers, time: Integers) -> Integers:
        stack = np.full(len(time), MISSING)
        for layer, (nesting, _) in enumerate(self._layers):
            spans = nesting.innermost(thread, time)
            is_new = np.append(True, (np.diff(spans) != 0) | (np.diff(stack) != 0))
            pairs = zip(stack[is_new].tolist(), spans[is_new].tolist(), strict=True)
            stack = np.array([self._of(layer, *pair) for pair in pairs])[np.cumsum(is_new) - 1]
        return stack

    def _of(self, layer: int, outer: int, span: int) -> int:
        """The stack of a span and those around it, below the stack `outer`."""
        nesting, frame = self._layers[layer]
        new = []
        while span != MISSING and (layer, outer, span) not in self._known:
            new.append(span)
            span = int(nesting.parent[span])
        stack = self._known.get((layer, outer, span), outer)
        for span in reversed(new):
            stack = self._stacks[stack, frame(nesting.names[nesting.name[span]])]
            self._known[layer, outer, span] = stack
        return stack


def _moments(spans: list[tuple[Integers, Integers]]) -> tuple[Integers, Integers]:
    """One in each of many short times, and their lengths. A small trace is read exactly."""
    random, kinds = np.random.default_rng(0), [np.concatenate(each) for each in spans]
    first, last = (edge(np.concatenate(kinds)) for edge in (np.min, np.max))
    some = [random.choice(times, min(len(times), MOMENTS), replace=False) for times in kinds]
    even = first + np.arange(MOMENTS) * ((last - first) // MOMENTS)
    edges = np.unique(np.concatenate([even, [last], *some]))
    lengths = np.diff(edges)
    return edges[:-1] + random.integers(lengths), lengths


def _range(name: str) -> Frame:
    return name, None, None, "library" if name.startswith(_PYTORCHS) else "user"


def _operator(name: str) -> Frame:
    return name, None, None, "library"


@cache
def _state(frame: Frame) -> str | None:
    """Known only in a built-in function."""
    function, file, _, owner = frame
    if function == "Python GC":
        return "collecting"
    is_call = (
        owner == "python" and not file and not function.startswith(("dict.", "str.", "bytes."))
    )
    return _STATES[blocking_call(f"{function}(")] if is_call else None
