"""Reads the stacks of a CPython that keeps running.

Its memory changes meanwhile, so any pointer can be stale. Each frame must lead to a code object
and to one of its instructions, or the stack is read again.
"""

import os
import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

PAGE = 4096
# Enough for the fields that are read of a thread's state, a frame or a code object.
HEAD = 256
DEEPEST = MOST_THREADS = 1024
LONGEST_TEXT = 1 << 20
ATTEMPTS = 3
# A code object's address is used again once it is freed, so each is checked anew after this long.
# The code of a module's body, or of `exec`, is freed soon, and is checked each time.
REMEMBER_S = 2.0
# From here on, a frame is the interpreter's own, between C's and Python's.
_OWNED_BY_C = 3
_OWNED_BY_GENERATOR = 1
_word = struct.Struct("<Q").unpack_from
_int = struct.Struct("<i").unpack_from
TORN = (OSError, OverflowError, ValueError, LookupError, struct.error)


class Frame(NamedTuple):
    function: str
    file: str
    line: int | None


class Thread(NamedTuple):
    id: int
    stack: tuple[int, ...] | None
    """Its frames' numbers, innermost first. None if it changed too fast to be read."""
    holds_gil: bool


class Interpreter:
    def __init__(
        self, pid: int, memory: int, layout: SimpleNamespace, number: Callable[[Frame], int]
    ) -> None:
        self.pid, self.memory, self._at, self._number = pid, memory, layout, number
        self._recent: dict[tuple[int, int], int] = {}
        self._frames: dict[tuple[int, ...], int] = {}
        self._ids: dict[int, int] = {}
        self._lasting: set[int] = set()
        self._forgets = 0.0

    def sample(self) -> tuple[list[Thread], bool]:
        """The threads that have a stack, and whether garbage is being collected."""
        if time.monotonic() > self._forgets:
            self._forgets = time.monotonic() + REMEMBER_S
            self._recent.clear()
            self._ids.clear()
        at = self._at
        interpreter = self._word(at.runtime + at.interpreter)
        in_runtime = at.minor < 12
        gil = at.runtime + at.gil_in_runtime if in_runtime else self._word(interpreter + at.gil)
        lock = os.pread(self.memory, 32, gil)
        holder = _word(lock, at.gil_holder)[0] if _int(lock, at.gil_locked)[0] == 1 else 0
        collecting = _int(os.pread(self.memory, 4, interpreter + at.collecting))[0] != 0
        threads = []
        for address, state in self._states(interpreter):
            if (stack := self._stack(address, state)) != ():
                threads.append(Thread(self._id(state), stack, address == holder))
        return threads, collecting

    def _states(self, interpreter: int) -> Iterator[tuple[int, bytes]]:
        address = self._word(interpreter + self._at.threads)
        for _ in range(MOST_THREADS):
            if not address:
                return
            state = os.pread(self.memory, HEAD, address)
            yield address, state
            address = _word(state, self._at.next_thread)[0]

    def _stack(self, address: int, state: bytes) -> tuple[int, ...] | None:
        at = self._at
        for attempt in range(ATTEMPTS):
            try:
                state = os.pread(self.memory, HEAD, address) if attempt else state
                if at.minor in (11, 12):
                    return self._walk(self._word(_word(state, at.c_frame)[0] + at.frame))
                return self._walk(_word(state, at.frame)[0])
            except TORN:
                continue
        return None

    def _walk(self, frame: int) -> tuple[int, ...]:
        """Frames lie close together, so one read of a page brings many, all of one moment."""
        at, recent, memory = self._at, self._recent, self.memory
        caller, code_at, instruction_at = at.caller, at.code, at.instruction
        instruction_of, owner = (_word, at.owner) if at.minor > 10 else (_int, 0)
        pages: dict[int, bytes] = {}
        stack: list[int] = []
        kind = 0
        for _ in range(DEEPEST):
            if not frame:
                # A generator lets go of its caller as it yields.
                if kind == _OWNED_BY_GENERATOR:
                    break
                return tuple(stack)
            start = frame % PAGE
            if (page := pages.get(frame - start)) is None:
                page = pages[frame - start] = os.pread(memory, PAGE + HEAD, frame - start)
            if (kind := owner and page[start + owner]) < _OWNED_BY_C:
                # The low bits of a reference say how it is counted.
                key = (
                    _word(page, start + code_at)[0] & ~3,
                    instruction_of(page, start + instruction_at)[0],
                )
                stack.append(recent[key] if key in recent else self._frame(*key))
            frame = _word(page, start + caller)[0]
        raise ValueError("the frames lead nowhere")

    def _frame(self, code: int, instruction: int) -> int:
        at, head = self._at, os.pread(self.memory, HEAD, code)
        if _word(head, 8)[0] != at.code_type:
            raise ValueError("no code object")
        offset = instruction - code - at.instructions if at.minor > 10 else 2 * instruction
        if offset < -2 or (at.minor > 10 and offset >= 2 * _word(head, 16)[0]):
            raise ValueError("the instruction is of other code")
        name, file, lines = (_word(head, field)[0] for field in (at.name, at.file, at.lines))
        key = name, file, lines, _int(head, at.first_line)[0], offset
        if key not in self._frames:
            line = self._line(lines, key[3], max(offset, 0))
            frame = Frame(self._text(name), self._text(file), line)
            self._frames[key] = self._number(frame)
            if frame.function != "<module>" and not frame.file.startswith("<"):
                self._lasting.add(self._frames[key])
        if self._frames[key] in self._lasting:
            self._recent[code, instruction] = self._frames[key]
        return self._frames[key]

    def _line(self, lines: int, first: int, offset: int) -> int | None:
        table = os.pread(self.memory, min(self._word(lines + 16), LONGEST_TEXT), lines + 32)
        if self._at.minor > 10:
            # The table has one format from 3.11 on, so this Python can decode it.
            code = compile("", "", "exec").replace(co_linetable=table, co_firstlineno=first)
            return next((line for _, end, line in code.co_lines() if offset < end), None)
        for size, step in struct.iter_unpack("Bb", table):
            first, offset = first + (step if step != -128 else 0), offset - size
            if offset < 0:
                return first
        return None

    def _text(self, address: int) -> str:
        head = os.pread(self.memory, 40, address)
        length, flags = min(_word(head, 16)[0], LONGEST_TEXT), head[32]
        width, is_ascii = flags >> 2 & 7, flags >> 6 & 1
        # Other text has room for its UTF-8 first, and before 3.12 for its wide characters.
        start = address + self._at.ascii + (0 if is_ascii else 24 if self._at.minor < 12 else 16)
        encoding = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}[width]
        return os.pread(self.memory, length * width, start).decode(encoding, "replace")

    def _id(self, state: bytes) -> int:
        if self._at.minor > 10:
            return int(_word(state, self._at.thread_id)[0])
        # Python 3.10 knows only the C library's record of the thread, which holds the number.
        pthread = _word(state, self._at.pthread)[0]
        if pthread not in self._ids:
            ids = {int(task.name) for task in Path(f"/proc/{self.pid}/task").iterdir()}
            record = memoryview(os.pread(self.memory, 1024, pthread)).cast("i")[::4]
            self._ids[pthread] = next((number for number in record if number in ids), 0)
        return self._ids[pthread]

    def _word(self, address: int) -> int:
        return int(_word(os.pread(self.memory, 8, address))[0])
