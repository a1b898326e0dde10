"""Which runs are repeats of one cell, and which of those count."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.cells.sizes import Work, read_work, same_work, size_text
from warpmeter.analyses.cells.surveys import is_characterization, same_program
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import equals, reals
from warpmeter.support.labels import SIZE, axes_of

# Runs of one cell are repeats only if they agree in these.
SAME_PROGRAM = ("source_hash", "flags", "command", "scope")


@dataclass(frozen=True, eq=False)
class Run:
    stored: StoredRun
    extras: list[StoredRun] = field(default_factory=list)
    """A projection's second step repeats the survey's launches, so it only adds its counters."""

    @property
    def row(self) -> dict[str, Any]:
        return self.stored.row

    @property
    def run_id(self) -> str:
        return str(self.row["run_id"])

    @cached_property
    def groups(self) -> pa.Table:
        return self.stored.read("run_groups")

    @cached_property
    def kernels(self) -> pa.Table:
        return self.groups.filter(equals(self.groups, "kind", "kernel"))

    @cached_property
    def time_ns(self) -> float:
        """Of the whole scope, so that fewer steady steps do not look fast. Nor does a part of it:
        NaN unless every launch has a time.
        """
        timed = np.array_equal(reals(self.kernels, "timed"), reals(self.kernels, "launches"))
        is_known = timed and len(self.kernels) and self.row["status"] != "failed"
        times = reals(self.kernels, "total_ns") + reals(self.kernels, "outside_ns")
        return float(times.sum()) if is_known else np.nan

    @cached_property
    def work(self) -> Work:
        return read_work(self.stored)

    @property
    def is_untraced(self) -> bool:
        """A trial that only timed steps, which are in `trials`."""
        return bool(self.row["fixes"] and self.row["status"] == "ok" and not self.row["passes"])

    @property
    def failure(self) -> str | None:
        """Why its program cannot be said to have worked."""
        row = self.row
        broke = row["exit_code"] or row["reason"] == "launch-failed" or not len(self.kernels)
        if row["status"] in ("failed", "skipped") or (row["status"] != "ok" and broke):
            return self._status()
        return "failed its check" if row["check_passed"] is False else None

    @property
    def doubt(self) -> str | None:
        """Why its values can be shown but not relied on."""
        if self.row["status"] != "ok":
            return self._status()
        return self.failure or ("disturbed" if self.row["disturbed"] else None)

    def _status(self) -> str:
        return ": ".join([self.row["status"], *(self.row["reason"] or "").splitlines()[:1]])


@dataclass(frozen=True, eq=False)
class Cell:
    cell_id: str
    runs: tuple[Run, ...]
    size: str | None = None

    @cached_property
    def axes(self) -> dict[str, Any]:
        row = next((run.row for run in self.runs if run.row["gpu"]), self.runs[0].row)
        return axes_of(row) | {SIZE: self.size}

    @property
    def failure(self) -> str | None:
        return next(filter(None, (run.failure for run in self.runs)), None)

    @cached_property
    def used(self) -> tuple[Run, ...]:
        """The sound repeats, or else those that worked, or else all. The median run is first."""
        traced = [run for run in self.runs if not run.is_untraced] or list(self.runs)
        sound = [run for run in traced if not run.doubt]
        runs = sound or [run for run in traced if not run.failure] or traced
        timed = sorted((run for run in runs if run.time_ns > 0), key=lambda run: run.time_ns)
        typical = timed[(len(timed) - 1) // 2] if timed else max(runs, key=lambda r: len(r.groups))
        return typical, *(run for run in runs if run is not typical)

    @property
    def typical(self) -> Run:
        """It stands for the cell in what has no median, such as a bound or a timeline."""
        return self.used[0]

    @property
    def doubt(self) -> str | None:
        return next(filter(None, (run.doubt for run in self.used)), None)

    def identity(self, experiment: str) -> dict[str, Any]:
        """The constants of each table about it."""
        return {"experiment": experiment, "cell_id": self.cell_id, "origin": self.axes["origin"]}


def cells_of(stored: Sequence[StoredRun]) -> list[Cell]:
    """In the order of their first runs. Each further size of a cell gets `-2`, `-3` in its id."""
    alike: defaultdict[str, list[Run]] = defaultdict(list)
    for run in _joined(stored):
        alike[run.row["cell_id"] or run.run_id].append(run)
    cells = []
    for cell_id, runs in alike.items():
        own = [
            Cell(f"{cell_id}-{number}" if number > 1 else cell_id, tuple(repeats))
            for number, repeats in enumerate(_repeats(runs), 1)
        ]
        origins = [cell.axes["origin"] for cell in own]
        cells += own if len(set(origins)) == len(own) else with_sizes(own)
    return cells


def with_sizes(cells: Sequence[Cell]) -> list[Cell]:
    """For cells that no axis tells apart."""
    sizes = [size_text(cell.typical.work) for cell in cells]
    return [
        replace(cell, size=size if sizes.count(size) == 1 else f"{size} #{number}")
        for number, (cell, size) in enumerate(zip(cells, sizes, strict=True), 1)
    ]


def _joined(stored: Sequence[StoredRun]) -> list[Run]:
    runs = [Run(one) for one in stored if not is_characterization(one.row)]
    for extra in (one for one in stored if is_characterization(one.row)):
        if survey := next((run for run in runs if same_program(run.row, extra.row)), None):
            survey.extras.append(extra)
        else:
            runs.append(Run(extra))
    return runs


def _repeats(runs: Sequence[Run]) -> list[list[Run]]:
    """An experiment file numbers its repeats. Any other runs have to show that they are."""
    numbered = {run.row["repeat"] for run in runs}
    if len(numbered) == len(runs) and len({run.row["origin"] for run in runs}) == 1:
        return [list(runs)]
    found: list[list[Run]] = []
    for run in runs:
        if own := next((repeats for repeats in found if _is_repeat(run, repeats[0])), None):
            own.append(run)
        else:
            found.append([run])
    return found


def _is_repeat(run: Run, first: Run) -> bool:
    if run.row["origin"] != first.row["origin"]:
        return False
    if run.failure or first.failure:
        return True
    is_alike = all(run.row[column] == first.row[column] for column in SAME_PROGRAM)
    return is_alike and same_work(run.work, first.work)
