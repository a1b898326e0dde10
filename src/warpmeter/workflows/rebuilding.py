"""Makes tables again from the captures and imported files that a results folder keeps."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from warpmeter.analyses.views import Views
from warpmeter.collect.capture import read_capture
from warpmeter.doctor.matrix import diagnose_matrix
from warpmeter.sources.capture.run import facts
from warpmeter.sources.imports.kept import kept_facts, kept_keys
from warpmeter.sources.upgrade import vouch_for_additions
from warpmeter.store import experiments as records
from warpmeter.store.folder import FACTS, RECORD, RUNS_FILE, Folder, view_of
from warpmeter.store.parquet import DamagedFileError
from warpmeter.store.results import Experiment, Results
from warpmeter.store.schemas import FACTS_VERSION, Piece
from warpmeter.support.errors import WarpmeterError, explained
from warpmeter.support.progress import with_progress
from warpmeter.workflows.parts import join_from
from warpmeter.workflows.stored_secrets import Holder, holders


@dataclass
class Rebuilt:
    runs: int = 0
    read_again: list[str] = field(default_factory=list)
    """The keys of the runs whose facts were made again."""
    answers: int = 0
    """How many analyses of a run or an experiment were made again."""
    problems: list[str] = field(default_factory=list)
    secrets: list[Path] = field(default_factory=list)
    """The files that an earlier release left a secret in."""
    redacted: list[Path] = field(default_factory=list)
    """Those that have lost it."""


def rebuild(results: Results, experiment: str | None = None, *, redact: bool = False) -> Rebuilt:
    """What is whole and current stays as it is, and so does whatever cannot be made again."""
    if not experiment:
        join_from((), results)
    numbers = records.numbers(results.root / "experiments")
    captures = (path.stem for path in (results.root / "captures").glob("*.zip"))
    if experiment:
        chosen = results.experiment(experiment)
        numbers, keys = [chosen.number], list(chosen.keys)
    else:
        keys = sorted({*results.keys(), *captures, *kept_keys(results), *_listed(results, numbers)})
    if not keys:
        results.require()
    done = Rebuilt(len(keys))
    for key in with_progress(keys, "rebuilding", len(keys), unit="runs"):
        try:
            done.read_again += [key] * _rebuild_run(results, key)
        except (WarpmeterError, OSError) as error:
            done.problems.append(str(explained(error) if isinstance(error, OSError) else error))
        done.problems += _damaged_additions(results, key)
    for number in numbers:
        try:
            _mend_experiment(results, number)
        except WarpmeterError as error:
            done.problems.append(f"{number} cannot be mended: {error.cause}")
    views = Views(results, results.experiment(experiment) if experiment else None).refresh()
    done.answers = len(views.made)
    if results.refusal:
        done.problems.append(str(explained(results.refusal)))
    for holder in holders(results, keys):
        (done.redacted if redact and _redact(holder, done) else done.secrets).append(holder.path)
    return done


def _redact(holder: Holder, done: Rebuilt) -> bool:
    try:
        holder.redact()
    except (WarpmeterError, OSError) as error:
        done.problems.append(f"{holder.path} keeps its secret: {error}")
        return False
    return True


def _listed(results: Results, numbers: Iterable[str]) -> Iterator[str]:
    for number in numbers:
        try:
            yield from records.read_experiment(results.root / "experiments" / number).keys
        except DamagedFileError:
            continue


def _rebuild_run(results: Results, key: str) -> bool:
    folder = Folder(results.tables_folder(key))
    names = [name for name in folder.original_names() if name.count(".") == 1]
    is_whole = RUNS_FILE in names and not any(folder.damage(names))
    receipt = folder.receipts.get(FACTS)
    if is_whole and receipt and receipt.version >= FACTS_VERSION:
        return False
    vouch_for_additions(folder)
    if results.capture_path(key).exists():
        pieces = facts(read_capture(results.capture_path(key)))
    elif (results.root / "imports" / key).is_dir():
        pieces = kept_facts(results, key)
    elif is_whole:
        return False
    else:
        raise WarpmeterError(
            f"{folder.path} is damaged or gone, and no capture or imported file of it is kept",
            "Restore it from a copy, or collect or import the run again.",
        )
    stored = {view_of(name) for name in names if is_whole and folder.check(name).rows}
    results.write_run(key, _losing_none(pieces, stored - {"findings"}, key), replace=True)
    return True


def _losing_none(pieces: Iterable[Piece], stored: set[str], key: str) -> Iterator[Piece]:
    """Regions need a disassembler, for one, which this machine may be unable to fetch."""
    for view, table in pieces:
        stored = stored - {view} if len(table) else stored
        yield view, table
    if stored:
        raise WarpmeterError(
            f"reading run {key} again gave no {', '.join(sorted(stored))}, so its tables stay",
            "Rebuild on a machine that can fetch the CUDA tools.",
        )


def _damaged_additions(results: Results, key: str) -> list[str]:
    return [
        f"{error.cause}\n  A user added it. Make it again with `warpmeter project` or `run`."
        for error in results.damage(key)
        if error.path.name.count(".") > 1
    ]


def _mend_experiment(results: Results, number: str) -> None:
    """Its record and its `experiments` table each hold all that the other does."""
    folder = Folder(results.root / "experiments" / number)
    damaged = {error.path.name for error in folder.damage(folder.original_names())}
    try:
        experiment = records.read_experiment(folder.path)
    except DamagedFileError:
        damaged.add(RECORD)
        experiment = records.recover_experiment(folder, results.key)
    if damaged or json.loads((folder.path / RECORD).read_bytes())["name"] != experiment.name:
        _write_again(results, experiment, has_findings="findings.parquet" in folder.names())
    elif FACTS not in folder.receipts:
        folder.put(FACTS, (), {}, also=[RECORD, *folder.original_names()])


def _write_again(results: Results, experiment: Experiment, *, has_findings: bool) -> None:
    runs = results.read("runs", experiment.run_ids)
    origins = dict(zip(runs["run_id"].to_pylist(), runs["origin"].to_pylist(), strict=True))
    findings = diagnose_matrix(runs) if has_findings else None
    records.write_experiment(
        experiment.folder, experiment, list(map(origins.get, experiment.run_ids)), findings
    )
