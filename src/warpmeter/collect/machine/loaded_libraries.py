"""Which cuBLAS and other libraries the program's CUDA processes have loaded, seen from outside."""

import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from warpmeter.support.periodic import periodically
from warpmeter.toolchains.libraries import library_at

# Making a context takes several times as long, so every process that uses a GPU is seen.
LOOK_EVERY_S = 0.02
# Reading a process's maps holds up its own mmap calls. So each wait is twice the last, up to this.
MOST_LOOKS_APART = 256


class LoadedLibraries:
    def __init__(self, logs: Path) -> None:
        """Each process that starts CUDA writes PID.jsonl into `logs`."""
        self._logs = logs
        self._looks: dict[int, int] = {}
        self._files: set[str] = set()

    def versions(self) -> tuple[str, ...] | None:
        """Such as `cublas 12.6.4.1`. None if no process could be read."""
        found = {library_at(Path(file)) for file in self._files.copy()}
        return tuple(sorted(filter(None, found))) if self._files else None

    def watching(self) -> AbstractContextManager[None]:
        return periodically(LOOK_EVERY_S, self.look)

    def look(self) -> None:
        for pid in (int(log.stem) for log in self._logs.glob("*.jsonl") if log.stem.isdecimal()):
            looks = self._looks[pid] = self._looks.get(pid, 0) + 1
            if looks.bit_count() == 1 or looks % MOST_LOOKS_APART == 0:
                self._files.update(_mapped_files(pid))


def _mapped_files(pid: int) -> list[str]:
    """In a container or on another node, the number is not that of one of our descendants."""
    import psutil

    with suppress(psutil.Error, OSError):
        if os.getpid() in (parent.pid for parent in psutil.Process(pid).parents()):
            lines = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes()).splitlines()
            return [line[line.index("/") :] for line in lines if "/" in line]
    return []
