"""The host_samples and host_stacks views, from the sampler's files."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from warpmeter.collect.capture import Capture, pass_folder
from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.python.startup._warpmeter.owners import NOBODY, USER
from warpmeter.collect.rows.arrays import Array
from warpmeter.collect.stacks.files import FIELDS, FRAMES, SAMPLE, SAMPLES, State
from warpmeter.sources.capture.columns import integers, slices
from warpmeter.store.schemas import Piece, from_columns, from_rows
from warpmeter.support.columns import coded_text, positions

_OWNERS = {NOBODY: "python", USER: "user"}
# Samples this long before the window or the first work, and after the last, are kept.
MARGIN_NS = 2 * 10**9


def stack_pieces(
    capture: Capture, logs: Sequence[ProcessLog], origin_ns: int, **constants: object
) -> Iterator[Piece]:
    """`logs` are those of the working processes, in order."""
    names = [f"{pass_folder(0)}/{name}" for name in (SAMPLES, FRAMES)]
    if not logs or not set(names) <= set(capture.names):
        return
    content = capture.read(names[0])
    rows = np.frombuffer(content, FIELDS, len(content) // SAMPLE.size)
    stands_for = _stands_for(rows)
    first, last = _recorded(logs)
    kept = (rows["time"] >= first - MARGIN_NS) & (rows["time"] <= last + MARGIN_NS)
    rows, stands_for = rows[kept], stands_for[kept]
    pids = np.array([log.pid for log in logs])
    own = positions(pids, rows["pid"])
    process = np.where(own >= 0, own, positions(pids, rows["parent"]))
    for piece in slices(len(rows)):
        columns = {
            "process": integers(process[piece], process[piece] >= 0),
            "helper": own[piece] < 0,
            "thread": integers(rows["thread"][piece]),
            "time_ns": rows["time"][piece] - origin_ns,
            "stands_for_ns": stands_for[piece],
            "stack": integers(rows["stack"][piece], rows["stack"][piece] >= 0),
            "state": coded_text(rows["state"][piece], [state.name.lower() for state in State]),
        }
        yield "host_samples", from_columns("host_samples", columns, **constants)
    # The sampler is killed, and may leave its last line unfinished.
    frames = json.loads(b"[%s]" % b",".join(capture.read(names[1]).split(b"\n")[:-1]))
    stacks, wanted = [], set(np.unique(rows["stack"]).tolist())
    for stack, (caller, function, file, line, owner) in reversed([*enumerate(frames)]):
        if stack in wanted:
            wanted.add(caller)
            place = {"function": function, "file": file, "line": line}
            links = {"stack": stack, "caller": caller if caller >= 0 else None}
            stacks.append(place | links | {"owner": _OWNERS.get(owner, "library")})
    yield "host_stacks", from_rows("host_stacks", stacks, **constants)


def _stands_for(rows: Array) -> Array:
    """Half the time from its process's sample before to the one after."""
    result = np.zeros(len(rows), np.int64)
    for pid in np.unique(rows["pid"]):
        own = rows["pid"] == pid
        moments, moment = np.unique(rows["time"][own], return_inverse=True)
        if len(moments) > 1:
            result[own] = np.gradient(moments - moments[0])[moment]
    return result


def _recorded(logs: Sequence[ProcessLog]) -> tuple[int, int]:
    kinds = (kind for log in logs for kind in (log.rows.kernels, log.rows.copies, log.rows.memsets))
    starts = [kind["start"][kind["start"] > 0] for kind in kinds]
    ends = [int(edge) for each in starts if len(each) for edge in (each.min(), each.max())]
    ends += [record["time"] for log in logs for record in log.of("window")]
    return min(ends, default=0), max(ends, default=0)
