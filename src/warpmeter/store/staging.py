"""Folders of tables that appear whole, and that no reader's glob can see before then."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from warpmeter.support.atomic import name_destination

# DuckDB's `*` matches hidden folders too. Work in progress therefore sits one level deeper than
# `tables/*/runs.parquet` reaches, and still on the file system of its destination.
STAGING = ".partial"


@contextmanager
def staged(parent: Path) -> Iterator[Path]:
    """Yields an empty folder to fill and then `atomic.claim`. Unclaimed, it is removed."""
    folder = parent / STAGING / os.urandom(8).hex()
    try:
        folder.mkdir(parents=True)
        yield folder
    except OSError as error:
        name_destination(error, parent)
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def subfolders(parent: Path) -> list[str]:
    """The names of the finished folders."""
    try:
        with os.scandir(parent) as entries:
            return sorted(e.name for e in entries if e.is_dir() and not e.name.startswith("."))
    except FileNotFoundError:
        return []
