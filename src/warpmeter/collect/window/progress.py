"""How far each process of a running program has got with its window, by its log."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from warpmeter.collect.window.tails import Tails

_EVENTS = re.compile(rb'^{"type":"(?:process|launcher|device|window|over)".*', re.MULTILINE)


@dataclass(eq=False)
class Recorded:
    log: Path
    pid: int = 0
    ranked: bool = False
    variables: dict[str, str] | None = None
    """What its launcher has set."""
    launched: bool = False
    opened_at: list[int] = field(default_factory=list)
    is_open: bool = False
    was_cut: bool = False
    """Its window has closed while it went on."""
    is_over: bool = False

    @property
    def is_going(self) -> bool:
        """Whether it can still write anything."""
        return not self.is_over and is_alive(self.pid)


class Progress:
    def __init__(self, folder: Path) -> None:
        self._tails = Tails(folder)
        self._processes: dict[Path, Recorded] = {}

    def read(self) -> list[Recorded]:
        for path, news in self._tails.news():
            for record in map(json.loads, _EVENTS.findall(news)):
                process = self._processes.setdefault(path, Recorded(path))
                if record["type"] == "process":
                    process.pid, process.ranked = record["pid"], "rank" in record
                elif record["type"] == "launcher":
                    process.variables = record
                elif record["type"] == "device":
                    process.launched = True
                elif record["type"] == "over":
                    process.is_over = True
                elif record["open"]:
                    process.is_open = True
                    process.opened_at.append(record["time"])
                else:
                    process.is_open = False
                    process.was_cut |= record["cut"]
        processes = sorted(self._processes.values(), key=lambda process: int(process.log.stem))
        # A process that became another by exec has the same pid, and writes no more.
        latest = {process.pid: process for process in processes}
        for process in processes:
            process.is_over |= latest[process.pid] is not process
        return processes


def is_alive(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
