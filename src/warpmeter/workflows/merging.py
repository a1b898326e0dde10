"""Adding a results folder to another, which gets none of its secrets."""

from pathlib import Path

from warpmeter.store.merge import Merged, merge
from warpmeter.store.results import Results
from warpmeter.workflows.stored_secrets import holders


def merge_folder(source: Results, destination: Results) -> Merged:
    """What the destination held before stays as it is."""
    before = _entries(destination)
    try:
        return merge(source, destination)
    finally:
        added = _entries(destination) - before
        for holder in holders(destination, {path.stem for path in added}):
            if added & {holder.path, holder.path.parent}:
                holder.redact()


def _entries(results: Results) -> set[Path]:
    parts = ("captures", "imports", "builds")
    return {path for part in parts for path in results.root.glob(f"{part}/*")}
