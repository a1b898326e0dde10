"""What a capture's passes measured, joined across them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from warpmeter.collect.capture import Capture
from warpmeter.collect.counting.launches import Launches, executed_launches, working_processes
from warpmeter.collect.counting.selection import select
from warpmeter.collect.job.launchers import ranks
from warpmeter.collect.logs import ProcessLog, ProcessRecords, Record
from warpmeter.collect.request import Selection
from warpmeter.collect.rows.arrays import Array, Mask, marked, take
from warpmeter.sources.capture.matching import Matching, match_pass
from warpmeter.sources.capture.ranges import PassRanges, Repeats, read_ranges
from warpmeter.sources.capture.sequences import cut_between

# The records of the regions passes, each of one launch call.
REGION_RECORDS = ("sass", "samples")


@dataclass(frozen=True)
class Process:
    launches: Launches
    in_scope: Mask
    selected: Mask
    rank: int | None
    world_size: int | None


@dataclass(frozen=True)
class CounterGroup:
    """The metrics that one pass, or one series of passes, counted."""

    metrics: Sequence[str]
    ranges: PassRanges
    repeated: Sequence[Mask] | None
    """By process, the launch calls that all its passes repeated. None where no pass differs."""
    graphs: bool
    """Whether it could count graph launches."""


def timed_processes(capture: Capture) -> list[Process]:
    manifest, every = capture.manifest, executed_launches(capture.logs(0))
    places: list[tuple[int | None, int | None]] = [(launches.log.rank, None) for launches in every]
    variables = [record for launches in every for record in launches.log.of("launcher")[-1:]]
    if len(variables) == len(every):
        places = ranks(variables, manifest.part.number if manifest.part else 0)
    return [
        Process(launches, *select(launches, manifest.request, manifest.format), *place)
        for launches, place in zip(every, places, strict=True)
    ]


class Measurements:
    """It holds the rows of the timing pass, and those of one later pass at a time."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.manifest = capture.manifest
        self.request = capture.manifest.request
        self.processes = timed_processes(capture)
        self.timing = [process.launches.log for process in self.processes]
        self.launches = sum(len(process.launches) for process in self.processes)
        self.selected = sum(int(process.selected.sum()) for process in self.processes)
        self.logs: list[Sequence[ProcessRecords]] = [capture.logs(0)]
        """By pass."""
        self.matchings: dict[int, Matching] = {}
        """For each pass after the first, by its number, without its `calls`."""
        self.groups: list[CounterGroup] = []
        self.ranges_opened = self.ranges_given = 0
        self._ended_abruptly = [_unfinished(self.timing)]
        self._matched: dict[int, dict[tuple[int, int], int]] = {}
        self._repeated: list[Mask] = []
        self._counted: list[Mask] = []
        for number in range(1, len(self.manifest.passes)):
            self._read_pass(number)

    def records(self, record_type: str) -> list[Record]:
        """Of every process in every pass."""
        return [record for logs in self.logs for log in logs for record in log.of(record_type)]

    def abrupt_ends(self, pass_number: int) -> int:
        """Logs that break off in a pass that went well. Any other end has a finding of its own."""
        done = self.manifest.passes[pass_number]
        return 0 if done.ending != "exited" or done.exit_code else self._ended_abruptly[pass_number]

    @property
    def counts_lost(self) -> bool:
        """Whether a later pass has a log that breaks off where the timing pass's does not."""
        return any(self.abrupt_ends(number) > self.abrupt_ends(0) for number in self.matchings)

    def matched(self, pass_number: int) -> dict[tuple[int, int], int]:
        """From a pid and a call that a regions pass measured, to the launch."""
        return self._matched[pass_number]

    def _read_pass(self, number: int) -> None:
        passes, logs = self.manifest.passes, self.capture.logs(number)
        matching = match_pass(self.timing, logs, cut_between(passes[0], passes[number]))
        self.logs.append([ProcessRecords(log.pid, log.records) for log in logs])
        self._ended_abruptly.append(_unfinished(working_processes(logs)))
        repeats = {
            pid: (self.processes[process].launches, matching.calls[pid])
            for pid, process in matching.processes.items()
        }
        if self.request.selection != Selection() and self._all_repeated(repeats):
            # What else the program does, and how often, is of no account.
            matching = replace(matching, differences=[])
        self.matchings[number] = replace(matching, calls={})
        if passes[number].kind == "counters":
            self._read_counters(number, logs, repeats)
        else:
            self._matched[number] = _measured_launches(logs, repeats)

    def _all_repeated(self, repeats: Repeats) -> bool:
        """Whether a pass has each selected launch of those processes again."""
        wanted = (x.calls_of(self.processes[x.process].selected) for x, _ in repeats.values())
        return not any(
            (calls & ~marked(len(calls), rows)).any()
            for calls, (_, rows) in zip(wanted, repeats.values(), strict=True)
        )

    def _read_counters(self, number: int, logs: Sequence[ProcessLog], repeats: Repeats) -> None:
        done = self.manifest.passes[number]
        if done.index == 0:
            self._repeated = [np.ones(len(log.rows.launches), bool) for log in self.timing]
            self._counted = [each.copy() for each in self._repeated]
        for log in logs:
            batches = log.rows.batches
            evaluated = np.repeat(batches.evaluated, batches.slots)
            self.ranges_opened += int((batches.slot_sizes[evaluated] > 0).sum())
            self.ranges_given += len(batches.values)
        _keep_only(self._repeated, {timed.process: rows for timed, rows in repeats.values()})
        # A value of several passes is made of all their counts, so each must be of the same launch.
        if done.index < done.of - 1:
            counted = {}
            for log in (log for log in logs if log.pid in repeats):
                timed, rows = repeats[log.pid]
                calls = log.rows.launch_index.find(log.rows.batches.calls)
                counted[timed.process] = take(rows, calls, -1)
            _keep_only(self._counted, counted)
            return
        for timed, rows in repeats.values():
            rows[~take(self._counted[timed.process], rows)] = -1
        auto = self.request.cell.range_mode == "auto"
        differs = any(self.matchings[n].differs for n in range(number - done.index, number + 1))
        differs = differs and done.ending != "interrupted"
        ranges = read_ranges(logs, repeats, done.metrics, auto=auto)
        graphs = not auto or done.replay == "kernel"
        self.groups.append(
            CounterGroup(done.metrics, ranges, self._repeated if differs else None, graphs)
        )


def _unfinished(logs: Sequence[ProcessLog]) -> int:
    """A process has written everything once it has closed its window."""
    return sum(
        not log.of("end") and all(record["open"] for record in log.of("window")) for log in logs
    )


def _keep_only(calls: Sequence[Mask], rows: dict[int, Array]) -> None:
    for process, mask in enumerate(calls):
        mask &= marked(len(mask), rows.get(process, np.zeros(0, np.int32)))


def _measured_launches(logs: Sequence[ProcessLog], repeats: Repeats) -> dict[tuple[int, int], int]:
    """A graph launch is no single one."""
    found = {}
    for log in (log for log in logs if log.pid in repeats):
        timed, rows = repeats[log.pid]
        calls = np.array([r["call"] for kind in REGION_RECORDS for r in log.of(kind)], np.int64)
        rows = take(rows, log.rows.launch_index.find(calls), -1)
        firsts, counts = (take(each, rows) for each in timed.by_call)
        single = (counts > 0) & ~take(timed.log.rows.launches_graph, rows)
        for call, launch in zip(calls[single].tolist(), firsts[single].tolist(), strict=True):
            found[log.pid, call] = timed.first + launch
    return found
