"""Files and folders that appear whole or not at all.

Work in progress is named `.NAME.RANDOM.partial`, beside its destination, so that the final rename
never crosses a file system.
"""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")


def name_destination(error: OSError, path: Path) -> None:
    """A write that fails names no file, and a copy that finds the disk full names its source."""
    if not error.filename or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        error.filename = str(path)
        del error.filename2


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which then replaces `path`."""
    scratch = _scratch_beside(path)
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        name_destination(error, path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def claim(folder: Path, destination: Path) -> bool:
    """Renames the folder, unless another writer was first. This is atomic on NFS too."""
    try:
        folder.rename(destination)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which then becomes `path`. The first of two writers wins."""
    scratch = _scratch_beside(path)
    scratch.mkdir()
    try:
        yield scratch
        claim(scratch, path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
