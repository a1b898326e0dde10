"""A results folder.

    captures/KEY.zip                  what a collection recorded
    builds/KEY/                       a compiled program
    imports/KEY/                      a file that was imported
    tables/KEY/                       one run's tables: see folder.py
    experiments/e001/                 a list of runs, the tables about them all, and the report

A run or an experiment appears by one rename, and the first of two writers wins.
"""

import logging
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from warpmeter.store import experiments as records
from warpmeter.store.defaults import with_defaults
from warpmeter.store.experiments import Experiment
from warpmeter.store.folder import ADDED, FACTS, RUNS_FILE, Folder, Pieces
from warpmeter.store.locks import locked
from warpmeter.store.parquet import DamagedFileError, read_as
from warpmeter.store.receipts import SUFFIX, read_bytes, read_receipt
from warpmeter.store.schemas import FACTS_VERSION, SCHEMAS
from warpmeter.store.staging import staged, subfolders
from warpmeter.store.stand_ins import CANNOT_WRITE, check_access, stand_ins
from warpmeter.store.stored import StoredRun
from warpmeter.support.atomic import claim
from warpmeter.support.errors import InputError
from warpmeter.support.redaction import Secrets
from warpmeter.support.redaction.tables import redacted, redacted_table

__all__ = ["Experiment", "Results"]

_log = logging.getLogger(__name__)


class AmbiguousNameError(InputError):
    """An experiment was given a name that reads as another one's number."""


class Results:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root)
        self.damaged: set[Path] = set()
        """The files that reads so far had to leave out."""
        self.refusal: OSError | None = None
        """Why some change so far is only in a stand-in."""
        self._keys: dict[str, str] = {}
        self._stand_ins: dict[Path, Path] = {}
        self._identities: dict[str, tuple[str, str | None]] = {}

    def capture_path(self, key: str) -> Path:
        return self.root / "captures" / f"{key}.zip"

    def build_folder(self, key: str) -> Path:
        return self.root / "builds" / key

    def tables_folder(self, key: str) -> Path:
        return self.root / "tables" / key

    def require(self) -> "Results":
        """For readers: a mistyped folder must not look like one without results."""
        if not any((self.root / part).is_dir() for part in ("tables", "experiments")):
            raise InputError(
                f"no results in {self.root}",
                "Name the folder with --results, or make some with: warpmeter run",
            )
        return self

    def keys(self) -> list[str]:
        """The keys of all stored runs."""
        return subfolders(self.root / "tables")

    def expected_keys(self) -> list[str]:
        """With those that an experiment lists and whose folder is gone."""
        return sorted({*self.keys(), *records.listed_keys(self.root / "experiments")})

    def folder(self, path: Path) -> Folder:
        """The tables of a run or an experiment, with those that `change` has put elsewhere."""
        return Folder(self._stand_ins.get(path, path))

    def change(self, folder: Folder, work: Callable[[], None]) -> bool:
        """Waits for other commands, reads the folder again, and does the work.

        Where it cannot be written, the folder moves to a stand-in, and this returns False.
        """
        home = next((h for h, one in self._stand_ins.items() if one == folder.path), folder.path)
        with locked(home):
            for path in chain([folder.path], stand_ins(folder.path)):
                folder.path = path
                folder.reload()
                try:
                    check_access(path)
                    work()
                except OSError as error:
                    if error.errno not in CANNOT_WRITE:
                        raise
                    self.refusal = self.refusal or error
                    continue
                if path != home:
                    self._stand_ins[home] = path
                return path == home
        raise self.refusal or OSError

    def quick_row(self, key: str) -> Mapping[str, Any] | None:
        """A run's row of `runs`, unless it needs an upgrade or a closer look."""
        folder = f"{self.root}/tables/{key}"
        receipt = read_receipt(f"{folder}/{FACTS}{SUFFIX}")
        with suppress(FileNotFoundError):
            if receipt and receipt.row:
                found = zlib.crc32(read_bytes(f"{folder}/{RUNS_FILE}"))
                return receipt.row if found == receipt.files[RUNS_FILE].checksum else None
        return None

    def write_run(self, key: str, pieces: Pieces, *, replace: bool = False) -> None:
        """Stores a run's facts. One that is stored whole stays as it is, unless to `replace` it."""
        destination = self.tables_folder(key)
        with staged(destination.parent) as scratch:
            new = Folder(scratch)
            new.put(FACTS, redacted(with_defaults(pieces)), version=FACTS_VERSION)
            if StoredRun(new).count("runs") != 1:
                raise ValueError("a run has exactly one row in the runs view")
            if not claim(scratch, destination) and (replace or not self.is_whole(key)):
                with locked(destination):
                    old = Folder(destination)
                    stale = [name for name in old.original_names() if name.count(".") == 1]
                    old.take(scratch, FACTS, new.receipts[FACTS], stale)
                self._stand_ins.pop(destination, None)
        self._identities.pop(key, None)
        self.run_id(key)

    def damage(self, key: str) -> Iterator[DamagedFileError]:
        """Among the run's files that no analysis can make again."""
        with locked(self.tables_folder(key)):
            folder = self.folder(self.tables_folder(key))
            return iter(list(folder.damage(folder.original_names())))

    def is_whole(self, key: str) -> bool:
        return (self.tables_folder(key) / RUNS_FILE).exists() and not any(self.damage(key))

    def put_addition(self, run_id: str, name: str, pieces: Pieces) -> None:
        """Adds rows to a stored run, in place of all that were put under the same name."""
        name = quote(name, safe="")
        folder = Folder(self.tables_folder(self.key(run_id)))
        folder.put(ADDED + name, pieces, file_name=lambda view: f"{view}.{name}.parquet")
        self._stand_ins.pop(folder.path, None)

    def drop_damaged_additions(self, key: str) -> None:
        """For a caller that is about to make them again."""
        folder = Folder(self.tables_folder(key))
        for part, receipt in list(folder.receipts.items()):
            if part.startswith(ADDED) and any(folder.damage(receipt.files)):
                folder.drop(part)
        loose = (name for name in folder.without_receipt() if name.count(".") > 1)
        folder.remove(error.path.name for error in folder.damage(loose))

    def run(self, run_id: str) -> StoredRun:
        """Its facts and additions. Answers come through `analyses.views`, which renews them."""
        return StoredRun(self.folder(self.tables_folder(self.key(run_id))))

    def run_id(self, key: str) -> str:
        return self._identity(key)[0]

    def key(self, run_id: str) -> str:
        if run_id not in self._keys:
            self.experiments()
        if run_id not in self._keys:
            self.run_ids()
        if run_id not in self._keys:
            raise InputError(
                f"no run {run_id!r} in {self.root}",
                "List the runs with: warpmeter sql 'select run_id, program from runs'",
            )
        return self._keys[run_id]

    def run_ids(self) -> list[str]:
        """The ids of all readable runs."""
        found = []
        for key in self.keys():
            try:
                found.append(self.run_id(key))
            except DamagedFileError as error:
                self.leave_out(error)
        return found

    def run_folders(self, run_ids: Iterable[str] | None = None) -> Iterator[Folder]:
        """A folder that has lost its runs file is named and left out."""
        for key in self.keys() if run_ids is None else dict.fromkeys(map(self.key, run_ids)):
            folder = self.folder(self.tables_folder(key))
            if (folder.path / RUNS_FILE).exists():
                yield folder
            elif run_ids is not None or folder.names():
                self.leave_out(DamagedFileError(folder.path / RUNS_FILE, "it is missing"))

    def sound(self, folder: Folder, names: Iterable[str]) -> list[str]:
        """Those of the folder's files that are whole. The others are named and left out."""
        names = list(names)
        for error in list(folder.damage(names)):
            if error.path.name in folder.names():  # Otherwise another command has removed it.
                self.leave_out(error)
            names.remove(error.path.name)
        return names

    def read(self, view: str, run_ids: Iterable[str] | None = None) -> pa.Table:
        """The runs' rows as they are stored, in the order of `run_ids`, with plain text."""
        return self._concatenate(view, self.run_folders(run_ids))

    def add_experiment(
        self,
        name: str,
        keys: Sequence[str],
        findings: pa.Table | None = None,
        *,
        always_new: bool = False,
        created: datetime | None = None,
    ) -> Experiment:
        """Numbers a list of runs, unless the newest experiment of this name has the same ones."""
        keys = tuple(dict.fromkeys(keys))
        run_ids = tuple(map(self.run_id, keys))
        origins = [self._identity(key)[1] for key in keys]
        parent = self.root / "experiments"
        while True:
            taken = records.numbers(parent)
            earlier = () if always_new else self._load(reversed(taken))
            last = next((e for e in earlier if e.name == name), None)
            if last and sorted(last.run_ids) == sorted(run_ids):
                return last
            number = records.format_number(int(taken[-1][1:]) + 1 if taken else 1)
            when = created or datetime.now(UTC)
            experiment = Experiment(number, name, when, run_ids, parent / number, keys)
            with staged(parent) as folder:
                records.write_experiment(folder, experiment, origins, findings)
                if claim(folder, experiment.folder):
                    return experiment

    def experiments(self) -> tuple[Experiment, ...]:
        """Oldest first."""
        return tuple(self._load(records.numbers(self.root / "experiments")))

    def experiment(self, ref: str | None = None) -> Experiment:
        """By number (`e001`, `e1` or `1`), or the newest of a name, or the newest of all."""
        parent = self.root / "experiments"
        taken = records.numbers(parent)
        if not taken:
            raise InputError(
                f"no experiments in {self.root}",
                "Name the folder with --results, or make one with: warpmeter run",
            )
        digits = (ref or "").lower().removeprefix("e")
        number = f"e{digits.lstrip('0'):0>3}" if ref is not None else taken[-1]
        named = None if ref is None else self._newest_named(ref, taken)
        if number in taken and named and named.number != number:
            both = f"{ref!r} is the number of {number} and the name of {named.number}"
            if ref != number:
                raise AmbiguousNameError(both, f"Write {number} or {named.number}.")
            _log.warning("warning: %s, and is read as the number", both)
        if number in taken:
            return self._remember(records.read_experiment(parent / number))
        if named:
            return named
        newest = ", ".join(f"{e.number} ({e.name})" for e in self._load(taken[-5:]))
        raise InputError(f"no experiment {ref!r} in {self.root}", f"The newest are: {newest}")

    def experiment_findings(self, experiment: Experiment) -> pa.Table:
        """The findings about the experiment as a whole. `read` gives those of its runs."""
        stored = self._concatenate("findings", [self.folder(experiment.folder)])
        return redacted_table(stored, Secrets()) if len(stored) else stored

    def leave_out(self, error: DamagedFileError) -> None:
        """Warns, once, that a file is missing from what was read."""
        if error.path not in self.damaged:
            self.damaged.add(error.path)
            _log.warning("warning: %s, and is left out\n  %s", error.cause, error.fix)

    def _identity(self, key: str) -> tuple[str, str | None]:
        if key not in self._identities:
            row = self.quick_row(key) or StoredRun(Folder(self.tables_folder(key))).row
            self._identities[key] = row["run_id"], row.get("origin")
            self._keys[row["run_id"]] = key
        return self._identities[key]

    def _newest_named(self, name: str, taken: Sequence[str]) -> Experiment | None:
        return next((one for one in self._load(reversed(taken)) if one.name == name), None)

    def _remember(self, experiment: Experiment) -> Experiment:
        self._keys.update(zip(experiment.run_ids, experiment.keys, strict=True))
        return experiment

    def _load(self, numbers: Iterable[str]) -> Iterator[Experiment]:
        for number in numbers:
            try:
                yield self._remember(records.read_experiment(self.root / "experiments" / number))
            except DamagedFileError as error:
                self.leave_out(error)

    def _concatenate(self, view: str, folders: Iterable[Folder]) -> pa.Table:
        tables: list[pa.Table] = []
        for folder in folders:
            with locked(folder.path):
                for name in self.sound(folder, folder.names(view)):
                    tables += read_as(folder.path / name, SCHEMAS[view])
        return pa.concat_tables(tables) if tables else pa.Table.from_batches([], SCHEMAS[view])
