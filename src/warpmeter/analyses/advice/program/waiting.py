"""Time in which the GPU waits for the host, by the causes of its gaps and the host's stacks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow.compute as pc

from warpmeter.analyses.advice.program.waste import Scope, Waste, in_scope, steady_steps
from warpmeter.analyses.sql import query
from warpmeter.analyses.timeline.idle_causes import MOST_OF_IT, NAMED_LINE_SHARE
from warpmeter.hardware.devices.device import Device
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Reals, equals, reals
from warpmeter.support.quantities import scaled_text, time_text

Row = Mapping[str, Any]

# With fewer gaps, and fewer than one a step, it is no habit.
FEWEST_GAPS = 5
_CODES = {"synchronization": "needless-synchronization", "allocation": "repeated-allocation"}
# The activities of `host_time` that are the host's own work.
_WORK = ("computing", "blocked", "sleeping", "garbage-collection", "gil", "worker")
# Fewer sampled stacks do not tell what the work is.
FEWEST_SAMPLES = 3
# Samples share the wait out a little otherwise than the calls do.
_BEYOND_GRAPHS = 1.2
# Between two kernels of a graph: at most, most likely and at least.
_GRAPH_GAP_NS = (2_000, 800, 0)
# Of the wait for launches: the share before graphs, and the part of it before their calls.
_BEFORE_GRAPHS = """
SELECT coalesce(sum(ns) FILTER (in_graph), 0) / sum(ns) AS graphs,
    coalesce(sum(least(greatest(call_start_ns - opens, 0), ns)) FILTER (in_graph), 0)
    / sum(ns) AS host
FROM (
    SELECT device, start_ns AS opens, duration_ns AS ns FROM gaps
    WHERE counted AND cause IN ('launching', 'unknown')
) g ASOF JOIN (
    SELECT device, start_ns, call_start_ns, in_graph FROM launches
    UNION ALL SELECT device, start_ns, call_start_ns, true FROM whole_graphs
) l ON g.device = l.device AND l.start_ns > g.opens
"""


class Waiting:
    def __init__(self, run: StoredRun, scope: Scope, device: Device | None) -> None:
        self._run, self._scope, self._device = run, scope, device
        self._steps = steady_steps(run)
        has_others = scope.pace and run.count("activity") > 1
        self._gpu = f"GPU {scope.pace['device']}" if scope.pace and has_others else "The GPU"

    def wastes(self, scope: Scope) -> Iterator[Waste]:
        """The same ones for each scope of a run."""
        launching = self._recurring(scope, "launching")
        if launching:
            yield self._launch_bound(launching, scope)
        for cause, code in _CODES.items():
            if rows := self._recurring(scope, cause):
                evidence = f"{self._idle(rows, scope)}: {rows[0]['description']}."
                yield Waste(code, _ends(scope.idle_ns(cause)), evidence, *self._place(rows[0]))
        if (rows := self._recurring(scope, "pageable-copy")) and len(self._copies[0]):
            yield self._pageable(rows, scope)
        yield from self._host_work(scope)
        if launching and (part := self._before_graphs["host"]):
            evidence = (
                f"{self._idle(launching, scope, part)} before the host starts its next graph."
            )
            ns, place = part * scope.idle_ns("launching"), self._place(launching[0])
            yield Waste("host-work", _ends(ns), evidence, *place, "between-replays")

    def _launch_bound(self, rows: Sequence[Row], scope: Scope) -> Waste:
        eager = 1 - (self._before_graphs["graphs"] or 0)
        evidence = (
            f"{self._idle(rows, scope, eager)}, while the host makes the next launch"
            f"{' outside its graphs' * self._has_graphs}. "
            f"The average kernel lasts {time_text(scope.kernels_ns / scope.launches)}."
        )
        waited_ns = eager * scope.idle_ns("launching")
        # Kernels within a graph also start sooner after each other.
        queued_ns, launches = scope.queued_ns, scope.on_device(scope.launches)
        saved = [
            waited_ns + (queued_ns - launches * gap_ns) * (not self._has_graphs)
            for gap_ns in _GRAPH_GAP_NS
        ]
        # A line with no more of the wait than the graphs have may be the one that replays them.
        place = self._place(rows[0], max(NAMED_LINE_SHARE, _BEYOND_GRAPHS * (1 - eager)))
        return Waste("launch-bound", [max(ns, 0) for ns in saved], evidence, *place)

    def _host_work(self, scope: Scope) -> Iterator[Waste]:
        """The largest piece of work that the stacks show, or else all of it."""
        rows = self._recurring(scope, "no-cuda-call")
        pieces: dict[object, list[Row]] = {}
        for row in self._host_time:
            if row["activity"] in _WORK:
                variant = _variant(row)
                pieces.setdefault((variant, row["loader"] or row["function"]), []).append(row)
        piece = max(pieces.values(), key=_ns, default=[])
        samples = sum(FEWEST_SAMPLES if r["method"] == "traced" else r["samples"] for r in piece)
        # Work that ends in the loading of code is its compilation, which is done once.
        lasting = [row for row in scope.idle if row["cause"] != "loading"]
        if (
            samples >= FEWEST_SAMPLES
            and MOST_OF_IT * _ns(piece) <= _ns(lasting)
            and _ns(piece) >= NAMED_LINE_SHARE * _ns(rows)
            and (rows or self._steps or self._run.row["origin"] == "imported")
        ):
            first = max(piece, key=lambda row: row["idle_ns"])
            # Tracing's estimate is taken from launching first, and then from all alike.
            work = [row for row in scope.idle if row["cause"] not in ("launching", "queued")]
            kept = sum(row["own_ns"] for row in work) / (_ns(work) or 1)
            same = [row for row in piece if row["library_function"] == first["library_function"]]
            whole = "the loader" if first["loader"] else "that function"
            more = f", or elsewhere in {whole}" * (_ns(same) < MOST_OF_IT * _ns(piece))
            doing = f"while the host is {first['description']}{more}"
            evidence = f"{self._idle(piece, scope)}, {doing}."
            place = first["file"], first["line"]
            yield Waste("host-work", _ends(_ns(piece) * kept), evidence, *place, _variant(first))
        elif rows:
            evidence = f"{self._idle(rows, scope)}: {rows[0]['description']}."
            saved = _ends(scope.idle_ns("no-cuda-call"))
            yield Waste("host-work", saved, evidence, *self._place(rows[0]))

    def _pageable(self, rows: Sequence[Row], scope: Scope) -> Waste:
        """The waits around such copies, and what the copies take beyond the link's speed."""
        size, ns = self._copies
        pinned_ns = 1e9 * size / self._device.host_bandwidth if self._device else ns
        evidence = (
            f"{len(size):,} copies of pageable memory move {scaled_text(size.sum(), 'B')} "
            f"at {scaled_text(1e9 * size.sum() / ns.sum(), 'B/s')}, and hold the host up. "
            f"{self._idle(rows, scope)} around them."
        )
        at_stake = scope.idle_ns("pageable-copy") + float((ns - pinned_ns).clip(min=0).sum())
        return Waste("pageable-copies", _ends(at_stake), evidence, *self._place(rows[0]))

    @cached_property
    def _copies(self) -> tuple[Reals, Reals]:
        """The bytes and times of the stretch's copies of pageable memory."""
        copies = self._run.read(
            "transfers", ("process", "start_ns", "bytes", "duration_ns", "host_memory")
        )
        size, ns = reals(copies, "bytes"), reals(copies, "duration_ns")
        own = equals(copies, "host_memory", "pageable") & in_scope(self._run, self._scope, copies)
        own &= (ns > 0) & (size > 0)
        return size[own], ns[own]

    @cached_property
    def _has_graphs(self) -> bool:
        batches = self._run.batches("launches", ["in_graph"])
        in_graph = any(pc.any(batch["in_graph"]).as_py() for batch in batches)
        return in_graph or self._run.count("whole_graphs") > 0

    @cached_property
    def _host_time(self) -> list[Row]:
        process = self._scope.pace and self._scope.pace["process"]
        rows = self._run.read("host_time").to_pylist()
        return [row for row in rows if process in (None, row["process"])]

    @cached_property
    def _before_graphs(self) -> Row:
        if not self._has_graphs:
            return {"graphs": 0, "host": 0}
        return query(_BEFORE_GRAPHS, self._run).to_pylist()[0]

    def _place(self, cause: Row, least: float = NAMED_LINE_SHARE) -> tuple[str | None, int | None]:
        """The line with much of a cause's time, by `--python` or else by the stacks."""
        if (cause["line_share"] or 0) >= least:
            return cause["python_file"], cause["python_line"]
        own = [r for r in self._host_time if r["activity"] == cause["cause"].rpartition("-")[2]]
        first = max(own, key=lambda row: row["idle_ns"], default=None)
        if first and first["idle_ns"] >= least * cause["idle_ns"]:
            return first["file"], first["line"]
        return None, None

    def _recurring(self, scope: Scope, cause: str) -> list[Row]:
        fewest = min(FEWEST_GAPS, self._steps or FEWEST_GAPS)
        rows = [row for row in scope.idle if row["cause"] == cause and row["gaps"] >= fewest]
        return sorted(rows, key=lambda row: -row["idle_ns"])

    def _idle(self, rows: Sequence[Row], scope: Scope, part: float = 1) -> str:
        """In the summary's own figures."""
        ns = part * _ns(rows)
        each = " a step" if self._steps else ""
        time = time_text(ns / scope.devices / (self._steps or 1))
        return (
            f"{self._gpu} idles {time}{each}, {ns / (scope.ns + scope.traced_ns):.0%} of the time"
        )


def _ends(waited_ns: float) -> tuple[float, float, float]:
    """The fix ends the wait. But the host may then hold the GPU up with something else."""
    return waited_ns / 2, waited_ns, waited_ns


def _variant(row: Row) -> str | None:
    if row["activity"] == "garbage-collection" or not row["loader"]:
        return None if row["activity"] in ("computing", "blocked") else str(row["activity"])
    if row["loader"] == "itself":
        return "loader"
    return "workers" if row["activity"] == "worker" else "around-workers"


def _ns(rows: Sequence[Row]) -> float:
    return float(sum(row["idle_ns"] for row in rows))
