"""Makes an analysis's stored answers again where they are missing, damaged or outdated."""

import hashlib
import pkgutil
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import cache, partial

from warpmeter.analyses.registry import Analysis, all_schemas, analyses, makers
from warpmeter.store.experiments import VERSION
from warpmeter.store.folder import ANSWERS, FACTS, RUNS_FILE, Folder, Pieces, view_of
from warpmeter.store.parquet import DamagedFileError
from warpmeter.store.results import Experiment, Results
from warpmeter.store.stored import StoredExperiment, StoredRun, StoredTables
from warpmeter.support.progress import with_progress

# With more rows of facts, a run's analyses take turns, so that their memory does not add up.
# Operators' shapes give each launch more analyses.
_MOST_ROWS_SIDE_BY_SIDE, _MOST_WITH_SHAPES = 3_000_000, 500_000


class Renewal:
    """Looks at each folder and each answer once. What a damaged file feeds is left out."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._runs: dict[str, Folder | None] = {}
        self._experiments: dict[str, Folder] = {}
        self._usable: dict[tuple[str, Analysis], bool] = {}
        self.made: list[tuple[str, str]] = []
        """The key of each run, or number of each experiment, and the analysis that was stored."""

    def run_folder(self, key: str) -> Folder | None:
        """None for a run that cannot be read at all."""
        if key not in self._runs:
            folder = self._runs[key] = self._results.folder(self._results.tables_folder(key))
            try:
                folder.check(RUNS_FILE)
                if not folder.row or _outdated(folder):
                    self._results.change(folder, partial(self._upgrade, folder, key))
            except DamagedFileError as error:
                self._results.leave_out(error)
                self._runs[key] = None
        return self._runs[key]

    def experiment_folder(self, experiment: Experiment) -> Folder:
        if experiment.number not in self._experiments:
            folder = self._experiments[experiment.number] = self._results.folder(experiment.folder)
            if _outdated(folder) or _is_earlier(folder):
                with suppress(DamagedFileError):  # Whoever reads the file names it.
                    self._results.change(folder, partial(self._upgrade_experiment, experiment))
        return self._experiments[experiment.number]

    def all_for_run(self, key: str) -> None:
        own = [one for one in analyses() if one.per == "run"]
        folder = self.run_folder(key)
        if folder and _is_new(folder):
            with suppress(DamagedFileError):  # Whoever reads the file names it.
                if self._results.change(folder, partial(self._side_by_side, folder, own)):
                    self.made += [(key, one.name) for one in own]
        for analysis in own:
            self.for_run(key, analysis)

    def for_run(self, key: str, analysis: Analysis) -> bool:
        """Whether its answers can be read now."""
        if (key, analysis) not in self._usable:
            self._usable[key, analysis] = self._for_run(key, analysis)
        return self._usable[key, analysis]

    def for_experiment(self, experiment: Experiment, analysis: Analysis) -> bool:
        if (experiment.number, analysis) not in self._usable:
            self._usable[experiment.number, analysis] = self._for_experiment(experiment, analysis)
        return self._usable[experiment.number, analysis]

    def _upgrade(self, folder: Folder, key: str) -> None:
        _drop_outdated(folder)
        if not folder.row:
            from warpmeter.sources.upgrade import upgrade

            theirs = [code for analysis in analyses() for code in analysis.findings]
            upgrade(folder, self._results.capture_path(key), theirs)

    def _upgrade_experiment(self, experiment: Experiment) -> None:
        _drop_outdated(folder := self._experiments[experiment.number])
        if _is_earlier(folder):
            from warpmeter.sources.upgrade import upgrade_experiment

            upgrade_experiment(folder, map(self.run_folder, experiment.keys))

    def _side_by_side(self, folder: Folder, own: Sequence[Analysis]) -> None:
        """All start at once, and each waits for another's view only when it comes to read it."""
        begun: dict[Analysis, Future[None]] = {}
        is_abandoned = False

        def make(analysis: Analysis) -> None:
            def wait_for(view: str) -> None:
                for earlier in set(makers(view)).intersection(analyses()[analysis]):
                    begun[earlier].result()
                if is_abandoned:
                    raise CancelledError

            def inputs() -> str:
                for view in analysis.reads:
                    wait_for(view)
                return self._inputs(folder, analysis) or ""

            run = StoredRun(folder, all_schemas(), _unseen(analysis), wait_for)
            _put(folder, analysis, run if _has_needs(analysis, [run]) else None, inputs)

        with ThreadPoolExecutor(len(own)) as threads:
            try:
                for one in own if _is_new(folder) else ():
                    begun[one] = threads.submit(copy_context().run, make, one)
                for each in begun.values():
                    each.result()
            finally:
                is_abandoned = True

    def _for_run(self, key: str, analysis: Analysis) -> bool:
        if not (folder := self._ready(key, analysis)):
            return False

        def subject() -> StoredRun | None:
            run = StoredRun(folder, all_schemas(), _unseen(analysis))
            return run if _has_needs(analysis, [run]) else None

        return self._renew(folder, analysis, partial(self._inputs, folder, analysis), subject)

    def _for_experiment(self, experiment: Experiment, analysis: Analysis) -> bool:
        earlier = (one for one in analyses()[analysis] if one.per == "experiment")
        if not all(self.for_experiment(experiment, one) for one in earlier):
            return False
        keys = with_progress(experiment.keys, "analysing", len(experiment.keys), unit="runs")
        ready = {key: self._ready(key, analysis) for key in keys}
        by_run = {key: run and self._inputs(run, analysis) for key, run in ready.items()}
        folder = self.experiment_folder(experiment)

        def inputs() -> str | None:
            own = self._inputs(folder, analysis)
            return own and _digest([experiment.number, by_run, own])

        def subject() -> StoredExperiment | None:
            seen = all_schemas(), _unseen(analysis)
            runs = [StoredRun(run, *seen) for key, run in ready.items() if run and by_run[key]]
            tables = StoredTables(folder, *seen)
            if not _has_needs(analysis, [*runs, tables]):
                return None
            return StoredExperiment(experiment.number, runs, tables)

        return self._renew(folder, analysis, inputs, subject)

    def _ready(self, key: str, analysis: Analysis) -> Folder | None:
        """The run's folder, once it has all the answers that the analysis reads."""
        earlier = (one for one in analyses()[analysis] if one.per == "run")
        folder = self.run_folder(key)
        return folder if folder and all(self.for_run(key, one) for one in earlier) else None

    def _inputs(self, folder: Folder, analysis: Analysis) -> str | None:
        views = ("runs", *analysis.reads)
        names = [name for view in views for name in folder.names(view, _unseen(analysis))]
        if self._results.sound(folder, names) != names:
            return None
        return _digest([_columns(analysis), [(n, folder.check(n).checksum) for n in names]])

    def _renew(
        self,
        folder: Folder,
        analysis: Analysis,
        inputs: Callable[[], str | None],
        subject: Callable[[], object],
    ) -> bool:
        def is_current(digest: str) -> bool:
            receipt = folder.receipts.get(analysis.part)
            if not receipt or (receipt.version, receipt.inputs) != (analysis.version, digest):
                return False
            return not any(folder.damage(receipt.files))

        def make() -> None:
            # Another command may have made it while this one waited.
            if (digest := inputs()) and not is_current(digest):
                _put(folder, analysis, subject(), lambda: digest)

        if not (digest := inputs()) or is_current(digest):
            return bool(digest)
        try:
            if self._results.change(folder, make):
                self.made.append((folder.path.name, analysis.name))
        except DamagedFileError as error:
            self._results.leave_out(error)
            return False
        return bool(inputs())


def _put(folder: Folder, analysis: Analysis, subject: object, inputs: Callable[[], str]) -> None:
    pieces: Pieces = pkgutil.resolve_name(analysis.compute)(subject) if subject else ()
    schemas = {view: all_schemas()[view] for view in (*analysis.writes, *analysis.adds_to)}
    part, version = analysis.part, analysis.version
    folder.put(part, pieces, schemas, analysis.file_name, version=version, inputs=inputs)


def _is_new(folder: Folder) -> bool:
    """Whether it has whole facts, not too many, and no answer."""
    if any(part.startswith(ANSWERS) for part in folder.receipts):
        return False
    names = folder.names()
    if any(folder.damage(names)):
        return False
    rows = {name: folder.check(name).rows for name in names}
    has_shapes = any(count for name, count in rows.items() if view_of(name) == "operator_inputs")
    return sum(rows.values()) <= (_MOST_WITH_SHAPES if has_shapes else _MOST_ROWS_SIDE_BY_SIDE)


def _is_earlier(experiment: Folder) -> bool:
    return FACTS not in experiment.receipts or experiment.receipts[FACTS].version < VERSION


def _outdated(folder: Folder) -> list[str]:
    """The answers of another release. Their analysis may be gone, or their views another's."""
    current = _file_names()
    return [
        part
        for part, one in folder.receipts.items()
        if part.startswith(ANSWERS)
        and ((part, one.version) not in current or one.files.keys() - current[part, one.version])
    ]


def _drop_outdated(folder: Folder) -> None:
    for part in _outdated(folder):
        folder.drop(part)


@cache
def _file_names() -> dict[tuple[str, int], set[str]]:
    return {
        (one.part, one.version): set(map(one.file_name, (*one.writes, *one.adds_to)))
        for one in analyses()
    }


@cache
def _columns(analysis: Analysis) -> str:
    return _digest([str(all_schemas()[view]) for view in analysis.writes])


@cache
def _unseen(analysis: Analysis) -> frozenset[str]:
    """An analysis that reads a view and adds to it must not read its own rows."""
    return frozenset(one.part for one in analyses() if one not in analyses()[analysis])


def _has_needs(analysis: Analysis, subjects: Sequence[StoredTables]) -> bool:
    return not analysis.needs or any(one.count(view) for one in subjects for view in analysis.needs)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
