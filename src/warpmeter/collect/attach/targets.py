"""The processes of a running program that use a GPU, and the reasons to leave it alone."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from warpmeter.collect.window.progress import is_alive
from warpmeter.support.errors import InputError, WarpmeterError

STANDBY = "Start it with `warpmeter profile --standby -- COMMAND`, which needs no attaching."
# cuInit starts threads with such names. A forked child, such as a loader's worker, has none.
DRIVER_THREADS = "cuda"


class RefusedError(WarpmeterError):
    """Nothing was done to the program."""

    def __init__(self, pid: int, why: str, fix: str = STANDBY) -> None:
        super().__init__(f"cannot record process {pid}: {why}", fix)


@dataclass(frozen=True)
class Running:
    argv: tuple[str, ...]
    cwd: Path
    environment: dict[str, str]
    pids: tuple[int, ...]
    """Itself and its descendants, as far as they have started CUDA."""


def running_program(pid: int) -> Running:
    try:
        root = psutil.Process(pid)
        if (owner := root.uids().effective) != os.geteuid():
            fix = f"Run warpmeter as the same user, as with: sudo -u '#{owner}'"
            raise RefusedError(pid, f"it belongs to the user {owner}", fix)
        family = [root, *root.children(recursive=True)]
        users = [x for x in family if x.pid != os.getpid() and driver_threads(x.pid)]
        if not users:
            fix = "Wait until it has, or give the pid that nvidia-smi shows."
            raise RefusedError(pid, "neither it nor a child of it has started CUDA", fix)
        for process in users:
            _check(process)
        pids = tuple(process.pid for process in users)
        return Running(tuple(root.cmdline()), Path(root.cwd()), root.environ(), pids)
    except (psutil.NoSuchProcess, OverflowError):
        raise InputError(f"there is no process {pid}", "nvidia-smi lists those on a GPU.") from None
    except psutil.AccessDenied as error:
        raise RefusedError(error.pid or pid, "the system hides its memory from you") from None


def driver_threads(pid: int) -> list[int]:
    """The one that cuInit started comes first. It has least to do."""
    threads = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                if (name := (task / "comm").read_bytes()).startswith(DRIVER_THREADS.encode()):
                    threads.append((b"-" in name, int(task.name)))
    return [thread for _, thread in sorted(threads)]


def _check(process: psutil.Process) -> None:
    pid, environment = process.pid, process.environ()
    if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
        raise RefusedError(pid, "it is stopped", f"Let it go on first: kill -CONT {pid}")
    if "WARPMETER_PLAN" in environment:
        raise RefusedError(pid, "another warpmeter started it, and has its one window")
    injected = environment.get("CUDA_INJECTION64_PATH", "")
    if injected and "libwarpmeter" not in injected:
        why = f"it runs under another profiler ({Path(injected).name})"
        raise RefusedError(pid, why, "CUPTI serves one tool at a time: start it without that one.")


def check_sees(pid: int, *paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            if Path(f"/proc/{pid}/root", *path.absolute().parts[1:]).samefile(path):
                continue
        if not is_alive(pid):
            raise RefusedError(pid, "it has ended", "Record it while it runs.")
        why = f"it does not see {path.parent}, so it is in a container or has a private /tmp"
        raise RefusedError(pid, why, "Run warpmeter where the program runs, as with docker exec.")
