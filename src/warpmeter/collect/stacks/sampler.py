"""The sampler's process: `sampler FOLDER PID...`. Its input is a socket to its parent."""

import os
import random
import re
import select
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from warpmeter.collect.stacks.files import PROBLEMS, SAMPLES, logged_pids
from warpmeter.collect.stacks.interpreter import TORN
from warpmeter.collect.stacks.layout import UnreadableError, find_python, read_layout
from warpmeter.collect.stacks.process import Names, Process

SHORTEST_INTERVAL_S = 0.002
# It samples less often where it would take more of a core than this for each process on a GPU.
CPU_SHARE, MOST_CPU_SHARE = 0.04, 0.5
# And as a run grows long, so that its file stays small: after 400 s, every 20 ms.
INTERVAL_PER_SECOND, LONGEST_INTERVAL_S = 1 / 20_000, 0.02
# It looks for new processes this often, unless that would take more of a core than this.
SEARCH_EVERY_S, SEARCH_SHARE = 0.1, 0.01


class Sampler:
    def __init__(self, folder: Path, roots: list[int], parent: socket.socket) -> None:
        self._folder, self._roots, self._parent = folder, roots, parent
        self._names = Names(folder)
        self._processes: dict[int, Process] = {}
        self._refused: dict[int, tuple[int, str]] = {}
        self._logged: set[int] = set()

    def run(self) -> None:
        """Processes that use CUDA are sampled each time, and others, such as workers, in turn."""
        started, checked, next_search = time.monotonic(), 0.0, 0.0
        cost, turn, pause = 0.0, 0, 0.0
        while not select.select([self._parent], [], [], pause)[0]:
            if (now := time.monotonic()) > checked + SEARCH_EVERY_S:
                checked, known, self._logged = now, self._logged, logged_pids(self._folder)
                if self._logged != known or (known and now > next_search):
                    next_search = now + min(self._search() / SEARCH_SHARE, 1)
            main = [one for one in self._processes.values() if one.own_pid in self._logged]
            if not main:
                pause = SEARCH_EVERY_S / 4
                continue
            others = [one for one in self._processes.values() if one not in main]
            turn, before = turn + 1, time.perf_counter()
            self._sample([*main, *others[turn % max(len(others), 1) :][:1]])
            # A mean, and a random pause, so that no stack decides when the next sample is taken.
            cost += (min(time.perf_counter() - before, 0.002 * len(main)) - cost) / 32
            pause = random.uniform(0.5, 1.5) * max(
                SHORTEST_INTERVAL_S,
                cost / min(CPU_SHARE * len(main), MOST_CPU_SHARE),
                min((now - started) * INTERVAL_PER_SECOND, LONGEST_INTERVAL_S),
            )

    def _sample(self, processes: list[Process]) -> None:
        rows = b""
        for process in processes:
            try:
                rows += process.sample()
            except TORN:
                if process.is_gone():
                    self._processes.pop(process.interpreter.pid).close()
        self._names.append(SAMPLES, rows)

    def _search(self) -> float:
        """Gives the seconds that the list of processes took."""
        family, before = [], time.thread_time()
        for pid in self._roots:
            with suppress(psutil.Error):
                family += [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        took = time.thread_time() - before
        for member in family:
            if member.pid not in (*self._processes, *self._refused, os.getpid()):
                with suppress(OSError, psutil.Error):
                    self._add(member)
        for own_pid, why in self._refused.values():
            if own_pid in self._logged:
                (self._folder / PROBLEMS).write_text(why)
        return took

    def _add(self, member: psutil.Process) -> None:
        # In a container, a process has another number for itself.
        status = Path(f"/proc/{member.pid}/status").read_text(errors="replace")
        own_pid = int((re.findall(r"^NSpid:.*\b(\d+)$", status, re.MULTILINE) or [member.pid])[0])
        try:
            if not (python := find_python(member.pid)):
                return
            memory = self._open_memory(member.pid)
            layout = read_layout(memory, *python)
        except PermissionError:
            self._refused[member.pid] = own_pid, "the system does not let warpmeter read its memory"
        except UnreadableError as error:
            self._refused[member.pid] = own_pid, str(error)
        else:
            above = (self._processes.get(one.pid) for one in member.parents())
            parent = next((p.own_pid for p in above if p and p.own_pid in self._logged), 0)
            process = Process(member, own_pid, parent, memory, layout, self._names)
            self._processes[member.pid] = process

    def _open_memory(self, pid: int) -> int:
        self._parent.send(str(pid).encode())
        answer, files, _, _ = socket.recv_fds(self._parent, 32, 1)
        if not files:
            raise OSError(int(answer or 0), "its parent could not open the file")
        return files[0]


if __name__ == "__main__":
    with suppress(ConnectionError):
        Sampler(Path(sys.argv[1]), [*map(int, sys.argv[2:])], socket.socket(fileno=0)).run()
