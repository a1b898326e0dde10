"""The commits or CUDA releases from a good one to a bad one, run as variants."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from warpmeter.analyses.cells.repeats import Cell, cells_of
from warpmeter.analyses.comparison import Change, Comparison, Gate
from warpmeter.analyses.comparison.changes import compare
from warpmeter.analyses.comparison.gate import judge
from warpmeter.analyses.comparison.matching import match_cells
from warpmeter.analyses.comparison.rules import Rule
from warpmeter.experiment.file import LoadedExperiment
from warpmeter.experiment.revisions import WORKING_TREE, commits_between, resolve_revision
from warpmeter.support.errors import InputError
from warpmeter.support.quantity_names import UNMATCHED
from warpmeter.toolchains.releases import releases
from warpmeter.workflows.bisecting.belief import Round
from warpmeter.workflows.variants import Budget, Variants

# Registers, spills and launches come with every run. These cost one more execution.
EXPLAINING = ("smsp__inst_executed.sum", "dram__bytes_read.sum", "dram__bytes_write.sum")
_CUDA = "cuda="


def values_between(loaded: LoadedExperiment, good: str, bad: str) -> tuple[str, list[str]]:
    """The axis that the two names are on, and its values from one to the other."""
    names, ends = list(releases()), [end.removeprefix(_CUDA) for end in (good, bad)]
    if _CUDA in (good[: len(_CUDA)], bad[: len(_CUDA)]) or set(ends) <= set(names):
        if unknown := [end for end in ends if end not in names]:
            raise InputError(f"no CUDA release {unknown[0]!r}", f"Use one of: {', '.join(names)}.")
        if _is_commit(loaded, good) and _is_commit(loaded, bad):
            fix = f"Write {_CUDA}{good} for the release, or tags/{good} for the tag."
            raise InputError(f"{good} and {bad} are CUDA releases, and also names in git", fix)
        if not all(program.is_built for program in loaded.file.programs):
            fix = "Give each program a `source` or a `build`."
            raise InputError("a command that nothing builds is the same under every release", fix)
        names = names if names.index(ends[0]) < names.index(ends[1]) else names[::-1]
        axis, values = "cuda", names[names.index(ends[0]) : names.index(ends[1]) + 1]
    else:
        ends = [resolve_revision(loaded.folder, end) for end in (good, bad)]
        if WORKING_TREE in ends:
            raise InputError("both ends must be commits", "Commit the changes, and name HEAD.")
        axis, values = "revision", commits_between(loaded.folder, *ends)
    if ends[0] == ends[1]:
        raise InputError(f"{good} and {bad} are the same", "Name a good end and a bad one.")
    if len(values) < 2:
        raise InputError(
            f"{good} is no ancestor of {bad}",
            "Name the older commit first. To find a speed-up, use a rule such as 'step < -3%'.",
        )
    return axis, values


def _is_commit(loaded: LoadedExperiment, name: str) -> bool:
    with suppress(InputError):
        return bool(resolve_revision(loaded.folder, name))
    return False


class VariantLine:
    """A `search.Line`."""

    def __init__(
        self, variants: Variants, names: Sequence[str], rules: Sequence[Rule], budget: Budget
    ) -> None:
        self.variants, self.names, self._rules, self._budget = variants, names, rules, budget
        self.failures: dict[int, str] = {}
        self._valued: set[int] = set()

    def __len__(self) -> int:
        return len(self.names)

    def run(self, places: Sequence[int], passes: int, *, counted: bool = False) -> None:
        variants, values = self.variants, [self.names[place] for place in places]
        is_first = not variants.rounds
        if counted:
            # Counters are refused for a window of time, and for a chip that lacks one of these.
            with suppress(InputError):
                return variants.run(values, passes, _with_counters(variants.loaded))
        variants.run(values, passes)
        for place, value in zip(places, values, strict=True):
            if not all(cell.failure for cell in map(_working, variants.cells(value))):
                continue
            if is_first:
                variants.require(value)
            elif failure := variants.failure(value):
                self.failures[place] = failure
        return None

    def works(self, place: int) -> bool:
        return place not in self.failures

    def sides(self, good: int, bad: int) -> tuple[list[Cell], list[Cell]]:
        old, new = self.names[good], self.names[bad]
        before, after = self.variants.cells(old, beside=new), self.variants.cells(new, beside=old)
        return list(map(_working, before)), list(map(_working, after))

    def gate(self, good: int, bad: int) -> Gate | None:
        sides = self.sides(good, bad)
        return judge(*sides, self._rules) if all(sides) else None

    def follow(self, change: Change) -> None:
        pairs, _ = match_cells(*self.sides(0, len(self) - 1))
        self._good = next(p.before for p in pairs if p.label == change.cell and p.before)
        self._whole = change
        self.variants.narrow(self._good)

    def values(self, first: int) -> list[Round]:
        rounds: list[Round] = []
        for number, order in list(enumerate(self.variants.rounds))[first:]:
            places = sorted(map(self.names.index, set(order)))
            runs = [
                (p, run) for p in places for run in self.variants.stored(self.names[p], [number])
            ]
            values = [(place, self._value(*cells_of([run]))) for place, run in runs]
            rounds.append([(place, value) for place, value in values if value is not None])
            self._valued |= dict(rounds[-1]).keys()
            for place in set(places) - self._valued:
                if self.variants.turns.count(self.names[place]) > 1:
                    self.failures.setdefault(place, f"gave no sound value of {self._whole.metric}")
        return rounds

    def followed(self, gate: Gate) -> Change | None:
        found, metric = self._find(gate.comparison), self._whole.metric
        if found or not metric.startswith(UNMATCHED):
            return found
        # The kernel got its new name in another revision, so here it has a row of its own.
        plain = metric.removeprefix(UNMATCHED)
        rows = (row for row in gate.comparison.changes if row.metric == plain and row.difference)
        return max(
            rows, key=lambda r: r.weight * abs((r.after or 0) - (r.before or 0)), default=None
        )

    def is_spent(self) -> bool:
        return self.variants.spent(self._budget)

    def _value(self, cell: Cell) -> float | None:
        """As the gate reads it, of one run."""
        if cell.failure:
            return None
        others = tuple(run for run in self._good.runs if run.run_id != cell.typical.run_id)
        comparison = compare([replace(self._good, runs=others)], [cell])
        change, whole = self._find(comparison), self._whole
        if change and change.doubt:
            return None
        if not (whole.metric.startswith(UNMATCHED) and whole.before):
            return change.after if change else None
        # Which kernels are unmatched differs from one revision to the next, and may be none.
        ratio = change.after / change.before if change and change.before and change.after else 1
        return whole.before * ratio

    def _find(self, comparison: Comparison) -> Change | None:
        whole = self._whole
        is_total = whole.metric.startswith(UNMATCHED)
        names = {whole.kernel, whole.kernel_before} - {None}
        rows = (row for row in comparison.changes if row.metric == whole.metric and row.difference)
        return next((r for r in rows if is_total or names & {r.kernel, r.kernel_before}), None)


def _working(cell: Cell) -> Cell:
    """A run that failed, where others of its revision worked, is no fault of the revision."""
    return replace(cell, runs=tuple(run for run in cell.runs if not run.failure) or cell.runs)


def _with_counters(loaded: LoadedExperiment) -> LoadedExperiment:
    programs = []
    for program in loaded.file.programs:
        settings = loaded.file.settings_of(program)
        if not (settings.metrics or settings.sample):
            select = settings.select.model_copy(update={"per_kernel": 1})
            program = program.model_copy(update={"metrics": EXPLAINING, "select": select})
        programs.append(program)
    return replace(loaded, file=loaded.file.model_copy(update={"programs": tuple(programs)}))
