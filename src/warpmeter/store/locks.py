"""Commands take turns at a folder of tables, so that none sees it half changed."""

import fcntl
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# A turn that takes longer is explained: the other command may have been suspended.
_PATIENCE_S = 3

_log = logging.getLogger(__name__)
_held: set[tuple[int, Path]] = set()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself: it takes no write, and ends with a killed process."""
    holder = threading.get_ident(), folder
    if holder in _held or not folder.is_dir():
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _wait(descriptor, folder)
        _held.add(holder)
        yield
    finally:
        _held.discard(holder)
        os.close(descriptor)


def _wait(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        words = "waiting for another command that is writing to %s", folder
        notice = threading.Timer(_PATIENCE_S, _log.warning, words)
        notice.start()
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        finally:
            notice.cancel()
