"""Variants: cells that differ in one axis, run in turns until a question about them is settled.

The caller picks each round from the results so far. No state is saved: the same question finds its
runs again, picks the same rounds, and so goes on where it stopped.
"""

import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from warpmeter.analyses.cells.repeats import Cell, cells_of
from warpmeter.analyses.comparison.samples import VIEWS
from warpmeter.analyses.views import Views
from warpmeter.experiment.file import LoadedExperiment
from warpmeter.store.results import Experiment, Results
from warpmeter.store.stored import StoredRun
from warpmeter.support.atomic import atomic_file
from warpmeter.support.errors import InputError, WarpmeterError
from warpmeter.support.model import digest
from warpmeter.workflows.pipeline.checks import fit_to_machine
from warpmeter.workflows.pipeline.jobs import RunJob
from warpmeter.workflows.pipeline.launch import finish, run_snakemake
from warpmeter.workflows.pipeline.plan import Plan, Stage
from warpmeter.workflows.pipeline.planner import Options, make_plan, with_runs
from warpmeter.workflows.pipeline.steps.tables import store_runs
from warpmeter.workflows.pipeline.turns import Turns

_log = logging.getLogger(__name__)

T = TypeVar("T")
Watch = Callable[[Plan, Stage], AbstractContextManager[Callable[[], None]]]


@dataclass(frozen=True)
class Budget:
    runs: int
    """Turns, each of which runs every cell of its value."""
    seconds: float = math.inf


@dataclass(frozen=True)
class _Done:
    value: str
    round: int
    family: str
    job: RunJob
    stored: StoredRun


class Variants:
    def __init__(
        self,
        loaded: LoadedExperiment,
        axis: str,
        options: Options,
        profile: Path,
        question: object = None,
        snakemake: Sequence[str] = (),
        watch: Watch = lambda *_: nullcontext(lambda: None),
    ) -> None:
        """`question` is any JSON value. `watch` is entered for each call of Snakemake."""
        self.loaded, self.axis, self.results = loaded, axis, Results(options.results.resolve())
        self._options, self._profile, self._extra, self._watch = options, profile, snakemake, watch
        self._question = _attempt(self.results, digest(loaded.name, axis, question), options.again)
        self._start = time.monotonic()
        self._only: str | None = None
        self._done: list[_Done] = []
        self.rounds: list[list[str]] = []

    @property
    def turns(self) -> list[str]:
        return [value for order in self.rounds for value in order]

    def spent(self, budget: Budget) -> bool:
        return len(self.turns) >= budget.runs or time.monotonic() - self._start >= budget.seconds

    def run(
        self, values: Sequence[str], rounds: int = 1, loaded: LoadedExperiment | None = None
    ) -> None:
        """Runs each value so many times, in one job. `loaded` may measure more of them."""
        order, repeats = in_turns(values, rounds, len(self.rounds)), self.turns
        numbered = []
        for value in order:
            numbered.append((value, repeats.count(value)))
            repeats.append(value)
        turns = Turns(self.axis, tuple(numbered), self._question, self._only)
        plan = make_plan(self._options, loaded or self.loaded, turns)
        self._plan = plan = fit_to_machine(plan, "tables")
        self._check_unchanged(plan.runs)
        self._carry_out(plan, "collect")
        store_runs(self.results, plan.runs)
        views = Views(self.results)
        for job in sorted(plan.runs, key=turns.place):
            if not (stored := views.run(self.results.run_id(job.key), *VIEWS)):
                raise WarpmeterError(f"the run {job.key} is damaged", "Run: warpmeter rebuild")
            cell = job.request.cell
            value, family = getattr(cell, self.axis), turns.family(cell)
            self._done.append(_Done(value, len(self.rounds), family, job, stored))
        self.rounds.append(order)

    def narrow(self, cell: Cell) -> None:
        """From here on, only this cell and its variants run and count."""
        self._only = next(one.family for one in self._done if one.stored is cell.runs[0].stored)

    def stored(self, value: str, rounds: Sequence[int] | None = None) -> list[StoredRun]:
        return [
            one.stored
            for one in self._done
            if one.value == value and self._only in (None, one.family)
            if rounds is None or one.round in rounds
        ]

    def cells(self, value: str, beside: str | None = None) -> list[Cell]:
        """Of all its runs, or of the rounds in which it took turns with the value `beside`."""
        shared = [number for number, order in enumerate(self.rounds) if beside in order]
        return cells_of(self.stored(value, shared if beside else None))

    def failure(self, value: str) -> str | None:
        """Why the value has no cell that works."""
        cells = self.cells(value)
        if not all(cell.failure for cell in cells):
            return None
        run = next((run for cell in cells for run in cell.runs if run.failure), None)
        if not run:
            return "every cell of it is excluded"
        findings = run.stored.read("findings").to_pylist()
        evidence = (row["evidence"] for row in findings if row["code"] == run.row["reason"])
        return "\n".join(filter(None, [run.failure, next(evidence, None)]))

    def require(self, value: str) -> None:
        if failure := self.failure(value):
            raise InputError(
                f"there is nothing to compare, since {self.axis} {value} {failure}",
                "It must build and run from this experiment file. A commit has only the files "
                "that git tracks, so name data by an absolute path.",
            )

    def publish(self, until: Stage = "publish") -> Plan:
        """Makes one experiment of all the runs."""
        plan = with_runs(self._plan, [one.job for one in self._done])
        self._carry_out(plan, until)
        return plan

    def experiment(self) -> Experiment:
        keys = [one.job.key for one in self._done]
        return Results(self.results.root).add_experiment(self.loaded.name, keys)

    def _carry_out(self, plan: Plan, until: Stage) -> None:
        if plan.has_work(until):
            with self._watch(plan, until) as update:
                run_snakemake(plan, self._profile, until, self._extra, update)
            for note in finish(plan):
                _log.warning("%s", note)

    def _check_unchanged(self, runs: Sequence[RunJob]) -> None:
        earlier = {one.job.request.cell.cell_id: one.job.source.source_hash for one in self._done}
        for run in runs:
            cell, now = run.request.cell, run.source.source_hash
            if earlier.get(cell.cell_id, now) != now:
                cause = f"{cell.program} changed while the run was under way"
                raise WarpmeterError(cause, "Run the command again.")


def in_turns(values: Sequence[T], passes: int, number: int = 0) -> list[T]:
    """There and back again, as in A B B A, so that a steady drift slows every value alike."""
    return [one for n in range(passes) for one in (values[::-1] if (number + n) % 2 else values)]


def _attempt(results: Results, question: str, again: bool) -> str:
    """A name for the newest attempt at a question."""
    path = results.root / "pipeline" / f"question-{question}"
    if again:
        with atomic_file(path) as scratch:
            scratch.write_text(os.urandom(8).hex())
    return question + (path.read_text() if path.exists() else "")
