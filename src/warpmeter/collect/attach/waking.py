"""Hands a plan to the collector that sleeps in a process, after loading one where there is none."""

import ctypes
import os
import socket
import struct
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from warpmeter.collect.attach.borrowing import Borrower
from warpmeter.collect.attach.targets import RefusedError, check_sees

# Loading waits for any other dlopen of the program, and an answer for the last recording's end.
LONGEST_WAIT_S = 15.0
RETRY_S = 0.005


def wake(pids: Sequence[int], library: Path, plan: Path) -> None:
    """No process is touched unless all can be, and none records unless all do."""
    with ExitStack() as held:
        for pid in pids:
            check_sees(pid, library, plan)
        lines = {pid: held.enter_context(line) for pid in pids if (line := _call(pid))}
        absent = [pid for pid in pids if pid not in lines]
        for borrower in [Borrower(pid) for pid in absent if pid != os.getpid()]:
            borrower.load(library)
        if os.getpid() in absent:
            ctypes.CDLL(str(library)).InitializeInjection()
        lines |= {pid: held.enter_context(_keep_calling(pid)) for pid in absent}
        for pid, line in lines.items():
            _check_answer(pid, line, library)
        for line in lines.values():
            line.send(os.fsencode(plan))


def _call(pid: int) -> socket.socket | None:
    """The name is as native/standby.cpp spells it. Anybody could have taken it."""
    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    line.settimeout(LONGEST_WAIT_S)
    if line.connect_ex(f"\0warpmeter-{Path('/proc/self/ns/pid').stat().st_ino}-{pid}") == 0:
        peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        if struct.unpack("3i", peer)[0] == pid:
            return line
    line.close()
    return None


def _keep_calling(pid: int) -> socket.socket:
    deadline = time.monotonic() + LONGEST_WAIT_S
    while not (line := _call(pid)):
        if time.monotonic() > deadline or not Path(f"/proc/{pid}").exists():
            raise RefusedError(pid, "it has not loaded the collector")
        time.sleep(RETRY_S)
    return line


def _check_answer(pid: int, line: socket.socket, library: Path) -> None:
    try:
        theirs = Path(os.fsdecode(line.recv(os.pathconf("/", "PC_PATH_MAX"))))
    except (TimeoutError, ConnectionError):
        raise RefusedError(pid, "it is being recorded already", "Wait for that to end.") from None
    # The folder's name is the CUPTI's version, and a hash of the collector's sources.
    if theirs.parent.name != library.parent.name:
        version = theirs.parent.name.partition("-")[0]
        why = f"it holds the collector of another warpmeter or of another CUPTI ({version})"
        raise RefusedError(pid, why, "Use the warpmeter and the --cupti that first recorded it.")
