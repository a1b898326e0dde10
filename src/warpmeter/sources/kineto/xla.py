"""The GPU's work in a trace of XLA's profiler, as JAX and TensorFlow write it.

Its events have no category. What they are is in their arguments, as text such as `regs:32`.
"""

import re

import msgspec

from warpmeter.sources.traces.chrome import Event
from warpmeter.sources.traces.trace import Trace, Triple, Work
from warpmeter.support.signatures import kernel_name
from warpmeter.support.xla_names import named

_DEVICE = re.compile(r"/device:GPU:(\d{1,9})")
_STREAM = re.compile(r"Stream #(\d{1,18})")
_DETAIL = re.compile(r"(\w+):([\w,]+)")
_ENDS = re.compile(r"Memcpy([HDP])2([HDP])")
# A graph's kernels all have the graph for their instruction.
_NUMBER = re.compile(r"(\.\d+)+$|^command_buffer.*")
_PLACES = {"H": "host", "D": "device", "P": "peer"}


class _Arguments(msgspec.Struct, gc=False):
    name: str = ""
    hlo_op: str = ""
    kernel_details: str | None = None
    memcpy_details: str | None = None
    memset_details: str | None = None


_arguments = msgspec.json.Decoder(_Arguments, strict=False).decode


class XlaReader:
    def __init__(self) -> None:
        self.trace = Trace()
        self._names: dict[tuple[object, object], str] = {}

    def add(self, event: Event) -> None:
        """Any other event is passed over, whatever it holds."""
        try:
            given = _arguments(event.args)
        except msgspec.DecodeError:
            return
        if event.ph == "M" and event.name in ("process_name", "thread_name"):
            self._names[event.pid, event.tid if event.name == "thread_name" else None] = given.name
        details = given.kernel_details, given.memcpy_details, given.memset_details
        if event.ph == "X" and event.ts is not None and event.name and any(details):
            start = round(event.ts * 1000)
            key = event.name, event.pid, event.tid, *details, given.hlo_op, given.name
            self.trace.work.add(start, start + round((event.dur or 0) * 1000), key)

    def finish(self) -> Trace:
        self.trace.kinds = [self._describe(*key) for key in self.trace.work.keys]  # type: ignore[misc]
        return self.trace

    def _describe(self, name: str, pid: object, tid: object, *more: str | None) -> Work:
        *texts, instruction, scope = more
        device, stream = (
            int(found[1]) if (found := pattern.search(self._names.get(key, ""))) else None
            for pattern, key in ((_DEVICE, (pid, None)), (_STREAM, (pid, tid)))
        )
        details = dict(_DETAIL.findall("".join(filter(None, texts))))
        size = _count(details.get("size") or details.get("num_bytes"))
        work, (is_kernel, is_copy, _) = Work("memsets", 0, device, stream, bytes=size), texts
        if is_kernel:
            # A fusion's name is the start that its operations share, which may end in any part.
            scope = scope if scope and "/" in scope else ""
            whose = named(scope, whole=scope.rpartition("/")[2].islower())
            return work._replace(
                view="launches",
                kernel=kernel_name(name),
                operator=_NUMBER.sub("", instruction or "") or None,
                module=whose.module,
                phase=whose.phase,
                grid=_triple(details.get("grid")),
                block=_triple(details.get("block")),
                registers=_count(details.get("regs")),
                static_shared_bytes=_count(details.get("static_shared")),
                dynamic_shared_bytes=_count(details.get("dynamic_shared")),
            )
        if not is_copy:
            return work
        ends, memories = _ENDS.match(name), (details.get("kind_src"), details.get("kind_dst"))
        return work._replace(
            view="transfers",
            direction=f"{_PLACES[ends[1]]}_to_{_PLACES[ends[2]]}" if ends else None,
            host_memory=next((each for each in memories if each in ("pageable", "pinned")), None),
        )


def _count(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 19 else None


def _triple(text: str | None) -> Triple | None:
    x, y, z = (*map(_count, (text or "").split(",")), None, None)[:3]
    return (x, y, z) if x and y and z else None
