"""Adding a results folder to another, which gets none of its secrets."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from warpmeter.store.merge import Merged, merge
from warpmeter.store.results import Results
from warpmeter.workflows.parts import join_from
from warpmeter.workflows.stored_secrets import holders


def merge_folders(sources: Sequence[Results], destination: Results) -> Iterator[Merged]:
    """What the destination held before stays as it is, but for a job that gains parts."""
    joined = join_from(sources, destination)
    return (_merge_folder(source, destination, joined) for source in sources)


def _merge_folder(source: Results, destination: Results, joined: Mapping[str, str]) -> Merged:
    before = _entries(destination)
    try:
        return merge(source, destination, joined)
    finally:
        added = _entries(destination) - before
        for holder in holders(destination, {path.stem for path in added}):
            if added & {holder.path, holder.path.parent}:
                holder.redact()


def _entries(results: Results) -> set[Path]:
    parts = ("captures", "imports", "builds")
    return {path for part in parts for path in results.root.glob(f"{part}/*")}
