"""Brings a run that an earlier release stored to the current facts, in place."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.store.defaults import with_defaults
from warpmeter.store.folder import ADDED, FACTS, Folder, view_of
from warpmeter.store.parquet import read_pieces
from warpmeter.support.errors import WarpmeterError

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
    if receipt := folder.receipts.get(FACTS):
        folder.put(FACTS, (), {}, version=receipt.version, also=receipt.files)
    else:
        _from_format_1(folder, capture, analyses_findings)


def _from_format_1(folder: Folder, capture: Path, analyses_findings: Collection[str]) -> None:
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
        folder.put(FACTS, with_defaults(pieces), version=_FIRST_VERSION)
    except WarpmeterError:
        # Without a readable capture, the launches that were picked stand for the scope.
        folder.put(FACTS, with_defaults(stored((), None)), version=_FIRST_VERSION)
