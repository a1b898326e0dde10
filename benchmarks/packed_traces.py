"""PyTorch traces at a hundredth of their size, so that those of whole models can be kept.

Flow arrows, serial numbers and the operators and frames that led to no CUDA call are left out.
The host's times are rounded to 0.1 us.
"""

import json
import lzma
from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

Event = dict[str, Any]

_WORK, _CALLS = ("kernel", "gpu_memcpy", "gpu_memset"), ("cuda_runtime", "cuda_driver")
_AROUND = ("cpu_op", "python_function")
_SERIAL = ("correlation", "Sequence number")
_UNREAD = ("External id", "Ev Idx", "Python id", "Python parent id", "memory bandwidth (GB/s)")
_HOST_NS = 100


def pack(trace: Path, packed: Path) -> None:
    header = json.loads(trace.read_text(), strict=False)
    events = _needed([event for event in header.pop("traceEvents") if event["ph"] == "X"])
    first = min(event["ts"] for event in events)
    kinds: dict[str, int] = {}
    columns: dict[str, list[int]] = defaultdict(list)
    for event in sorted(events, key=lambda e: (e["cat"], str(e["tid"]), e["ts"], -e["dur"])):
        unit = 1 if event["cat"] in _WORK else _HOST_NS
        start = round(1000 * (event.pop("ts") - first))
        end = start + round(1000 * event.pop("dur"))
        event["args"] = {k: v for k, v in event.get("args", {}).items() if k not in _UNREAD}
        for name in set(_SERIAL) & set(event["args"]):
            columns[name].append(event["args"][name])
            event["args"][name] = None
        columns["kind"].append(kinds.setdefault(json.dumps(event), len(kinds)))
        columns["edges"] += [start // unit, end // unit]
    steps = {
        name: [b - a for a, b in pairwise([0, *columns[name]])] for name in ("edges", *_SERIAL)
    }
    edges = steps.pop("edges")
    content = {
        "header": {k: v for k, v in header.items() if k not in ("traceName", "host_name")},
        "kinds": list(map(json.loads, kinds)),
        "kind": columns["kind"],
        "gap": edges[::2],
        "length": edges[1::2],
        **steps,
    }
    text = json.dumps(content, separators=(",", ":"))
    packed.write_bytes(lzma.compress(text.encode(), preset=6 | lzma.PRESET_EXTREME))


def _needed(events: list[Event]) -> list[Event]:
    calls = sorted(event["ts"] for event in events if event["cat"] in _CALLS)

    def has_call(event: Event) -> bool:
        return bisect_left(calls, event["ts"]) < bisect_left(calls, event["ts"] + event["dur"])

    return [
        event
        for event in events
        if event["cat"] in (*_WORK, *_CALLS, "user_annotation")
        or (event["cat"] in _AROUND and has_call(event))
    ]


def unpack(packed: Path) -> dict[str, Any]:
    """The trace, as `json.dump` takes it."""
    content = json.loads(lzma.decompress(packed.read_bytes()))
    serial = {name: accumulate(content[name]) for name in _SERIAL}
    events, end = [], 0
    for number, gap, length in zip(content["kind"], content["gap"], content["length"], strict=True):
        kind, start = content["kinds"][number], end + gap
        end, unit = start + length, 1 if kind["cat"] in _WORK else _HOST_NS
        own = {name: next(serial[name]) for name in _SERIAL if name in kind["args"]}
        times = {"ts": 1000 + start * unit / 1000, "dur": length * unit / 1000}
        events.append(kind | times | {"args": kind["args"] | own})
    return {**content["header"], "traceEvents": events}
