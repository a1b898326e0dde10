"""Every view of a results folder, facts and answers alike. Outputs read nothing else.

An answer that is missing or outdated is made when it is first asked for.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from warpmeter.analyses.registry import all_schemas, analyses, is_per_experiment, makers
from warpmeter.analyses.renewal import Renewal
from warpmeter.store.folder import Folder
from warpmeter.store.parquet import encoded_schema, read_as
from warpmeter.store.results import Experiment, Results
from warpmeter.store.schemas import Schemas
from warpmeter.store.stored import StoredRun
from warpmeter.support.progress import with_progress

__all__ = ["File", "Row", "Views", "view_schemas"]

Row = dict[str, Any]
# As Python objects, rows take ten times the memory that they take in Arrow.
_RUNS_PER_BATCH = 1024


class File(NamedTuple):
    path: Path
    layout: int
    """Equal for files with the same columns."""
    checksum: int
    experiment: str | None
    """For a file about an experiment rather than a run."""


def view_schemas() -> Schemas:
    return all_schemas()


class Views:
    """Of one experiment or of all, as they are now. Damaged files are named and left out."""

    def __init__(self, results: Results, experiment: Experiment | None = None) -> None:
        self.results = results
        self.experiment = experiment
        self._renewal = Renewal(results)

    @property
    def made(self) -> Sequence[tuple[str, str]]:
        """What had to be made so far: a run's key or an experiment's number, and the analysis."""
        return self._renewal.made

    def refresh(self) -> "Views":
        """Makes every answer, so that tools which read the plain files find them too."""
        for key in self._keys(None):
            self._renewal.all_for_run(key)
        for experiment in self._experiments():
            for analysis in analyses():
                if analysis.per == "experiment":
                    self._renewal.for_experiment(experiment, analysis)
        return self

    def table(
        self, view: str, run_id: str | None = None, columns: Sequence[str] | None = None
    ) -> pa.Table:
        """With plain text. A `run_id` narrows a view about runs to that one."""
        schema = _schema(view, columns)
        if view == "runs":
            return self._runs(schema, run_id)
        pieces = [one for file in self.files(view, run_id) for one in read_as(file.path, schema)]
        return pa.concat_tables(pieces) if pieces else pa.Table.from_batches([], schema)

    def encoded(self, view: str) -> pa.Table:
        """With text as dictionary arrays, for views that repeat long names."""
        pieces = list(self.batches(view))
        return pa.concat_tables(pieces or [encoded_schema(_schema(view, None)).empty_table()])

    def rows(self, view: str, run_id: str | None = None) -> list[Row]:
        if view == "runs":
            names = all_schemas()[view].names
            return [{name: row.get(name) for name in names} for row in self._run_rows(run_id)]
        return self.table(view, run_id).to_pylist()

    def batches(
        self, view: str, run_id: str | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """A piece at a time, with text as dictionary arrays: for views with a row a launch."""
        schema = encoded_schema(_schema(view, columns))
        for file in self.files(view, run_id):
            yield from read_as(file.path, schema)

    def files(self, view: str, run_id: str | None = None) -> list[File]:
        found: list[File] = []
        if not is_per_experiment(view):
            own = [one for one in makers(view) if one.per == "run"]
            for key in self._keys(run_id):
                stale = [one.part for one in own if not self._renewal.for_run(key, one)]
                if folder := self._renewal.run_folder(key):
                    found += self._files(folder, view, stale, None)
        if is_per_experiment(view) or (view == "findings" and not run_id):
            found += self._experiment_files(view, self._experiments())
        return found

    def run(self, run_id: str, *views: str) -> StoredRun | None:
        """For reading these views of one run. None if any of them has a damaged file."""
        key = self.results.key(run_id)
        if not all(self._renewal.for_run(key, one) for view in views for one in makers(view)):
            return None
        if not (folder := self._renewal.run_folder(key)):
            return None
        names = [name for view in views for name in folder.names(view)]
        is_whole = self.results.sound(folder, names) == names
        return StoredRun(folder, all_schemas()) if is_whole else None

    def facts(self, run_id: str) -> StoredRun | None:
        """For reading what was recorded of one run, without the rows that analyses add."""
        folder = self._renewal.run_folder(self.results.key(run_id))
        return StoredRun(folder, without=[one.part for one in analyses()]) if folder else None

    def experiment_folder(self, experiment: Experiment) -> Path:
        """Where its tables and its report are, once they are upgraded."""
        return self._renewal.experiment_folder(experiment).path

    def experiment_findings(self, experiment: Experiment) -> list[Row]:
        """Those about it as a whole."""
        files = self._experiment_files("findings", [experiment])
        schema = all_schemas()["findings"]
        return [
            row for file in files for one in read_as(file.path, schema) for row in one.to_pylist()
        ]

    def run_files(self, run_id: str) -> list[Path]:
        key, own = self.results.key(run_id), (one for one in analyses() if one.per == "run")
        stale = [one.part for one in own if not self._renewal.for_run(key, one)]
        folder = self._renewal.run_folder(key)
        return [file.path for file in self._files(folder, None, stale, None)] if folder else []

    def fingerprint(self, run_id: str) -> str:
        """Changes with anything that the run's views follow from. It makes no answer."""
        folder = self._renewal.run_folder(self.results.key(run_id))
        names = self.results.sound(folder, folder.original_names()) if folder else []
        files = [(name, folder.check(name).checksum) for name in names if folder]
        return repr([files, sorted((one.name, one.version) for one in analyses())])

    def _run_rows(self, run_id: str | None) -> Iterator[Mapping[str, Any]]:
        """From the receipts, and with no folder kept, since there can be very many."""
        for key in self._keys(run_id):
            if row := self.results.quick_row(key):
                yield row
            elif (folder := Renewal(self.results).run_folder(key)) and folder.row:
                yield folder.row

    def _runs(self, schema: pa.Schema, run_id: str | None) -> pa.Table:
        rows, kind, batches = self._run_rows(run_id), pa.struct(schema), []
        while some := list(islice(rows, _RUNS_PER_BATCH)):
            batches.append(pa.RecordBatch.from_struct_array(pa.array(some, kind)))  # type: ignore[arg-type]
        return pa.Table.from_batches(batches, schema)

    def _experiment_files(self, view: str, experiments: Sequence[Experiment]) -> Iterator[File]:
        own = [one for one in makers(view) if one.per == "experiment"]
        for each in experiments:
            stale = [one.part for one in own if not self._renewal.for_experiment(each, one)]
            yield from self._files(self._renewal.experiment_folder(each), view, stale, each)

    def _files(
        self, folder: Folder, view: str | None, stale: Sequence[str], experiment: Experiment | None
    ) -> Iterator[File]:
        for name in self.results.sound(folder, folder.names(view, stale)):
            seal, number = folder.check(name), experiment.number if experiment else None
            yield File(folder.path / name, seal.layout, seal.checksum, number)

    def _keys(self, run_id: str | None) -> Iterator[str]:
        keys: Sequence[str]
        if run_id:
            keys = [self.results.key(run_id)]
        else:
            keys = self.experiment.keys if self.experiment else self.results.expected_keys()
        return with_progress(keys, "analysing", len(keys), unit="runs")

    def _experiments(self) -> Sequence[Experiment]:
        return [self.experiment] if self.experiment else self.results.experiments()


def _schema(view: str, columns: Sequence[str] | None) -> pa.Schema:
    schema = all_schemas()[view]
    return pa.schema(map(schema.field, columns)) if columns else schema
