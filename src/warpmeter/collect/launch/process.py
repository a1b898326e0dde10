"""One execution of a program: its output, its time limit, and the end of all that it started."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from warpmeter.collect.manifest import Ending
from warpmeter.support.redaction import Secrets, as_text

STDOUT, STDERR = "stdout.txt", "stderr.txt"
# The end of the output holds the error, if there is one. A training log can be gigabytes.
KEPT_OUTPUT_BYTES = 64 << 10
# How often output is passed on and the reasons to stop are checked.
POLL_S = 0.05
# Time for a launcher such as mpirun to end its ranks, before SIGKILL.
GRACE_S = 2.0
# C writes its output in blocks of this size, which can end in the middle of a secret.
_BLOCK_BYTES = 4096
# Reads until warpmeter is gone, however it goes, and then ends the program's process group.
_WATCHDOG = 'read -r _; kill -s KILL -- "-$0" 2>/dev/null'


class ProgramNotStartedError(Exception):
    pass


@dataclass(frozen=True)
class Execution:
    exit_code: int
    ending: Ending
    wall_ns: int


class Program:
    def __init__(self, process: subprocess.Popen[bytes], pass_on: Callable[[], None]) -> None:
        self._process = process
        self._pass_on = pass_on
        self._started = time.monotonic_ns()
        # Joining a thread wakes at once when the program ends. Popen.wait with a limit would poll.
        self._waiter = threading.Thread(target=process.wait, daemon=True)
        self._waiter.start()

    @property
    def wall_ns(self) -> int:
        return time.monotonic_ns() - self._started

    @property
    def pid(self) -> int:
        return self._process.pid

    def follow(
        self,
        ends: Callable[[], Ending | None],
        timeout_s: float | None = None,
        poll_s: float = POLL_S,
    ) -> Ending:
        """Passes its output on until it exits, its time is up, or `ends()` gives a reason."""
        while True:
            self._waiter.join(poll_s)
            if not self._waiter.is_alive():
                return "exited"
            self._pass_on()
            if timeout_s is not None and self.wall_ns > timeout_s * 1e9:
                return "timeout"
            if ending := ends():
                return ending

    def exit_code(self) -> int:
        return self._process.wait()


@contextmanager
def started(
    argv: Sequence[str],
    *,
    cwd: Path | None,
    env: Mapping[str, str],
    stdin: int,
    folder: Path,
    show: bool = False,
) -> Iterator[Program]:
    """The program's output goes to `folder`. Whatever is left of it is stopped at the end."""
    with ExitStack() as stack:
        outputs = [stack.enter_context((folder / name).open("ab")) for name in (STDOUT, STDERR)]
        shown = [stack.enter_context(Path(file.name).open("rb")) for file in outputs if show]
        pass_on = partial(_pass_on, shown, Secrets(argv, environment=env))
        stack.callback(pass_on, at_end=True)
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=outputs[0],
                stderr=outputs[1],
                start_new_session=True,
            )
        except OSError as error:
            name = as_text(str(error.filename or argv[0]))
            raise ProgramNotStartedError(f"{name}: {error.strerror}") from None
        program = Program(process, pass_on)
        stack.enter_context(_group_ends_with_us(process))
        yield program


def execute(
    argv: Sequence[str],
    *,
    cwd: Path | None,
    env: Mapping[str, str],
    stdin: int,
    folder: Path,
    show: bool = False,
    timeout_s: float | None = None,
) -> Execution:
    with started(argv, cwd=cwd, env=env, stdin=stdin, folder=folder, show=show) as program:
        ending = program.follow(lambda: None, timeout_s)
        wall_ns = program.wall_ns
    return Execution(program.exit_code(), ending, wall_ns)


def output_tail(path: Path, secrets: Secrets) -> str:
    # Twice as much is read, so that the cut cannot leave half of a secret unrecognised.
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2 * KEPT_OUTPUT_BYTES))
        text = file.read().decode(errors="replace")
    return secrets.hide_all([text])[0][-KEPT_OUTPUT_BYTES:]


def _pass_on(files: Sequence[IO[bytes]], secrets: Secrets, at_end: bool = False) -> None:
    for file in files:
        if text := file.read():
            if not at_end and file.tell() % _BLOCK_BYTES == 0:
                unfinished = len(text[-_BLOCK_BYTES:].rpartition(b"\n")[2])
                file.seek(-unfinished, os.SEEK_CUR)
                text = text[: len(text) - unfinished]
            sys.stderr.writelines(secrets.hide_all([text.decode(errors="replace")]))
            sys.stderr.flush()


@contextmanager
def _group_ends_with_us(program: subprocess.Popen[bytes]) -> Iterator[None]:
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, str(program.pid)],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )
    with watchdog:
        try:
            yield
        finally:
            if program.returncode is None:
                _stop(program)


def _stop(program: subprocess.Popen[bytes]) -> None:
    """Ends the whole tree: MPI launchers give each rank a process group of its own."""
    import psutil

    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(program.pid).children(recursive=True)
    with suppress(ProcessLookupError):
        os.killpg(program.pid, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        program.wait(GRACE_S)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    program.kill()
