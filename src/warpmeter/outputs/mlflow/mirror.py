"""Brings MLflow in line with the results, from whatever state an earlier attempt left.

Runs are found again by their `KEY` tag. One is complete if it has ended and its `CONTENT` tag
matches the results. Those two are written last, and any other run is finished or updated in place.
"""

import itertools
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from warpmeter.analyses.views import Views
from warpmeter.outputs.html import write_report
from warpmeter.outputs.mlflow import saved_view
from warpmeter.outputs.mlflow.entries import SOURCE, Entry, entries, experiment_key, is_logged_tag
from warpmeter.outputs.mlflow.stores import CONTENT, FINDINGS, KEY, Data, Run, Store
from warpmeter.outputs.mlflow.tracking import Tracking, tracking_for, writer
from warpmeter.store.receipts import checksum
from warpmeter.store.results import Experiment, Results
from warpmeter.store.text import write_csv
from warpmeter.support.model import digest
from warpmeter.support.redaction.tables import without_homes

T = TypeVar("T")
Files = Mapping[str, Sequence[Path]]

PARENT = "mlflow.parentRunId"
# Raise this when entries change, so that `warpmeter sync` updates what earlier releases logged.
LAYOUT = 4
# A report takes up to a few seconds, so only the newest experiments get one unasked.
REPORTS = 10
# Within MLflow's limits on a param (6,000 characters), a tag (5,000 on old servers) and a name.
LONGEST_VALUE = 5000
LONGEST_NAME = 240
_HOME_TAGS = {
    # Without this the UI opens on its view for language models, which shows no runs.
    "mlflow.experimentKind": "custom_model_development",
    saved_view.RECENT_TAG: saved_view.recent_view(),
}


@dataclass(frozen=True)
class Synced:
    experiment: str
    name: str
    runs_written: int
    """The MLflow runs that were created or updated, the parent included."""
    mlflow_experiment_id: str
    mlflow_run_id: str


def sync(
    results: Results,
    experiments: Sequence[Experiment],
    on_done: Callable[[Synced], None] = lambda _: None,
) -> list[Synced]:
    """Raises WarpmeterError where MLflow cannot be written."""
    tracking, done = tracking_for(results), []
    with writer(results, tracking) as store:
        homes = _Homes(store, tracking)
        for experiment in experiments:
            mirror = _Mirror(homes, results, experiment)
            done.append(mirror.update(with_report=experiment in experiments[-REPORTS:]))
            on_done(done[-1])
    return done


class _Homes:
    """Asks for each MLflow experiment, and for all the experiments' runs in it, only once."""

    def __init__(self, store: Store, tracking: Tracking) -> None:
        self.store, self._tracking = store, tracking
        self.tags: dict[str, dict[str, str]] = defaultdict(dict)
        self.of = cache(self._find)
        self.parents = cache(lambda home: _by_key(store.runs(home, SOURCE, "warpmeter")))

    def tag(self, home: str, tag: str, value: str) -> None:
        self.store.tag_home(home, tag, value)
        self.tags[home][tag] = value

    def _find(self, name: str) -> str:
        """A deleted MLflow experiment keeps its name, so the next one gets a number."""
        names = itertools.chain([name], (f"{name} ({copy})" for copy in itertools.count(2)))
        while found := self.store.home(name := next(names)):
            if not found.active:
                continue
            if not self._tracking.has_moved(found.artifacts):
                self.tags[found.id].update(found.tags)
                return found.id
            # MLflow cannot change where artifacts are. The old runs stay, with users' notes.
            self.store.rename_home(found.id, f"{name} (moved, {found.id})")
            break
        place = self._tracking.artifacts
        return self.store.create_home(name, (place / digest(name)).as_uri() if place else None)


class _Mirror:
    def __init__(self, homes: _Homes, results: Results, experiment: Experiment) -> None:
        self.homes, self.store = homes, homes.store
        self.experiment, self.views = experiment, Views(results, experiment)
        self.created_ms = int(experiment.created.timestamp() * 1000)
        self.hashes = {run_id: self.views.fingerprint(run_id) for run_id in experiment.run_ids}
        with self.store.together():
            name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or experiment.name[:LONGEST_NAME]
            self.home = homes.of(name)

    def update(self, *, with_report: bool) -> Synced:
        experiment = self.experiment
        if with_report and not self._has_current_report():
            write_report(self.views.results, experiment)
        report = self._report()
        content = digest(LAYOUT, self.hashes, [(path.name, checksum(path)) for path in report])
        earlier = self.homes.parents(self.home)[experiment_key(experiment)]
        run, written = _complete(earlier, content), 0
        if not run:
            # All answers are made first, since the database is closed to others while it changes.
            parent, children = entries(self.views.refresh(), experiment)
            files = {"report": report, "tables": sorted(self._folder().glob("*.parquet"))}
            with self.store.together():
                run, logged = self._open(parent, earlier, {})
                written = 1 + self._update_children(run, children, is_new=run not in earlier)
                self._save_views(parent, run, children)
                self._fill(run, logged, parent, files, content)
        return Synced(experiment.number, experiment.name, written, self.home, run.id)

    def _folder(self) -> Path:
        return self.views.experiment_folder(self.experiment)

    def _report(self) -> list[Path]:
        return sorted(path for path in self._folder().glob("report/[!.]*") if path.is_file())

    def _has_current_report(self) -> bool:
        """One that is older than the tables would disagree with the figures beside it."""
        self.views.refresh()
        written = [path.stat().st_mtime_ns for path in self._report()]
        tables = (path.stat().st_mtime_ns for path in self._folder().glob("*.parquet"))
        return bool(written) and max(written) >= max(tables, default=0)

    def _update_children(self, parent: Run, children: Sequence[Entry], *, is_new: bool) -> int:
        found = _by_key(() if is_new else self.store.runs(self.home, PARENT, parent.id))
        written = 0
        for child in children:
            own = [self.hashes[run_id] for run_id in child.run_ids]
            wanted = digest(LAYOUT, child.name, child.params, child.metrics, child.tags, own)
            if not _complete(earlier := found.pop(child.key, []), wanted):
                self._fill(*self._open(child, earlier, {PARENT: parent.id}), child, {}, wanted)
                written += 1
        for run in (run for key, runs in found.items() if key for run in runs if run.active):
            self._discard(run, self.store.data(run))
        return written

    def _save_views(self, parent: Entry, run: Run, children: Sequence[Entry]) -> None:
        stored = self.homes.tags[self.home]
        for tag in _HOME_TAGS.keys() - stored:
            self.homes.tag(self.home, tag, _HOME_TAGS[tag])
        if children and saved_view.is_newer(self.created_ms, stored.get(saved_view.TAG)):
            view = saved_view.saved_view(parent, run.id, children, self.created_ms)
            self.homes.tag(self.home, saved_view.TAG, view)

    def _open(self, entry: Entry, earlier: Sequence[Run], tags: dict[str, str]) -> tuple[Run, Data]:
        """MLflow cannot remove a metric or change a param: a run that needs it is replaced."""
        for run in (run for run in earlier if run.active):
            logged = self.store.data(run)
            fits = logged.metrics.keys() <= entry.metrics.keys()
            if fits and logged.params.items() <= _cut(entry.params).items():
                self._clear(run, logged, entry.tags)
                return run, logged
            self._discard(run, logged)
            notes = {tag: text for tag, text in logged.tags.items() if not is_logged_tag(tag)}
            tags = {tag: text for tag, text in notes.items() if tag != "mlflow.runName"} | tags
        tags = {**tags, **_cut(entry.tags), KEY: entry.key}
        run = self.store.create_run(self.home, entry.name[:LONGEST_NAME], tags, self.created_ms)
        return run, Data({}, {}, tags)

    def _clear(self, run: Run, logged: Data, kept: Iterable[str]) -> None:
        """What an earlier release logged may hold a secret that the results no longer do."""
        for tag in filter(is_logged_tag, logged.tags.keys() - {KEY, SOURCE, *kept}):
            self.store.untag(run, tag)
        for name in ("tables", "report", FINDINGS):
            self.store.remove_files(run, name)

    def _discard(self, run: Run, logged: Data) -> None:
        self._clear(run, logged, ())
        self.store.delete(run)

    def _fill(self, run: Run, logged: Data, entry: Entry, files: Files, content: str) -> None:
        tables = {f"tables/{run_id}": self.views.run_files(run_id) for run_id in entry.run_ids}
        for folder, paths in {**files, **tables}.items():
            if paths:
                self.store.add_files(run, folder, paths)
        if entry.findings:
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, FINDINGS)
                with path.open("w", encoding="utf-8") as file:
                    write_csv(without_homes(pa.Table.from_pylist(list(entry.findings))), file)
                self.store.add_files(run, "", [path])

        now_ms = max(int(time.time() * 1000), self.created_ms + 1)
        changes = Data(
            _changed(entry.metrics, logged.metrics),
            _changed(_cut(entry.params), logged.params),
            _changed(_cut(entry.tags), logged.tags),
        )
        self.store.log(run, changes, now_ms if logged.metrics else self.created_ms)
        status = "FAILED" if entry.failed else "FINISHED"
        self.store.end(run, entry.name[:LONGEST_NAME], status, self.created_ms)
        self.store.log(run, Data({}, {}, {CONTENT: content}), now_ms)


def _by_key(runs: Iterable[Run]) -> defaultdict[str | None, list[Run]]:
    found = defaultdict(list)
    for run in runs:
        found[run.key].append(run)
    return found


def _complete(runs: Iterable[Run], content: str) -> Run | None:
    """A deleted one too: what a user deleted in the UI stays so until it changes."""
    return next((run for run in runs if run.ended and run.content == content), None)


def _changed(wanted: Mapping[str, T], logged: Mapping[str, T]) -> dict[str, T]:
    return {key: value for key, value in wanted.items() if logged.get(key) != value}


def _cut(texts: Mapping[str, str]) -> dict[str, str]:
    return {key: text[:LONGEST_VALUE] for key, text in texts.items()}
