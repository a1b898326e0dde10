"""The kernels that a timing pass executed, in the order that gives each its number."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from warpmeter.collect.logs import ProcessLog, Record
from warpmeter.collect.rows.arrays import Array, Index, Mask, marked, take
from warpmeter.collect.rows.layouts import LAYOUTS, has_time
from warpmeter.collect.rows.process import Rows, Shape
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.signatures import kernel_name


class Launches:
    """Those of one process, as columns. The first has the number `first` in the run."""

    def __init__(self, log: ProcessLog, process: int, first: int) -> None:
        self.log, self.process, self.first = log, process, first
        rows = log.rows
        calls, kernels = _calls_and_kernels(rows)
        self.call = calls
        """A row of the log's `launches`, or -1 where the collector does not follow the call."""
        self.kernel = kernels
        """A row of its `kernels`, or -1 if the program ended before CUPTI had handed that over."""
        self.forms = np.concatenate([rows.forms, _as_forms(rows.shapes)])
        self.form = take(rows.kernels["form"], kernels)
        untimed = kernels < 0
        self.form[untimed] = len(rows.forms) + rows.launches["shape"][calls[untimed]]

    def __len__(self) -> int:
        return len(self.call)

    def of_call(self, field: str) -> Array:
        return take(self.log.rows.launches[field], self.call)

    def by_form(self, values: Sequence[object]) -> Array:
        spread: Array = np.array(values)[self.form]
        return spread

    @cached_property
    def symbols(self) -> list[str]:
        """Of each form."""
        return self.log.rows.symbols_of(self.forms)

    @cached_property
    def names(self) -> list[str]:
        """Of each form."""
        names = {symbol: kernel_name(text) for symbol, text in self.log.signatures.items()}
        return [names.get(symbol, "") for symbol in self.symbols]

    @cached_property
    def in_graph(self) -> Mask:
        return take(self.log.rows.launches_graph, self.call)

    @cached_property
    def timed(self) -> Mask:
        return take(has_time(self.log.rows.kernels), self.kernel)

    @cached_property
    def is_collective(self) -> Mask:
        """A collective waits for its peers, so stopping for counters after it hangs the job."""
        return self.by_form([is_kind(symbol, "communication") for symbol in self.symbols])

    @cached_property
    def triton_builds(self) -> tuple[Array, Mask]:
        """For each form, the number of its build or -1, and whether only an autotuner ran it."""
        builds = by_build(self.log.of("triton"))
        numbers = {build: number for number, build in enumerate(builds)}
        sizes = (self.forms[x].tolist() for x in ("grid", "block", "dynamic_shared", "registers"))
        grids, blocks, *resources = sizes
        shapes = map(Shape, self.symbols, map(tuple, grids), map(tuple, blocks), *resources)
        number = np.array([numbers.get(shape, -1) for shape in shapes])
        return number, take(np.array([*map(is_rejected, builds.values())], bool), number)

    def calls_of(self, launches: Mask) -> Mask:
        """The launch calls that made any of these."""
        return marked(len(self.log.rows.launches), self.call[launches])

    @cached_property
    def by_call(self) -> tuple[Array, Array]:
        """For each launch call, the first of its launches and their number. They are adjacent."""
        length = len(self.log.rows.launches)
        followed = np.flatnonzero(self.call >= 0)[::-1]
        firsts = np.zeros(length, np.int32)
        firsts[self.call[followed]] = followed
        return firsts, np.bincount(self.call[followed], minlength=length).astype(np.int32)


def by_build(records: Sequence[Record]) -> dict[Shape, list[Record]]:
    """One kernel's builds can share a grid and block. Each has a record for each set of sizes."""
    builds: dict[Shape, list[Record]] = {}
    for one in records:
        sizes = tuple(one["grid"]), tuple(one["block"]), one["shared"], one["registers"]
        builds.setdefault(Shape(one["symbol"], *sizes), []).append(one)
    return builds


def is_rejected(build: Sequence[Record]) -> bool:
    return all(record["tuning"] for record in build)


def working_processes(logs: Sequence[ProcessLog]) -> list[ProcessLog]:
    """The processes that gave the GPU work. A process's place in this list is its number."""
    return [log for log in logs if log.rows.has_work]


def executed_launches(logs: Sequence[ProcessLog]) -> list[Launches]:
    processes: list[Launches] = []
    first = 0
    for process, log in enumerate(working_processes(logs)):
        processes.append(Launches(log, process, first))
        first += len(processes[-1])
    return processes


def _calls_and_kernels(rows: Rows) -> tuple[Array, Array]:
    """By call, and within a graph by start. A start of 0 wraps round, and so comes last."""
    starts = (rows.kernels["start"] - 1).view(np.uint64)
    kernels = np.lexsort((starts, rows.kernels["call"])).astype(np.int32)
    del starts
    numbers = rows.kernels["call"][kernels]
    calls = rows.launch_index.find(numbers)
    further = np.flatnonzero(numbers[1:] == numbers[:-1]) + 1
    calls[further[~take(rows.launches_graph, calls[further])]] = -1

    asked = rows.launches["call"]
    unseen = np.flatnonzero(~marked(len(asked), calls) & ~rows.launches_graph)
    unseen = unseen[Index(numbers).find(asked[unseen]) < 0] if len(unseen) else unseen
    unseen = unseen[np.argsort(asked[unseen], kind="stable")]
    places = np.searchsorted(numbers, asked[unseen])
    return np.insert(calls, places, unseen), np.insert(kernels, places, -1)


def _as_forms(shapes: Array) -> Array:
    forms = np.zeros(len(shapes), LAYOUTS["forms"])
    for field in ("grid", "block", "symbol", "device"):
        forms[field] = shapes[field]
    return forms
