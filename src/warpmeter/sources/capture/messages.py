"""The messages view, from the arguments of NCCL's calls."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from warpmeter.collect.counting.launches import Launches
from warpmeter.collect.rows.arrays import Array, take
from warpmeter.sources.capture.columns import Texts, integers
from warpmeter.store.schemas import Piece, from_columns
from warpmeter.support.collectives import OPERATIONS, operation_of

# NCCL gives the size of one rank's share of these.
_IN_PIECES = ("all_gather", "reduce_scatter", "all_to_all", "gather", "scatter")
_SEND, _RECV, _BOTH, _ALL = map(OPERATIONS.index, ("send", "recv", "send_recv", "all_to_all"))


def message_pieces(launches: Launches, **constants: object) -> Iterator[Piece]:
    """A group of calls counts as one. It is left out unless it made exactly one launch."""
    log = launches.log.rows
    if not len(rows := log.messages[np.lexsort((log.messages["start"], log.messages["thread"]))]):
        return
    first = np.flatnonzero(np.diff(rows["start"], prepend=0) | np.diff(rows["thread"], prepend=0))
    symbols, named = np.unique(rows["symbol"], return_inverse=True)
    operations = [OPERATIONS.index(operation_of(log.symbols[n]) or "") for n in symbols.tolist()]
    operation = np.array(operations)[named]

    def total(values: Array) -> Array:
        return np.add.reduceat(values.astype(np.int64), first)

    def is_one(values: Array) -> Array:
        same: Array = np.minimum.reduceat(values, first) == np.maximum.reduceat(values, first)
        return same

    sends, receives = total(operation == _SEND), total(operation == _RECV)
    size = total(rows["bytes"]) - (sends > 0) * total(rows["bytes"] * (operation == _RECV))
    own = np.where(is_one(operation), operation[first], -1)
    is_piece = np.isin(own, list(map(OPERATIONS.index, _IN_PIECES)))
    exchanges = (sends > 0) & (receives > 0) & (sends + receives == total(np.ones(len(rows))))
    # PyTorch's all-to-all sends to each of the ranks 0, 1, ... and receives from each.
    with_all = (sends == receives) & (sends > 1) & (total(rows["peer"]) == sends * (sends - 1))
    own = np.where(exchanges, np.where(with_all, _ALL, _BOTH), own)
    hashes, communicator = np.unique(rows["communicator"][first], return_inverse=True)
    names = Texts(f"{one:016x}" if one else None for one in hashes.view(np.uint64).tolist())
    launch = _launches_of(launches, rows[first])
    columns = {
        "launch": launch + launches.first,
        "operation": Texts(OPERATIONS).at(own),
        "bytes": integers(size, own >= 0),
        "is_piece": is_piece,
        "communicator": names.at(communicator),
    }
    table = from_columns("messages", columns, **constants)
    yield "messages", table.filter(pa.array((launch >= 0) & is_one(rows["communicator"])))


def _launches_of(launches: Launches, groups: Array) -> Array:
    """The one launch of a collective within each group's time on its thread, or -1."""
    found, own = np.full(len(groups), -1), np.flatnonzero(launches.is_collective)
    calls = take(launches.log.rows.launches, launches.call[own])
    for thread in np.unique(groups["thread"]):
        at, mine = groups["thread"] == thread, np.flatnonzero(calls["thread"] == thread)
        first, last = (
            np.searchsorted(calls["start"][mine], groups[x][at]) for x in ("start", "end")
        )
        found[at] = np.where(last - first == 1, np.append(own[mine], -1)[first], -1)
    return found
