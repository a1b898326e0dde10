"""Gives every pass the same standard input."""

import os
import select
import stat
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

CHUNK_BYTES = 1 << 16
# How soon the feeder notices that its pass is over.
POLL_S = 0.01


class RepeatedInput:
    """A file is rewound, a pipe is saved as it is read, and a terminal goes to the pass shown.

    A pipe is never read ahead of the program by more than its buffer, since it may have no end.
    """

    def __init__(self, source: int | None, spool: Path) -> None:
        self._source = source
        self._spool = spool
        self._start = 0
        self._mode = 0
        if source is not None:
            with suppress(OSError):
                self._mode = os.fstat(source).st_mode
            if stat.S_ISREG(self._mode):
                self._start = os.lseek(source, 0, os.SEEK_CUR)

    @contextmanager
    def for_pass(self, *, shown: bool = True) -> Iterator[int]:
        """Yields what to give to `subprocess` as `stdin`."""
        if self._source is None or not self._mode:
            yield subprocess.DEVNULL
        elif stat.S_ISREG(self._mode):
            os.lseek(self._source, self._start, os.SEEK_SET)
            yield self._source
        elif stat.S_ISCHR(self._mode):
            yield self._source if shown or not os.isatty(self._source) else subprocess.DEVNULL
        else:
            reading, writing = os.pipe()
            over = threading.Event()
            feeder = threading.Thread(target=self._feed, args=(self._source, writing, over))
            feeder.start()
            try:
                yield reading
            finally:
                over.set()
                os.close(reading)
                feeder.join()

    def _feed(self, source: int, writing: int, over: threading.Event) -> None:
        # A write must not block: a child that outlives the pass can hold the pipe open unread.
        os.set_blocking(writing, False)
        with ExitStack() as stack:
            stack.callback(os.close, writing)
            stack.enter_context(suppress(BrokenPipeError))
            spool = stack.enter_context(self._spool.open("a+b"))
            spool.seek(0)
            pending = b""
            while not over.is_set():
                if pending := pending or spool.read(CHUNK_BYTES):
                    if select.select([], [writing], [], POLL_S)[1]:
                        pending = pending[os.write(writing, pending) :]
                elif select.select([source], [], [], POLL_S)[0]:
                    if not (pending := os.read(source, CHUNK_BYTES)):
                        return
                    spool.write(pending)
