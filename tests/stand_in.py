"""Stands in for a CUDA program with the collector inside: it reads the plan and writes the log.

    stand_in.py KERNEL...     one launch each. A kernel counts 100 times its position, from 1.

RANK and STAND_IN_CARD say where it runs, and STAND_IN_REFUSES makes CUPTI give that error.
STAND_IN_COSTS gives kernels another time, registers and count, as JSON: {"a": [500, 32, 7]}.
"""

import json
import os
import struct
import sys
import time
from pathlib import Path

fields = Path(os.environ["WARPMETER_PLAN"]).read_bytes().decode().split("\0")
pairs = list(zip(fields[::2], fields[1::2], strict=False))
plan = dict(pairs)
card = os.environ.get("STAND_IN_CARD") or os.environ.get("CUDA_VISIBLE_DEVICES", "GPU-0")
costs = json.loads(os.environ.get("STAND_IN_COSTS", "{}"))
GRID, BLOCK, STREAM = (1, 1, 1), (32, 1, 1), 7


def values(key):
    return [value for name, value in pairs if name == key]


def log(kind, **record):
    with (Path(plan["output"]) / f"{os.getpid()}.jsonl").open("a") as file:
        print(json.dumps({"type": kind, **record}, separators=(",", ":")), file=file)


def row(name, wide, *narrow):
    """As collect/native/rows.hpp lays them out."""
    with (Path(plan["output"]) / f"{os.getpid()}.{name}").open("ab") as file:
        file.write(struct.pack(f"<{len(wide)}q{len(narrow)}I", *wide, *narrow))


rank = int(next((os.environ[x] for x in values("rank_variable") if x in os.environ), -1))
log("process", pid=os.getpid(), time=0, **({"rank": rank} if rank >= 0 else {}))
log("launcher", **{x: os.environ[x] for x in values("logged_variable") if x in os.environ})
sizes = ("sm_count", "l2_bytes", "memory_bus_bits", "sm_clock_khz", "memory_clock_khz")
identity = {"uuid": card, "name": "H100", "chip": None, "major": 9, "minor": 0}
log("device", device=0, **identity, **dict.fromkeys(sizes, 1))

kernels = sys.argv[1:]
marks = dict(zip(values("want"), values("marks"), strict=True))
counted = {}
for call, kernel in enumerate(kernels, 1):
    number = list(dict.fromkeys(kernels)).index(kernel) + 1
    ns, registers, count = costs.get(kernel, (10, 8, 100 * call))
    if kernel not in kernels[: call - 1]:
        log("symbol", id=number, symbol=kernel, signature=kernel)
        row("shapes", (), *GRID, *BLOCK, number, 0, registers, 0, number)
        sizes = (*GRID, *BLOCK, 0, 0, 0, number, registers, 0, 0, 0)
        row("forms", [0], *sizes, 0, 0, STREAM, 0, 0, number)
    row("launches", (call * 1000 - 20, call * 1000 - 10), call, 1, 0, 0, 0, number)
    if plan["kind"] == "timing":
        row("kernels", (call * 1000, call * 1000 + ns), call, number)
    occurrence = kernels[: call - 1].count(kernel)
    if (
        marks.get(f"{rank} 1 1 1 32 1 1 0 {registers} {kernel}", "")[occurrence : occurrence + 1]
        == "x"
    ):
        counted[call] = count

if sampled := values("sample_metric"):
    log("sampler", device=0, metrics=sampled, units=values("sample_unit"))
if (sampled or plan["kind"] == "counters") and (code := os.environ.get("STAND_IN_REFUSES")):
    log("error", call="cuptiProfilerInitialize", code=int(code), name="")
elif plan["kind"] == "counters":
    ranges = [[count] * len(values("metric")) for count in counted.values()]
    log("batch", calls=[[call] for call in counted], whole=True, ranges=ranges)
log("end", time=time.time_ns())
