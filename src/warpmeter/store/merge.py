"""Adds one results folder to another, with no clash and no duplicate.

A run is known by its `run_id`. Its key is not enough: two machines that measure one cell store two
different runs under the same key.
"""

import filecmp
import hashlib
import json
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from warpmeter.store.folder import ADDED, ANSWERS, Folder
from warpmeter.store.locks import locked
from warpmeter.store.parquet import DamagedFileError
from warpmeter.store.receipts import SUFFIX
from warpmeter.store.results import Results
from warpmeter.store.staging import staged, subfolders
from warpmeter.support.atomic import atomic_file, claim
from warpmeter.support.errors import InputError

# Folders whose entries are named by a hash of their content, so that one name means one thing.
_BY_CONTENT = ("builds", "imports")


@dataclass(frozen=True)
class Merged:
    source: Path
    runs_added: int
    runs_present: int
    runs_joined: int
    captures_added: int
    experiments: tuple[tuple[str, str], ...]
    """Each experiment's number in the source, and the one that it has in the destination."""
    damaged: tuple[Path, ...]
    """Files that were left out, with the runs and experiments that need them."""


def merge(source: Results, destination: Results, joined: Mapping[str, str] | None = None) -> Merged:
    """Leaves the source as it is. After an interruption, the same merge completes the work.

    `joined` has the key for each run that the destination holds as a piece of a larger one.
    """
    if not any((source.root / part).is_dir() for part in ("tables", "captures", "builds", "parts")):
        raise InputError(f"no results in {source.root}", "Name a folder that warpmeter wrote.")
    if source.root.resolve() == destination.root.resolve():
        raise InputError(
            f"{source.root} is the destination itself", "Name another one with --results."
        )
    # A newer format is refused here, before anything is copied.
    run_ids = [run_id for run_id in source.run_ids() if _is_whole(source, run_id)]
    # Two merges at once would each find an experiment missing, and each add it.
    with FileLock(destination.root / ".merge.lock"):
        return _merge(source, run_ids, destination, joined or {})


def _is_whole(source: Results, run_id: str) -> bool:
    errors = list(source.damage(source.key(run_id)))
    for error in errors:
        source.leave_out(error)
    return not errors


def _merge(
    source: Results, every: list[str], destination: Results, joined: Mapping[str, str]
) -> Merged:
    keys = {run_id: destination.key(run_id) for run_id in destination.run_ids()} | dict(joined)
    run_ids = [run_id for run_id in every if run_id not in joined]
    added = [run_id for run_id in run_ids if run_id not in keys]
    captures = 0
    for run_id in run_ids:
        key = source.key(run_id)
        keys[run_id] = keys.get(run_id) or _free_key(source, key, destination, run_id)
        captures += _copy_capture(source, key, destination, keys[run_id])
        present = Folder(destination.tables_folder(keys[run_id]))
        with locked(source.tables_folder(key)):
            _copy_tables(Folder(source.tables_folder(key)), present)
        if destination.run_id(keys[run_id]) != run_id:
            raise InputError(f"another command is writing to {destination.root}", "Merge again.")
    captures += _copy_bare_captures(source, destination)
    for part in _BY_CONTENT:
        for name in subfolders(source.root / part):
            _copy_folder(source.root / part / name, destination.root / part / name)
    numbers = _copy_experiments(source, destination, keys)
    damaged = tuple(sorted(source.damaged))
    runs = len(added), len(run_ids) - len(added), len(every) - len(run_ids)
    return Merged(source.root, *runs, captures, numbers, damaged)


def _free_key(source: Results, key: str, destination: Results, run_id: str) -> str:
    ours, theirs = destination.capture_path(key), source.capture_path(key)
    clash = destination.tables_folder(key).exists() or (ours.exists() and not _same(ours, theirs))
    return f"{key}-{_short_hash(run_id.encode())}" if clash else key


def _copy_bare_captures(source: Results, destination: Results) -> int:
    """Captures that were collected but not yet tabulated. `warpmeter run` goes on from them."""
    tabulated = set(source.keys())
    copied = 0
    for path in sorted((source.root / "captures").glob("*.zip")):
        key = path.stem
        if key in tabulated or _same(path, destination.capture_path(key)):
            continue
        if destination.capture_path(key).exists() or destination.tables_folder(key).exists():
            key = f"{key}-{_short_hash(path.read_bytes())}"
        copied += _copy_capture(source, path.stem, destination, key)
    return copied


def _copy_capture(source: Results, key: str, destination: Results, new_key: str) -> bool:
    path, copy = source.capture_path(key), destination.capture_path(new_key)
    if copy.exists() or not path.exists():
        return False
    if not zipfile.is_zipfile(path):
        source.leave_out(DamagedFileError(path, "it is not a whole zip file"))
        return False
    _copy_file(path, copy)
    return True


def _copy_tables(source: Folder, present: Folder) -> None:
    """Facts and additions. Answers are made again from them."""
    folder = present.path
    if not folder.exists():
        receipts = [part + SUFFIX for part in source.receipts if not part.startswith(ANSWERS)]
        with staged(folder.parent) as scratch:
            for name in (*source.original_names(), *receipts):
                _copy_file(source.path / name, scratch / name)
            claim(scratch, folder)
        return
    # The run is here already, but the source may have added more to it.
    here = {name.partition(".")[2] for name in present.names()}
    added = [name for name in source.original_names() if name.partition(".")[2] not in here]
    parts = (part for part, one in source.receipts.items() if one.files.keys() & added)
    for name in (*added, *(part + SUFFIX for part in parts if part.startswith(ADDED))):
        _copy_file(source.path / name, folder / name)


def _copy_experiments(
    source: Results, destination: Results, keys: dict[str, str]
) -> tuple[tuple[str, str], ...]:
    known = {(e.name, frozenset(e.run_ids)): e.number for e in destination.experiments()}
    numbers = []
    for experiment in source.experiments():
        if not all(run_id in keys for run_id in experiment.run_ids):
            continue
        own = [keys[run_id] for run_id in experiment.run_ids]
        identity = experiment.name, frozenset(map(destination.run_id, own))
        if identity not in known:
            known[identity] = destination.add_experiment(
                experiment.name,
                own,
                source.experiment_findings(experiment),
                always_new=True,
                created=experiment.created,
            ).number
        numbers.append((experiment.number, known[identity]))
    return tuple(numbers)


def _copy_folder(folder: Path, copy: Path) -> None:
    if not copy.exists():
        with staged(copy.parent) as scratch:
            shutil.copytree(folder, scratch, symlinks=True, dirs_exist_ok=True)
            # The source may be read-only, and its copy is not to be.
            for inner, _, _ in os.walk(scratch):
                Path(inner).chmod(Path(inner).stat().st_mode | stat.S_IWUSR)
            claim(scratch, copy)


def _copy_file(path: Path, copy: Path) -> None:
    with atomic_file(copy) as scratch:
        shutil.copyfile(path, scratch)


def _same(first: Path, second: Path) -> bool:
    """One of two captures of a run may have lost its secrets."""
    if not (first.exists() and second.exists()):
        return False
    try:
        with zipfile.ZipFile(first) as one, zipfile.ZipFile(second) as other:
            return len({json.loads(z.read("manifest.json"))["run_id"] for z in (one, other)}) == 1
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
        return filecmp.cmp(first, second, shallow=False)


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
