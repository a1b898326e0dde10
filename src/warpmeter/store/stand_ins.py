"""A temporary copy of a folder of tables, for one that is read-only or on a full disk."""

import atexit
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

CANNOT_WRITE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
# The temporary folder is often on the disk that is full. This one is in memory.
_MEMORY = "/dev/shm"


def stand_ins(folder: Path) -> Iterator[Path]:
    """One for each place that may have room. Its files are links, and it lasts until the exit."""
    for place in (None, _MEMORY):
        with suppress(OSError):
            stand_in = Path(tempfile.mkdtemp(dir=_parent(place)), folder.name)
            stand_in.mkdir()
            for path in filter(Path.is_file, folder.iterdir()):
                (stand_in / path.name).symlink_to(path.absolute())
            yield stand_in


def check_access(folder: Path) -> None:
    """Before the work, whose result could not be written."""
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only", str(folder))


@cache
def _parent(place: str | None) -> str:
    parent = tempfile.mkdtemp(prefix="warpmeter-", dir=place)
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    return parent
