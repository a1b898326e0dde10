"""Has another process load a library, on a thread that is borrowed from the CUDA driver.

That thread waits in `poll`, so it holds no lock, and the program's own threads never stop. It is
given what a signal handler gets: a frame on its stack that holds its registers. So it calls dlopen,
returns into sigreturn, and waits again, all without warpmeter. One write of its registers starts
that. If warpmeter is killed before it, nothing has changed, and after it nothing is left to do.
"""

import ctypes
import errno
import os
import platform
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from warpmeter.collect.attach.targets import STANDBY, RefusedError, driver_threads

# From <sys/ptrace.h> and <sys/wait.h>.
GETREGS, SETREGS, GETFPREGS, DETACH = 12, 13, 14, 17
SEIZE, INTERRUPT, GETSIGMASK = 0x4206, 0x4207, 0x420A
EVENT_STOP, ANY_THREAD = 128, 0x40000000
# `struct user_regs_struct`, and the start of `struct sigcontext`.
REGISTERS = (
    *("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx", "rdx"),
    *("rsi", "rdi", "orig_rax", "rip", "cs", "eflags", "rsp", "ss"),
    *("fs_base", "gs_base", "ds", "es", "fs", "gs"),
)
SAVED = (
    *(f"r{number}" for number in range(8, 16)),
    *("rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp", "rip", "eflags"),
)
# poll, and what Linux makes of one that was interrupted before. Both then hold this result.
WAITS, INTERRUPTED = (7, 219), -516
SYSCALL_BYTES, RED_ZONE_BYTES = 2, 128
# The FPU's state, and how much of it is registers. The rest would announce a longer format.
FPU_BYTES, FPU_REGISTER_BYTES = 512, 464
# UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS. The flags of the signal stack are invalid, so it stays.
CONTEXT_FLAGS, KEEP_SIGNAL_STACK = 6, 0xFF
# Far more than dlopen needs.
STACK_BYTES = 256 << 10
# `mov $15, %rax; syscall`, as libc has it for the return from a signal handler.
SIGRETURN = b"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
LONGEST_WAIT_S = 2.0
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = (ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)


class _Mapping(NamedTuple):
    start: int
    end: int
    source: tuple[str, ...]
    """Its permissions, its offset, and its file's device and inode."""


class Borrower:
    """Making one checks all that can be known beforehand, and touches nothing."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        if platform.machine() != "x86_64":
            raise RefusedError(pid, f"attaching needs an x86-64 host, not {platform.machine()}")
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
        status = {key: value.strip() for key, _, value in (x.partition(":") for x in lines)}
        if status.get("TracerPid", "0") != "0":
            raise RefusedError(pid, "a debugger is attached to it", "Detach that first.")
        if "shstk" in status.get("x86_Thread_features", ""):
            raise RefusedError(pid, "it has a shadow stack, which forbids borrowing a thread")
        with self._permitted(), self._memory():
            own, theirs = _mappings(os.getpid()), _mappings(pid)
        dlopen, getpid = (
            ctypes.cast(f, ctypes.c_void_p).value for f in (_libc.dlopen, _libc.getpid)
        )
        code = _holding(own, getpid or 0)
        at = ctypes.string_at(code.start, code.end - code.start).find(SIGRETURN)
        self._dlopen = self._there(dlopen or 0, own, theirs)
        self._sigreturn = self._there(code.start + at, own, theirs if at >= 0 else [])

    def load(self, library: Path) -> None:
        """Returns once the loading has begun."""
        deadline = time.monotonic() + LONGEST_WAIT_S
        while time.monotonic() < deadline:
            for thread in driver_threads(self._pid):
                with self._permitted(), suppress(ProcessLookupError), _stopped(thread) as is_still:
                    if is_still and self._send(thread, library):
                        return
            time.sleep(LONGEST_WAIT_S / 100)
        raise RefusedError(self._pid, "no thread of its CUDA driver was at a safe point")

    def _send(self, thread: int, library: Path) -> bool:
        layout = f"<{len(REGISTERS)}q"
        values = struct.unpack(layout, _read(GETREGS, thread, struct.calcsize(layout)))
        now = dict(zip(REGISTERS, values, strict=True))
        is_waiting = now["orig_rax"] in WAITS and now["rax"] == INTERRUPTED
        stack = _holding(_mappings(self._pid), now["rsp"])
        if not is_waiting or now["rsp"] - stack.start < STACK_BYTES:
            return False

        path = os.fsencode(library) + b"\0"
        fpu = _read(GETFPREGS, thread, FPU_BYTES)[:FPU_REGISTER_BYTES].ljust(FPU_BYTES, b"\0")
        fpu_at = (now["rsp"] - RED_ZONE_BYTES - len(path) - FPU_BYTES) & -64
        again = now | {"rip": now["rip"] - SYSCALL_BYTES, "rax": now["orig_rax"]}
        frame = struct.pack("<6Q", self._sigreturn, CONTEXT_FLAGS, 0, 0, KEEP_SIGNAL_STACK, 0)
        frame += struct.pack(f"<{len(SAVED)}q", *(again[name] for name in SAVED))
        frame += struct.pack("<4H32xQ64x", now["cs"], 0, 0, now["ss"], fpu_at)
        frame += _read(GETSIGMASK, thread, 8, address=8)
        # A function expects its return address 8 bytes off a multiple of 16.
        frame_at = ((fpu_at - len(frame)) & -16) - 8
        content = frame.ljust(fpu_at - frame_at, b"\0") + fpu + path
        with self._memory() as memory:
            if os.pwrite(memory.fileno(), content, frame_at) != len(content):
                return False

        call = {"rip": self._dlopen, "rsp": frame_at, "rdi": fpu_at + FPU_BYTES, "rsi": os.RTLD_NOW}
        _ptrace(SETREGS, thread, struct.pack(layout, *(now | call | {"orig_rax": -1}).values()))
        return True

    def _there(self, address: int, own: list[_Mapping], theirs: list[_Mapping]) -> int:
        """Where the same byte of the same file is in the other process."""
        ours = _holding(own, address)
        for mapping in theirs:
            if mapping.source == ours.source and address - ours.start < mapping.end - mapping.start:
                return mapping.start + address - ours.start
        raise RefusedError(self._pid, "it has another C library than warpmeter, as after an update")

    def _memory(self) -> IO[bytes]:
        return Path(f"/proc/{self._pid}/mem").open("r+b", buffering=0)

    @contextmanager
    def _permitted(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            scope = YAMA.read_text().strip() if YAMA.exists() else "0"
            why = "the system forbids attaching" + f" (kernel.yama.ptrace_scope is {scope})" * (
                scope != "0"
            )
            allows = "docker run --cap-add SYS_PTRACE allows it in a container."
            if scope in ("1", "2"):
                allows = "`sudo sysctl kernel.yama.ptrace_scope=0` allows it until the next boot."
            raise RefusedError(self._pid, why, f"{STANDBY} {allows * (scope != '3')}") from None


@contextmanager
def _stopped(thread: int) -> Iterator[bool]:
    """False if a signal got there first. The thread then goes on with it."""
    _ptrace(SEIZE, thread)
    signal = 0
    try:
        _ptrace(INTERRUPT, thread)
        status = os.waitpid(thread, ANY_THREAD)[1]
        is_ours = status >> 16 == EVENT_STOP
        signal = os.WSTOPSIG(status) if os.WIFSTOPPED(status) and not is_ours else 0
        yield is_ours
    finally:
        with suppress(ProcessLookupError):
            _ptrace(DETACH, thread, signal)


def _ptrace(request: int, thread: int, data: object = None, address: int = 0) -> None:
    if _libc.ptrace(request, thread, address, data) == -1:
        code = ctypes.get_errno() or errno.EIO
        raise OSError(code, os.strerror(code))


def _read(request: int, thread: int, size: int, address: int = 0) -> bytes:
    buffer = ctypes.create_string_buffer(size)
    _ptrace(request, thread, buffer, address)
    return buffer.raw


def _mappings(pid: int) -> list[_Mapping]:
    rows = map(str.split, Path(f"/proc/{pid}/maps").read_text(errors="replace").splitlines())
    spans = ((row[0].split("-"), tuple(row[1:5])) for row in rows)
    return [_Mapping(int(start, 16), int(end, 16), source) for (start, end), source in spans]


def _holding(mappings: list[_Mapping], address: int) -> _Mapping:
    return next(mapping for mapping in mappings if mapping.start <= address < mapping.end)
