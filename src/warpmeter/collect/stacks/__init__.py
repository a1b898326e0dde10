"""Samples the Python stacks of a program from outside, without stopping or changing it."""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from warpmeter.collect.stacks.files import PROBLEMS, logged_pids
from warpmeter.support.findings import Finding, finding

POLL_S = 0.05
# In a file's own name: a CUDA library can lie in a folder of Python's.
_PYTHON = re.compile(rb"python[^/\n]*$", re.MULTILINE)


class Stacks:
    """The sampler is a process of its own, so that it never waits for this one's GIL.

    It asks this process to open each memory file: most systems let only an ancestor do that.
    """

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None
        self._problems: Path | None = None

    def start(self, pids: Iterable[int], folder: Path) -> None:
        """Covers these processes and their descendants, once one has a log in `folder`."""
        self._problems = folder / PROBLEMS
        self._ours, self._theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._thread = threading.Thread(target=self._run, args=(list(pids), folder), daemon=True)
        self._thread.start()

    def stop(self) -> list[Finding]:
        if not (self._thread and self._problems) or self._stopped.is_set():
            return []
        self._stopped.set()
        self._ours.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._ours.close()
        self._theirs.close()
        lines = self._problems.read_text().splitlines() if self._problems.exists() else []
        self._problems.unlink(missing_ok=True)
        return [finding("stacks-not-sampled", line) for line in lines[-1:]]

    def _run(self, pids: list[int], folder: Path) -> None:
        while not any(map(_is_python, [*pids, *logged_pids(folder)])):
            if self._stopped.wait(POLL_S):
                return
        # Nothing that is meant for the program, such as its collector, may get into the sampler.
        environment = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
        with (folder / PROBLEMS).open("ab") as problems:
            sampler = subprocess.Popen(
                [sys.executable, "-SPm", f"{__name__}.sampler", folder, *map(str, pids)],
                stdin=self._theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=problems,
                env=environment,
                start_new_session=True,
            )
        with sampler:
            with suppress(ConnectionError):
                while asked := self._ours.recv(32):
                    self._open_memory(int(asked))
            sampler.kill()

    def _open_memory(self, pid: int) -> None:
        try:
            memory = Path(f"/proc/{pid}/mem").open("rb", buffering=0)  # noqa: SIM115
        except OSError as error:
            self._ours.send(str(error.errno).encode())
            return
        with memory:
            socket.send_fds(self._ours, [b"0"], [memory.fileno()])


def _is_python(pid: int) -> bool:
    with suppress(OSError):
        return bool(_PYTHON.search(Path(f"/proc/{pid}/maps").read_bytes()))
    return False
