"""Commands take turns at a folder of tables, so that none sees it half changed."""

import fcntl
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path

# A turn that takes longer is explained: the other command may have been suspended.
_PATIENCE_S = 3

_log = logging.getLogger(__name__)
_held: "ContextVar[Mapping[Path, threading.RLock]]" = ContextVar("held")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself: it takes no write, and ends with a killed process.

    Threads that run in a copy of the holder's context take turns within its own.
    """
    held = _held.get({})
    if folder in held or not folder.is_dir():
        with held.get(folder, nullcontext()):
            yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _wait(descriptor, folder)
        _held.set({**held, folder: threading.RLock()})
        yield
    finally:
        _held.set(held)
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
