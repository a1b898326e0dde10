"""The runs that a name on the command line stands for: experiments, runs or git commits."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from warpmeter.analyses.cells.repeats import Cell, cells_of
from warpmeter.analyses.comparison.samples import VIEWS
from warpmeter.analyses.views import Views
from warpmeter.outputs.terminal.output import say
from warpmeter.store.results import AmbiguousNameError, Results
from warpmeter.support.errors import InputError
from warpmeter.support.model import VARIANT_AXES
from warpmeter.support.quantities import count_text

# As in git: fewer characters would match by accident.
SHORTEST_PREFIX = 4


class Sides:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._views = Views(results)

    def load(self, name: str) -> list[Cell]:
        """Several names, joined by commas, pool their runs as repeats."""
        is_experiment = bool(self._experiment(name))
        parts = [name] if is_experiment else name.split(",")
        run_ids = dict.fromkeys(run for part in parts for run in self._run_ids(part.strip()))
        runs = [run for run_id in run_ids if (run := self._views.run(run_id, *VIEWS))]
        if not runs:
            raise InputError(f"{name} has no readable run", "Run `warpmeter rebuild`.")
        cells = cells_of(runs)
        kept = cells if is_experiment else _like_the_newest(cells)
        if left_out := sum(len(cell.runs) for cell in cells if cell not in kept):
            others = "other sources, arguments or problem sizes"
            say(f"{name}: {count_text(left_out, 'older run')} of {others} left out.")
        return kept if is_experiment else [replace(cell, size=None) for cell in kept]

    @cached_property
    def _all_runs(self) -> list[dict[str, Any]]:
        columns = ["run_id", "git_commit", "git_dirty", *VARIANT_AXES]
        return self._results.read("runs").select(columns).to_pylist()

    def _experiment(self, name: str) -> Sequence[str]:
        try:
            return self._results.experiment(name).run_ids
        except AmbiguousNameError:
            raise
        except InputError:
            return ()

    def _run_ids(self, name: str) -> Sequence[str]:
        if run_ids := self._experiment(name):
            return run_ids
        runs, commits = self._starting("run_id", name), self._starting("git_commit", name)
        if len(runs) + len(commits) > 1:
            raise InputError(
                f"{name!r} is the start of several runs or commits", "Give more characters."
            )
        if runs:
            return runs
        commit = commits[0] if commits else _git_commit(name)
        rows = [row for row in self._all_runs if commit and row["git_commit"] == commit]
        if rows:
            best = min(rows, key=_distance)
            if best["git_dirty"]:
                say(f"{name}: every run of this commit was collected with uncommitted changes.")
            return [row["run_id"] for row in rows if _distance(row) == _distance(best)]
        what = f"no run of commit {name} ({commit[:12]})" if commit else ""
        raise InputError(
            f"{what or f'no experiment, run or commit {name!r}'} in {self._results.root}",
            "List what there is with: warpmeter sql 'select experiment, name, run_id, git_commit "
            "from experiments join runs using (run_id)'",
        )

    def _starting(self, column: str, prefix: str) -> list[str]:
        values = {row[column] for row in self._all_runs if row[column]}
        if prefix in values:
            return [prefix]
        return [v for v in values if len(prefix) >= SHORTEST_PREFIX and v.startswith(prefix)]


def _distance(row: dict[str, Any]) -> tuple[bool, bool, str]:
    """From a plain run of its commit. One kind of run stands for it, so that its cells match."""
    return row["fixes"] is not None, bool(row["git_dirty"]), row["revision"] or ""


def _like_the_newest(cells: Sequence[Cell]) -> list[Cell]:
    by_age = sorted(cells, key=lambda cell: max(str(run.row["created"]) for run in cell.runs))
    newest = {(c.runs[0].row["cell_id"] or c.cell_id, c.axes["origin"]): c for c in by_age}
    return [cell for cell in cells if cell in newest.values()]


def _git_commit(name: str) -> str | None:
    """What git, in the current folder, makes of a name such as `main` or `HEAD~1`."""
    command = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
