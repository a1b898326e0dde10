"""The run's clock and its numbers for devices, which every view of the timing pass shares."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from warpmeter.collect.logs import ProcessLog, ProcessRecords
from warpmeter.collect.rows.arrays import Array, distinct
from warpmeter.collect.rows.layouts import has_time
from warpmeter.hardware.gpus.machine import bare_uuid
from warpmeter.sources.capture.columns import Column, integers


def _device_numbers(processes: Sequence[ProcessLog], cards: Mapping[str, int]) -> dict[str, int]:
    """By bare UUID. MIG instances share their card's number, so all but one take a free one."""
    logged = (record for log in processes for record in log.of("device"))
    used = {bare_uuid(record["uuid"]): record["device"] for record in logged}
    known = {bare_uuid(uuid): index for uuid, index in cards.items() if bare_uuid(uuid) in used}
    wanted = known | {uuid: used[uuid] for uuid in sorted(used.keys() - known)}
    free = (number for number in count() if number not in (*cards.values(), *wanted.values()))
    numbers: dict[str, int] = {}
    for uuid, number in wanted.items():
        numbers[uuid] = next(free) if number in numbers.values() else number
    return numbers


class Timeline:
    """Times count from the run's first GPU work. Devices have nvidia-smi's numbers."""

    def __init__(self, processes: Sequence[ProcessLog], cards: Mapping[str, int]) -> None:
        self._numbers = _device_numbers(processes, cards)
        self._cards = {bare_uuid(uuid): index for uuid, index in cards.items()}
        self._only = next(iter(cards.values())) if len(cards) == 1 else None
        kinds = (log.rows for log in processes)
        starts = (work["start"] for r in kinds for work in (r.kernels, r.copies, r.memsets))
        firsts = (each[each > 0].min() for each in starts if (each > 0).any())
        self.origin = int(min(firsts, default=0))

    def device(self, log: ProcessRecords, ordinal: int) -> int | None:
        """A process names a device at its first launch on it, under a number of its own."""
        for record in log.of("device"):
            if record["device"] == ordinal:
                return self._numbers.get(bare_uuid(record["uuid"]), ordinal)
        return self._only

    def card(self, device: Mapping[str, Any]) -> int:
        """nvidia-smi's number, from a `device` record. A MIG instance has its card's."""
        return int(self._cards.get(bare_uuid(device["uuid"]), device["device"]))

    def devices(self, log: ProcessRecords, ordinals: Array) -> Column:
        places, firsts = distinct(ordinals)
        found = [self.device(log, ordinal) for ordinal in ordinals[firsts].tolist()]
        numbers = np.array([-1 if device is None else device for device in found])[places]
        return integers(numbers, numbers >= 0)

    def times(self, rows: Array, prefix: str = "") -> dict[str, Column]:
        timed = has_time(rows)
        return {
            f"{prefix}start_ns": integers(rows["start"] - self.origin, timed),
            f"{prefix}duration_ns": integers(rows["end"] - rows["start"], timed),
        }

    def queued_by(self, calls: Array) -> dict[str, Column]:
        """Format 1 has the thread of a launch, and no times of calls."""
        thread = integers(calls["thread"], calls["thread"] > 0)
        return {"thread": thread, **self.times(calls, "call_")}
