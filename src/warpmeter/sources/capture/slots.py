"""What each range of a counter pass should hold, going by the calls that the collector logged."""

from dataclasses import dataclass

import numpy as np

from warpmeter.collect.counting.launches import Launches
from warpmeter.collect.rows.arrays import Array, Mask, marked, places_in_groups, take
from warpmeter.collect.rows.process import Rows
from warpmeter.sources.capture.graphs import blocks, is_distinct, replay_order


@dataclass(frozen=True)
class Expected:
    """A range holds timed launches, or a kernel that was never timed, or a launch that failed."""

    batch: Array
    blocks: Array
    """Of its first launch, or 0."""
    untimed: Array
    """The symbol of the kernel that was never timed, or -1."""
    certain: Mask
    launches: Array
    range: Array
    """For each of `launches`, the range that holds it. The others above are by range."""
    has_graph: Mask
    is_known: Mask
    """These two are by batch. Under user replay, a program can repeat its work too often."""

    @property
    def is_real(self) -> Mask:
        real: Mask = (self.blocks > 0) | (self.untimed >= 0)
        return real


def expected_ranges(rows: Rows, timed: Launches | None, repeats: Array, *, auto: bool) -> Expected:
    """`repeats` has, for each launch call in `rows`, its row in the process `timed`, or -1."""
    batches = rows.batches
    batch_of_slot = np.repeat(np.arange(len(batches)), batches.slots)
    slots = len(batch_of_slot)
    slot_of_call = np.repeat(np.arange(slots), batches.slot_sizes)
    calls = rows.launch_index.find(batches.calls)
    first_call = np.full(slots, -1)
    first_call[slot_of_call[::-1]] = calls[::-1]
    # Auto range gives each of a graph's kernels a range of its own.
    by_node = take(rows.launches_graph, first_call) & auto

    by_call = timed.by_call if timed is not None else (calls[:0], calls[:0])
    firsts, counts = (take(each, take(repeats, calls, -1)) for each in by_call)
    untimed = marked(slots, slot_of_call[counts == 0]) & ~by_node
    counts[untimed[slot_of_call]] = 0
    launches = np.repeat(firsts, counts) + places_in_groups(counts)
    slot = np.repeat(slot_of_call, counts)
    held = np.bincount(slot, minlength=slots)

    ranges = np.where(by_node, held, 1)
    holder = (np.cumsum(ranges) - ranges)[slot] + places_in_groups(held) * by_node[slot]
    certain = np.repeat(~untimed | (batches.slot_sizes == 1), ranges)
    sizes = np.zeros(len(certain), np.int64)
    if timed is not None:
        for start, end in zip(
            *(x[by_node] for x in (held.cumsum() - held, held.cumsum())), strict=True
        ):
            nodes = timed.forms[timed.form[launches[start:end]]]
            order = replay_order(nodes)
            launches[start:end] = launches[start:end][order]
            certain[holder[start:end]] = is_distinct(nodes)[order]
        sizes[holder[::-1]] = blocks(timed.forms)[timed.form[launches[::-1]]]

    symbols = rows.shapes["symbol"][take(rows.launches["shape"], first_call)].astype(np.int64)
    batch_of_call = batch_of_slot[slot_of_call]
    return Expected(
        batch=np.repeat(batch_of_slot, ranges),
        blocks=sizes,
        untimed=np.repeat(np.where(untimed, symbols, -1), ranges),
        certain=certain,
        launches=launches,
        range=holder,
        has_graph=marked(len(batches), batch_of_call[take(rows.launches_graph, calls)]),
        is_known=~marked(len(batches), batch_of_call[calls < 0]),
    )
