"""Trials warm up side by side, since compiling is slow, and then take turns at the card."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from warpmeter.collect.launch.process import (
    POLL_S,
    STDERR,
    STDOUT,
    ProgramNotStartedError,
    output_tail,
    started,
)
from warpmeter.collect.request import Invocation, Request
from warpmeter.collect.trial.environment import trial_environment
from warpmeter.collect.trial.report import Report

# As in startup/_warpmeter/trial/ending.py.
READY, GO, REPORT = "ready", "go", "report.json"
# For warming up, and again for the timed steps. Compiling a large model takes minutes.
DEFAULT_TIMEOUT_S = 900
QUOTED_CHARACTERS = 300
# A killed process takes its time to give a card's memory back.
LONGEST_EXIT_S = 30

Trial = tuple[Request, Invocation]


@dataclass(frozen=True)
class Outcome:
    report: Report
    printed: dict[str, bytes]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="warpmeter-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def take_turns(trials: Sequence[Trial], cards: Mapping[str, str]) -> list[Outcome]:
    """Nothing starts, ends or runs while one of them is timed."""
    with ExitStack() as held:
        running = [_Running(trial, cards, held, len(trials)) for trial in trials]
        for one in running:
            one.wait((one.folder / READY).exists)
        for one in running:
            if one.is_over:
                one.kill()
            else:
                one.send(signal.SIGSTOP)
        for one in running:
            if not one.is_over:
                (one.folder / GO).touch()
                one.send(signal.SIGCONT)
                one.wait(lambda: False)
                one.send(signal.SIGSTOP)
        # Each takes its time to give the card back, so they all begin now.
        for one in running:
            one.send(signal.SIGKILL)
        return [one.outcome() for one in running]


class _Running:
    def __init__(self, trial: Trial, cards: Mapping[str, str], held: ExitStack, count: int) -> None:
        request, self._invocation = trial
        self.folder = held.enter_context(scratch_folder())
        self._timeout_s = request.timeout_s or DEFAULT_TIMEOUT_S
        self._error: str | None = None
        self._host_bytes = 0
        self._tree: set[psutil.Process] = set()
        own = trial_environment(*trial, self.folder, side_by_side=count)
        variables = {**os.environ, **own, **cards}
        argv, cwd = self._invocation.argv, self._invocation.cwd
        self._start = self._end = time.time()
        try:
            self._program = held.enter_context(
                started(argv, cwd=cwd, env=variables, stdin=subprocess.DEVNULL, folder=self.folder)
            )
        except ProgramNotStartedError as error:
            self._error = str(error)
        else:
            with suppress(psutil.Error):
                self._tree.add(psutil.Process(self._program.pid))
            # Before the usual end, whose SIGTERM makes many a program save.
            held.callback(self.kill)

    @property
    def is_over(self) -> bool:
        return bool(self._error) or (self.folder / REPORT).exists()

    def wait(self, is_there: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._timeout_s
        while not (self.is_over or is_there()):
            if time.monotonic() > deadline:
                self._error = f"it was stopped after {self._timeout_s:g} s: raise --timeout"
            elif self._program.follow(lambda: "running", poll_s=POLL_S) == "exited":
                self._error = None if self.is_over else self._exit_text()
        self._end = time.time()
        with suppress(psutil.Error):
            resident = sum(one.memory_info().rss for one in self._processes())
            self._host_bytes = max(self._host_bytes, resident)

    def send(self, number: signal.Signals) -> None:
        for process in self._processes():
            with suppress(psutil.Error):
                process.send_signal(number)

    def kill(self) -> None:
        """All are stopped first, so that none sees another die."""
        self.send(signal.SIGSTOP)
        self.send(signal.SIGKILL)
        deadline = time.monotonic() + LONGEST_EXIT_S
        while any(map(_is_alive, self._tree)) and time.monotonic() < deadline:
            time.sleep(POLL_S / 5)

    def outcome(self) -> Outcome:
        path = self.folder / REPORT
        report = Report.model_validate_json(path.read_bytes()) if path.exists() else Report()
        error = report.error or self._error
        seen = {
            "error": error and self._invocation.secrets.hide(error),
            "startup_ns": report.warm_at and round((report.warm_at - self._start) * 1e9),
            "wall_ns": round((self._end - self._start) * 1e9),
            "host_bytes": self._host_bytes,
        }
        printed = {name: self._tail(name).encode() for name in (STDOUT, STDERR)}
        return Outcome(report.model_copy(update=seen), printed)

    def _processes(self) -> set[psutil.Process]:
        """Launchers give each rank a process group of its own."""
        for process in [one for one in self._tree if one.pid == self._program.pid]:
            with suppress(psutil.Error):
                self._tree.update(process.children(recursive=True))
        return self._tree

    def _exit_text(self) -> str:
        if not (status := self._program.exit_code()):
            return "the program ended, and no step of a PyTorch model was seen"
        last = " ".join((self._tail(STDERR) or self._tail(STDOUT)).split())[-QUOTED_CHARACTERS:]
        return f"the program ended with status {status}" + f", after printing: {last}" * bool(last)

    def _tail(self, name: str) -> str:
        return output_tail(self.folder / name, self._invocation.secrets)


def _is_alive(process: psutil.Process) -> bool:
    """A zombie's other threads can still be letting go of the card."""
    try:
        is_zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return process.is_running() and not is_zombie
    except psutil.Error:
        return False
