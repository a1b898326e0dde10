"""The samples of one process: each thread's stack, and whether it works or waits."""

import json
import linecache
import os
import re
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import psutil

from warpmeter.collect.python.startup._warpmeter.owners import (
    owner_of,
    owners,
    pip_targets,
    short_file,
)
from warpmeter.collect.stacks.files import FRAMES, SAMPLE, State
from warpmeter.collect.stacks.interpreter import Frame, Interpreter, Thread
from warpmeter.support.blocking_calls import blocking_call


class Names:
    """Numbers the stacks of all processes. Each is in the file before any sample names it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, int] = {}
        self._stacks: dict[tuple[object, ...], int] = {}

    def stack(self, caller: int, frame: tuple[object, ...]) -> int:
        if (key := (caller, *frame)) not in self._stacks:
            self._stacks[key] = len(self._stacks)
            self.append(FRAMES, json.dumps(key).encode() + b"\n")
        return self._stacks[key]

    def append(self, name: str, content: bytes) -> None:
        if name not in self._files:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            self._files[name] = os.open(self._folder / name, flags, 0o666)
        os.write(self._files[name], content)


class Process:
    def __init__(
        self,
        process: psutil.Process,
        own_pid: int,
        parent: int,
        memory: int,
        layout: SimpleNamespace,
        names: Names,
    ) -> None:
        self.own_pid, self._parent, self._names = own_pid, parent, names
        self.interpreter = Interpreter(process.pid, memory, layout, self._number)
        self._runtime = layout.runtime
        self._cwd, words = process.cwd(), process.cmdline() or [""]
        scripts = Path(words[0]).parent
        commands = str(scripts) if scripts.name == "bin" else None
        self._owners = owners(
            commands, "-c" in words[:3], pip_targets(process.environ(), self._cwd)
        )
        self._frames: list[Frame] = []
        self._stacks: dict[tuple[int, ...], int] = {}
        self._waiting: dict[int, tuple[int, ...] | None] = {}
        self._stats: dict[int, int] = {}
        self._blocks = cache(self._blocking_call)
        self._describe = cache(self._description)

    def sample(self) -> bytes:
        now = time.time_ns()
        threads, collecting = self.interpreter.sample()
        taken = any(thread.holds_gil for thread in threads)
        rows, waited, self._waiting = b"", self._waiting, {}
        for thread in threads:
            # Most threads wait for long, and asking the kernel about each is the largest cost.
            waits = thread.stack and not thread.holds_gil and thread.stack == waited.get(thread.id)
            state = State.WAITING if waits else self._state(thread, taken)
            if state == State.WAITING:
                self._waiting[thread.id] = thread.stack
            if collecting and state in (State.PYTHON, State.GIL):
                state = State.COLLECTING
            stack = self._stack(thread.stack) if thread.stack else -1
            rows += SAMPLE.pack(now, self.own_pid, self._parent, thread.id, stack, state)
        for ended in self._stats.keys() - {thread.id for thread in threads}:
            os.close(self._stats.pop(ended))
        return rows

    def is_gone(self) -> bool:
        """After an exit or an exec, its memory reads as empty."""
        with suppress(OSError):
            return not os.pread(self.interpreter.memory, 1, self._runtime)
        return True

    def close(self) -> None:
        for file in (self.interpreter.memory, *self._stats.values()):
            os.close(file)

    def _state(self, thread: Thread, gil_is_taken: bool) -> State:
        if thread.holds_gil:
            return State.PYTHON
        letter = self._letter(thread.id)
        call = self._blocks(thread.stack[0]) if thread.stack else None
        # Where the letter is not known, the line alone decides.
        if call == "sleep" or (call and letter in (b"S", b"")):
            return State.SLEEPING if call == "sleep" else State.WAITING
        if letter in (b"R", b""):
            return State.NATIVE
        return State.GIL if gil_is_taken and letter == b"S" else State.BLOCKED

    def _letter(self, thread: int) -> bytes:
        """The kernel's letter for the thread's state, such as R for running."""
        with suppress(OSError):
            if thread not in self._stats:
                path = f"/proc/{self.interpreter.pid}/task/{thread}/stat"
                self._stats[thread] = os.open(path, os.O_RDONLY)
            return os.pread(self._stats[thread], 64, 0).rpartition(b") ")[2][:1]
        return b""

    def _number(self, frame: Frame) -> int:
        self._frames.append(frame)
        return len(self._frames) - 1

    def _stack(self, frames: tuple[int, ...]) -> int:
        if frames not in self._stacks:
            stack = -1
            for frame in reversed(frames):
                stack = self._names.stack(stack, self._describe(frame))
            self._stacks[frames] = stack
        return self._stacks[frames]

    def _description(self, frame: int) -> tuple[object, ...]:
        function, file, line = self._frames[frame]
        return function, short_file(file, self._cwd), line, owner_of(file, self._owners)

    def _blocking_call(self, frame: int) -> str | None:
        _, file, line = self._frames[frame]
        if not (file.endswith(".py") and line):
            return None
        path = f"/proc/{self.interpreter.pid}/root{Path(self._cwd, file)}"
        return blocking_call(re.sub("#.*", "", linecache.getline(path, line)))
