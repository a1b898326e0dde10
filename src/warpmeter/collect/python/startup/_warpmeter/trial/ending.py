"""Stops the program where it is. It never unwinds: it waits there until warpmeter kills it."""

from __future__ import annotations

import json
import math
import os
import signal
import sys
import textwrap
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

# The files by which a trial and warpmeter talk, as in collect/trial/turns.py.
READY, GO, REPORT = "ready", "go", "report.json"
POLL_S = 0.02
# A traced execution is killed once its window closes. One that never opened it ends itself.
TRACED_PATIENCE_S = 30
LONGEST_ERROR_CHARACTERS = 300


class Ending:
    def __init__(self, folder: str, warpmeter: int, is_traced: bool) -> None:
        self.folder = Path(folder)
        self._warpmeter = warpmeter
        self._patience_s = TRACED_PATIENCE_S if is_traced else math.inf
        self.report: Callable[[], dict[str, Any] | None] = lambda: None
        """None where another process of the program reports."""
        self._pid: int | None = None

    def claim(self) -> None:
        """This is a process that steps. Neither its exit handlers run, nor one for SIGTERM."""
        if self._pid is None:
            self._pid = os.getpid()
            # Unlike those of atexit, these come before all others.
            threading._register_atexit(self.leave)  # type: ignore[attr-defined]
            sys.excepthook = self._uncaught

    def wait_for_turn(self) -> None:
        (self.folder / READY).touch()
        self._wait((self.folder / GO).exists)

    def leave(self, error: BaseException | None = None) -> None:
        """A forked worker goes on, and ends as usual."""
        if self._pid == os.getpid():
            self.stop(error)

    def stop(self, error: BaseException | None = None) -> NoReturn:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGALRM):
                signal.signal(number, signal.SIG_IGN)
        try:
            report = None if isinstance(error, Exception) else self.report()
        except Exception as own:
            report, error = None, own
        if isinstance(error, Exception):
            traceback.print_exception(type(error), error, error.__traceback__)
            text = f"{type(error).__name__}: {error}".partition("Stack trace:")[0]
            report = {"error": textwrap.shorten(text, LONGEST_ERROR_CHARACTERS)}
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        if report is not None:
            (own_file := self.folder / f"{os.getpid()}.json").write_text(json.dumps(report))
            own_file.replace(self.folder / REPORT)
        while True:
            self._wait(lambda: False)

    def _uncaught(self, _: object, error: BaseException, __: object) -> None:
        self.leave(error)
        sys.__excepthook__(type(error), error, error.__traceback__)

    def _wait(self, is_over: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._patience_s
        while not is_over():
            is_awaited = self.folder.exists() and Path(f"/proc/{self._warpmeter}").exists()
            if not is_awaited or time.monotonic() > deadline:
                os.killpg(0, signal.SIGKILL)
            time.sleep(POLL_S)
