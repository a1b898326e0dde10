"""Brings what an earlier release stored to the current facts, in place and without secrets."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.store import experiments
from warpmeter.store.defaults import with_defaults
from warpmeter.store.folder import ADDED, ANSWERS, FACTS, RECORD, RUNS_FILE, Folder, view_of
from warpmeter.store.parquet import read_pieces, read_table
from warpmeter.support.errors import WarpmeterError
from warpmeter.support.redaction import HIDDEN, Secrets
from warpmeter.support.redaction.tables import FREE_TEXT, redacted, redacted_table

# These say what is in scope. The first release knew only which launches it had picked.
_SCOPED = ("launches", "transfers", "memsets")
# Below any release's, so that `warpmeter rebuild` reads the run's capture again.
_FIRST_VERSION = 0


def vouch_for_additions(folder: Folder) -> None:
    """Gives a receipt to each that is whole and has none."""
    loose = set(folder.without_receipt()).intersection(folder.original_names())
    for addition in {name.split(".", 1)[1] for name in loose} - {"parquet"}:
        own = [name for name in loose if name.split(".", 1)[1] == addition]
        if not any(folder.damage(own)):
            folder.put(ADDED + addition.removesuffix(".parquet"), (), {}, also=own)


def upgrade(folder: Folder, capture: Path, analyses_findings: Collection[str]) -> None:
    """For a folder with no `row`, and under its lock."""
    secrets = _secrets(folder, capture)
    if receipt := folder.receipts.get(FACTS):
        _redact_facts(folder, receipt.files, receipt.version, secrets)
    else:
        _from_format_1(folder, capture, analyses_findings, secrets)


def upgrade_experiment(folder: Folder, runs: Iterable[Folder | None]) -> None:
    """Its report goes if it can show a secret. `runs` are asked for only then, and upgraded."""
    secrets = Secrets(environment={})
    if tables := list(folder.path.glob("report/*.csv")):
        texts = (path.read_text(errors="replace") for path in tables)
        named = any(secrets.hide(text) != text for text in texts)
        if named or any(run and HIDDEN in str(run.row) for run in runs):
            shutil.rmtree(folder.path / "report")
    _redact_facts(folder, [RECORD, *folder.original_names()], experiments.VERSION, secrets)


def _redact_facts(folder: Folder, names: Iterable[str], version: int, secrets: Secrets) -> None:
    """Files with no secret only get a new receipt. Answers made from the others go."""
    names = list(names)
    held = [name for name in names if name != RECORD and _holds_secret(folder, name, secrets)]
    for part in [part for part in folder.receipts if held and part.startswith(ANSWERS)]:
        folder.drop(part)
    pieces = ((view_of(name), p) for name in held for p in read_pieces(folder.path / name))
    whole = [name for name in names if name not in held]
    folder.put(FACTS, redacted(pieces, secrets), version=version, also=whole)


def _holds_secret(folder: Folder, name: str, secrets: Secrets) -> bool:
    folder.check(name)
    pieces = read_pieces(folder.path / name, FREE_TEXT)
    return any(redacted_table(piece, secrets) is not piece for piece in pieces)


def _secrets(folder: Folder, capture: Path) -> Secrets:
    """Those that the run's command and its program's output name."""
    secrets = Secrets(environment={})
    if capture.exists():
        from warpmeter.collect.capture import read_capture

        with suppress(WarpmeterError, OSError):
            secrets = read_capture(capture).secrets()
    redacted_table(read_table(folder.path / RUNS_FILE), secrets)
    return secrets


def _from_format_1(
    folder: Folder, capture: Path, analyses_findings: Collection[str], secrets: Secrets
) -> None:
    """Its files gain receipts and the scope, and lose the findings that analyses now make."""
    facts = [name for name in folder.original_names() if name.count(".") == 1]
    for name in facts:
        folder.check(name)
    vouch_for_additions(folder)

    def stored(without: Collection[str], scope: str | None) -> Iterator[tuple[str, pa.Table]]:
        for name in facts:
            view = view_of(name)
            for piece in () if view in without else read_pieces(folder.path / name):
                if view == "findings":
                    theirs = pa.array(analyses_findings, pa.string())
                    piece = piece.filter(pc.invert(pc.is_in(piece["code"], theirs)))
                if view == "runs" and scope:
                    kept = [column for column in piece.column_names if column != "scope"]
                    piece = piece.select(kept).append_column("scope", pa.array([scope]))
                yield view, piece

    def rescoped() -> Iterator[tuple[str, pa.Table]]:
        from warpmeter.collect.capture import read_capture
        from warpmeter.sources.capture.run import timeline_facts
        from warpmeter.sources.capture.scope import scope_text

        opened = read_capture(capture)
        request = opened.manifest.request
        scope = scope_text(request)
        if (scope or request.selection.per_kernel) and not opened.manifest.not_run:
            yield from timeline_facts(opened)
            yield from stored(_SCOPED, scope)
        else:
            yield from stored((), None)

    try:
        pieces = rescoped() if capture.exists() else stored((), None)
        folder.put(FACTS, redacted(with_defaults(pieces), secrets), version=_FIRST_VERSION)
    except WarpmeterError:
        # Without a readable capture, the launches that were picked stand for the scope.
        pieces = stored((), None)
        folder.put(FACTS, redacted(with_defaults(pieces), secrets), version=_FIRST_VERSION)
