"""Which launches make up one call of an operator, what it was given, and the memory in use."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from warpmeter.collect.rows.arrays import Array, distinct, take
from warpmeter.sources.capture.columns import Column, integers, slices
from warpmeter.sources.capture.measurements import Process
from warpmeter.sources.capture.tags import Tags
from warpmeter.sources.capture.xla_children import form_tags
from warpmeter.sources.first_launches import FirstLaunches
from warpmeter.store.schemas import Piece, from_columns
from warpmeter.support.columns import MISSING, codes
from warpmeter.support.operator_inputs import input_columns

# An optimizer's arguments can take 100 kB.
INPUTS_OF_A_PIECE = 1 << 12


class OperatorCalls:
    def __init__(self, process: Process, tags: Tags) -> None:
        launches = self._launches = process.launches
        self._tags, self._in_scope = tags, process.in_scope
        own = take(form_tags(launches.log, launches.forms), launches.form)
        self.tag: Array = np.where(own, own, launches.of_call("tag"))
        """Of each launch. A graph's kernel has that of its capture."""
        if tags.uses:
            self._words, inputs = np.unique(
                tags.uses.field("inputs", self.tag), return_inverse=True
            )
            self._inputs = np.where(self._words[inputs], inputs, MISSING)
            self._firsts = FirstLaunches(len(self._words))
            self._call = self._calls()

    def columns(self, piece: slice) -> dict[str, Column]:
        """Those of `launches`. Ask for the pieces in order."""
        columns = self._tags.columns(self.tag[piece])
        if not self._tags.uses:
            return columns
        first, call = self._launches.first, self._call[piece]
        launch = np.arange(piece.start, piece.stop) + first
        return columns | {
            "operator_call": integers(call + first, call != MISSING),
            "inputs": self._firsts.of(self._inputs[piece], launch),
        }

    def pieces(self, **constants: object) -> Iterator[Piece]:
        """After all the launches."""
        if not (uses := self._tags.uses):
            return
        used = np.flatnonzero(self._firsts.used)
        for piece in slices(len(used), INPUTS_OF_A_PIECE):
            arguments = list(map(uses.arguments, self._words[used[piece]].tolist()))
            columns = input_columns(self._firsts.launch[used[piece]].tolist(), arguments)
            yield "operator_inputs", from_columns("operator_inputs", columns, **constants)

        tags = np.unique(self.tag[self._in_scope])
        tags = tags[uses.field("allocated", tags) > 0]
        if len(tags):
            whose = self._tags.columns(tags, "module", "phase")
            table = pa.table(whose | {"bytes": uses.field("allocated", tags)})
            peaks = table.group_by(list(whose), use_threads=False).aggregate([("bytes", "max")])
            most = {**{name: peaks[name] for name in whose}, "peak_bytes": peaks["bytes_max"]}
            process = self._launches.process
            yield (
                "memory_peaks",
                from_columns("memory_peaks", most, process=process, **constants),
            )

    def _calls(self) -> Array:
        """A launch that continues a call follows the last one that began such a call."""
        launches, uses = self._launches, self._tags.uses
        operator, names = codes(pa.table(self._tags.columns(self.tag, "operator")), "operator")
        keys = (operator, self._inputs, launches.of_call("thread"))
        kind, _ = distinct(np.column_stack(keys).astype(np.int32))
        # A graph's kernels were captured in the order of their nodes, and may run in another.
        order = np.lexsort((take(launches.forms["node"], launches.form), launches.call, kind))
        begins = uses.field("continues", self.tag[order]) == 0
        begins |= np.diff(kind[order], prepend=MISSING) != 0
        call = np.empty(len(order), np.int64)
        call[order] = np.minimum.reduceat(order, np.flatnonzero(begins))[np.cumsum(begins) - 1]
        is_named = np.array([name is not None for name in names], bool)[operator]
        return np.where(is_named & uses.has(self.tag), call, MISSING)
