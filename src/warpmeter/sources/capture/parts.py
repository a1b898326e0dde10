"""The facts of a job: those of each part in turn, numbered through and counted from one origin."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.collect.capture import Capture
from warpmeter.collect.counting.launches import working_processes
from warpmeter.collect.job.joining import read_part
from warpmeter.collect.job.launchers import JobPart, hosts_in
from warpmeter.collect.manifest import Manifest
from warpmeter.sources.capture.run_row import asked_row
from warpmeter.sources.capture.timeline import Timeline
from warpmeter.store.schemas import Piece
from warpmeter.store.schemas.job import TIMES
from warpmeter.support.findings import Finding, finding
from warpmeter.support.quantities import count_text

# Columns of any view that number something from 0 in each part, with what they number.
NUMBERED = {name: name for name in ("process", "launch", "range", "stack", "allocation")}
NUMBERED |= {"operator_call": "launch", "inputs": "launch", "caller": "stack"}
# How the run's row follows from its parts'. For any other column, the first that has it counts.
COMBINED: dict[str, Callable[[list[Any]], Any]] = {
    **dict.fromkeys(("launches", "ranges"), sum),
    **dict.fromkeys(("passes", "wall_ns", "peak_memory_bytes"), max),
    **dict.fromkeys(("sm_clock_max_hz", "other_processes", "disturbed"), max),
    "sm_clock_min_hz": min,
    "exit_code": lambda codes: next(filter(None, codes), 0),
    "throttle_reasons": lambda lists: sorted({reason for each in lists for reason in each}),
    "tracing_ns_per_launch": lambda costs: sum(costs) / len(costs),
}
BUILD_KEY = ("symbol", "grid", "block", "dynamic_shared_bytes", "registers")
MOST_NAMED = 8


class JobFacts:
    """It holds one part at a time. Times stay on each host's own clock."""

    def __init__(self, capture: Capture) -> None:
        self._capture, self._parts = capture, capture.manifest.parts
        self._rows: list[dict[str, Any]] = []
        self._findings: defaultdict[str, list[tuple[JobPart, Finding]]] = defaultdict(list)
        self._builds: set[str] = set()
        self._spans: dict[int, tuple[int, int]] = {}
        """Of each part's GPU work."""
        self._cards: dict[int, dict[int, str]] = {}
        """Each part's UUIDs, by its own numbers for its devices."""
        for part in self._parts:
            self._survey(part)

    def pieces(self, facts: Callable[[Capture], Iterator[Piece]]) -> Iterator[Piece]:
        """All but `runs` and `findings`."""
        origin = min((first for first, _ in self._spans.values()), default=0)
        devices, taken = self._number_devices(), Counter[str]()
        for part in self._parts:
            shifts = {name: taken[kind] for name, kind in NUMBERED.items()}
            shifts |= dict.fromkeys(TIMES, self._spans.get(part.number, [0])[0] - origin)
            cards = self._cards[part.number]
            own = {number: devices[part.host, uuid] for number, uuid in cards.items()}
            for view, table in facts(self._read(part)):
                if view == "runs":
                    self._rows += table.to_pylist()
                elif view == "findings":
                    for row in table.select([x.name for x in fields(Finding)]).to_pylist():
                        self._findings[row["code"]].append((part, Finding(**row)))
                elif view == "builds":
                    yield view, self._new_builds(table)
                else:
                    yield view, _shifted(table, shifts, own, taken)

    def outcome(self) -> tuple[dict[str, Any], list[Finding]]:
        """Once the pieces are made."""
        manifest, row = self._capture.manifest, {}
        for name in self._rows[0].keys() - {"run_id", "origin"}:
            known = [own[name] for own in self._rows if own[name] is not None]
            row[name] = COMBINED.get(name, itemgetter(0))(known) if known else None
        findings = [*_missing(manifest), *self._apart()]
        statuses = {own["status"] for own in self._rows}
        if len(statuses) > 1 or (findings and statuses == {"ok"}):
            row["status"] = "partial"
        findings += map(self._summed_up, self._findings.values())
        return row | asked_row(manifest), findings

    def _new_builds(self, table: pa.Table) -> pa.Table:
        """A run has one row for each, and every part has its own."""
        keys = [repr(row) for row in table.select(BUILD_KEY).to_pylist()]
        table = table.filter(pa.array([key not in self._builds for key in keys]))
        self._builds.update(keys)
        return table

    def _read(self, part: JobPart) -> Capture:
        capture, job = read_part(self._capture, part), self._capture.manifest
        identity = {"run_id": job.run_id, "origin": job.origin}
        capture.manifest = capture.manifest.model_copy(update=identity)
        return capture

    def _survey(self, part: JobPart) -> None:
        capture = self._read(part)
        logs, cards = working_processes(capture.logs(0)), capture.manifest.cards
        timeline = Timeline(logs, cards)
        if timeline.origin:
            last = max(int(log.rows.kernels["end"].max(initial=timeline.origin)) for log in logs)
            self._spans[part.number] = timeline.origin, last
        used = (
            (timeline.device(log, x["device"]), x["uuid"]) for log in logs for x in log.of("device")
        )
        self._cards[part.number] = {number: uuid for uuid, number in cards.items()}
        self._cards[part.number] |= {number: uuid for number, uuid in used if number is not None}

    def _number_devices(self) -> dict[tuple[str, str], int]:
        """Tasks that each see one card of their host may all know it as 0."""
        hosts: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for part in self._parts:
            hosts[part.host] |= {uuid: number for number, uuid in self._cards[part.number].items()}
        devices, free = {}, 0
        for host, cards in hosts.items():
            first = free
            for uuid in sorted(cards, key=cards.__getitem__):
                devices[host, uuid] = max(free, first + cards[uuid])
                free = devices[host, uuid] + 1
        return devices

    def _apart(self) -> Iterator[Finding]:
        if self._capture.manifest.request.selection.window_closes and len(self._spans) > 1:
            firsts, lasts = zip(*self._spans.values(), strict=True)
            if (gap := max(firsts) - min(lasts)) > 0:
                yield finding("parts-apart", f"one opened {gap / 1e9:.2g} s after another closed")

    def _summed_up(self, found: Sequence[tuple[JobPart, Finding]]) -> Finding:
        part, first = found[0]
        others = f" (and {count_text(len(found) - 1, 'other')})" if len(found) > 1 else ""
        where = f"part {part.number} on {part.host}{others}"
        return replace(first, evidence=f"{where}: {first.evidence}")


def _shifted(
    table: pa.Table, shifts: dict[str, int], devices: dict[int, int], taken: Counter[str]
) -> pa.Table:
    """`taken` follows how many numbers of each kind are in use."""
    for place, name in enumerate(table.column_names):
        if name == "device":
            ours, theirs = (pa.array(list(x), pa.int64()) for x in (devices, devices.values()))
            table = table.set_column(place, name, theirs.take(pc.index_in(table[name], ours)))
        elif name in shifts and table[name].null_count < len(table):
            column: Any = pc.add(table[name], pa.scalar(shifts[name], pa.int64()))
            table = table.set_column(place, name, column)
            if kind := NUMBERED.get(name):
                taken[kind] = max(taken[kind], pc.max(column).as_py() + 1)
    return table


def _missing(manifest: Manifest) -> Iterator[Finding]:
    first = manifest.parts[0]
    absent = set(range(first.of)) - {part.number for part in manifest.parts}
    if not absent:
        return
    heard = {*manifest.lost.values(), *(part.host for part in manifest.parts)}
    lists = {
        "{} fell silent": [f"part {n} on {host}" for n, host in sorted(manifest.lost.items())],
        "{} left nothing here": [f"part {n}" for n in sorted(absent - manifest.lost.keys())],
        "no part came from {}": [host for host in hosts_in(first.nodes) if host not in heard],
    }
    said = "; ".join(what.format(_listed(names)) for what, names in lists.items() if names)
    yield finding("parts-missing", f"of {first.of:,} parts, {said}")


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
