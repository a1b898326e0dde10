"""Sorts the events of a PyTorch trace by what they are."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, cast

import msgspec

from warpmeter.sources.kineto.header import read_header
from warpmeter.sources.kineto.inputs import arguments_text
from warpmeter.sources.kineto.messages import RANGE_PREFIX, MessageReader
from warpmeter.sources.kineto.python import frame_of, module_of, plain_frame
from warpmeter.sources.kineto.work import WorkArguments, describe
from warpmeter.sources.kineto.xla import XlaReader
from warpmeter.sources.ncu.export import ExportError, NoWorkError, quoted
from warpmeter.sources.traces.chrome import Event
from warpmeter.sources.traces.trace import NO_TIME, CountedKernel, Thread, Trace
from warpmeter.support.columns import MISSING
from warpmeter.support.cuda_calls import plain_name
from warpmeter.support.findings import finding
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.signatures import kernel_name

BACKWARD_STEP = "autograd::engine::evaluate_function"
# Before PyTorch 1.12, these ranges had the category of operators.
_RANGES = ("ProfilerStep#", "Optimizer.")
_STEP_NUMBER = re.compile(r"(?<=^ProfilerStep)#\d+$")
_METRIC = re.compile(r"[a-z0-9]+__\w+")
_EMPTY = msgspec.Raw(b"[]")


class _Arguments(msgspec.Struct, gc=False):
    correlation: int = MISSING
    sequence: int = msgspec.field(name="Sequence number", default=MISSING)
    forward_thread: int = msgspec.field(name="Fwd thread id", default=0)
    types: msgspec.Raw = msgspec.field(name="Input type", default=_EMPTY)
    sizes: msgspec.Raw = msgspec.field(name="Input Dims", default=_EMPTY)
    strides: msgspec.Raw = msgspec.field(name="Input Strides", default=_EMPTY)
    values: msgspec.Raw = msgspec.field(name="Concrete Inputs", default=_EMPTY)


_arguments = msgspec.json.Decoder(_Arguments, strict=False).decode
_work_arguments = msgspec.json.Decoder(WorkArguments, strict=False).decode


class KinetoReader:
    def __init__(self) -> None:
        self._trace, self._xla, self._messages = Trace(), XlaReader(), MessageReader()
        self._readers: dict[str | None, Callable[[Event, str, int, int], None]] = {
            **dict.fromkeys(("kernel", "Kernel"), self._work),
            **dict.fromkeys(("gpu_memcpy", "Memcpy", "gpu_memset", "Memset"), self._work),
            **dict.fromkeys(("cuda_runtime", "cuda_driver", "Runtime"), self._call),
            **dict.fromkeys(("cpu_op", "Operator"), self._operator),
            "user_annotation": self._range,
            "python_function": self._function,
            "cuda_profiler_range": self._counters,
        }

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.cat is None:
                self._xla.add(event)
            elif (read := self._readers.get(event.cat)) and event.ph == "X":
                try:
                    if event.ts is None or event.dur is None or event.name is None:
                        raise ValueError("it needs a name, a ts and a dur")
                    start = round(event.ts * 1000)
                    read(event, event.name, start, start + round(event.dur * 1000))
                except (ValueError, ArithmeticError) as error:
                    raise ExportError(
                        None,
                        f"the {event.cat} event {quoted(event.name or '')} is malformed ({error})",
                        "Import the trace as PyTorch wrote it.",
                    ) from error

    def finish(self, header: dict[str, Any]) -> Trace:
        trace = self._trace
        if self._xla.trace.work and not trace.work:
            return self._xla.finish()
        if not trace.work and not trace.counted:
            raise NoWorkError(
                "Trace it with torch.profiler.profile(activities=[ProfilerActivity.CPU, "
                "ProfilerActivity.CUDA]), and then export_chrome_trace().",
            )
        trace.kinds = [describe(*cast(Any, key)) for key in trace.work.keys]
        trace.messages = self._messages.finish(trace)
        read_header(header, trace)
        if trace.counted:
            evidence = f"It has the counters of {len(trace.counted)} launches."
            trace.findings.append(finding("import-counters-untimed", evidence))
        if trace.functions:
            evidence = "The trace was made with with_stack=True."
            trace.findings.append(finding("import-function-lines", evidence))
        return trace

    def _work(self, event: Event, name: str, start: int, end: int) -> None:
        arguments = _work_arguments(event.args)
        link, arguments.correlation = arguments.correlation, MISSING
        key = (event.cat, name, event.pid, event.tid, msgspec.structs.astuple(arguments))
        self._trace.work.add(start if start or end else NO_TIME, end, key, link)
        if is_kind(name, "communication"):
            self._messages.add_kernel(link, event.args)

    def _call(self, event: Event, name: str, start: int, end: int) -> None:
        key = (_thread(event.tid), _plain_name(name))
        self._trace.calls.add(start, end, key, _arguments(event.args).correlation)

    def _operator(self, event: Event, name: str, start: int, end: int) -> None:
        if name.startswith(_RANGES):
            return self._range(event, name, start, end)
        arguments, thread = _arguments(event.args), _thread(event.tid)
        if name.startswith(BACKWARD_STEP):
            key = (thread, str(arguments.forward_thread))
            self._trace.backward.add(start, end, key, arguments.sequence)
        link = MISSING if arguments.forward_thread else arguments.sequence
        text = _inputs(arguments)
        self._trace.inputs_of.append(self._trace.inputs[text] if text else MISSING)
        return self._trace.operators.add(start, end, (thread, name), link)

    def _range(self, event: Event, name: str, start: int, end: int) -> None:
        """Without their numbers, the profiler's steps are one range that repeats."""
        self._trace.ranges.add(start, end, (_thread(event.tid), _STEP_NUMBER.sub("", name)))
        if name.startswith(RANGE_PREFIX):
            inputs = _inputs(_arguments(event.args))
            self._messages.add_range(start, end, (_thread(event.tid), name), inputs)

    def _function(self, event: Event, name: str, start: int, end: int) -> None:
        thread, name = _thread(event.tid), plain_frame(name)
        if module := module_of(name):
            return self._trace.modules.add(start, end, (thread, module))
        _, file, line, owner = frame_of(name)
        if owner == "user":
            self._trace.functions.add(start, end, (thread, f"{file}:{line}"))
        return self._trace.frames.add(start, end, (thread, name))

    def _counters(self, event: Event, name: str, start: int, end: int) -> None:
        """Kineto makes these events' times up: it spreads them evenly over the trace."""
        values = {
            metric: msgspec.convert(value, float, strict=False)
            for metric, value in msgspec.json.decode(event.args, type=dict).items()
            if _METRIC.match(metric) and value is not None
        }
        self._trace.counted.append(CountedKernel(kernel_name(name), values))


def _inputs(arguments: _Arguments) -> str | None:
    if arguments.sizes is _EMPTY:
        return None
    given = (arguments.types, arguments.sizes, arguments.strides, arguments.values)
    return arguments_text(*map(bytes, given))


_plain_name = lru_cache(maxsize=1024)(plain_name)


@lru_cache(maxsize=1024)
def _thread(tid: int | str | None) -> Thread:
    """A file is one process. Older releases wrote a thread's number as text, of up to 64 bits."""
    digits = re.search(r"-?\d{1,18}", str(tid))
    return Thread(0, int(digits[0]) if digits else None)
