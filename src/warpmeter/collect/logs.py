"""The logs that the collector writes, one for each process of a pass.

PID.jsonl holds the rare records, a JSON object a line. The frequent ones are rows, in files beside
it. Nothing here loads NumPy before a log is read, so that a program need not wait for that.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpmeter.collect.rows.process import Opener, Rows

Record = Mapping[str, Any]

LOG_SUFFIX = ".jsonl"
# A JSON list of the steps that were timed with tracing off.
UNTRACED_SUFFIX = ".untraced"


@dataclass(frozen=True)
class ProcessRecords:
    pid: int
    records: Mapping[str, Sequence[Record]]
    """By type, in the order they were written."""

    def of(self, record_type: str) -> Sequence[Record]:
        return self.records.get(record_type, ())

    @cached_property
    def rank(self) -> int | None:
        """What the collector tells processes apart by. `job.launchers.ranks` has the real one."""
        return next((record.get("rank") for record in self.of("process")), None)

    @cached_property
    def signatures(self) -> Mapping[str, str]:
        return {record["symbol"]: record["signature"] for record in self.of("symbol")}


@dataclass(frozen=True)
class ProcessLog(ProcessRecords):
    rows: "Rows"


def parse_logs(
    names: Iterable[str], open_file: Callable[[str], AbstractContextManager[IO[bytes]]]
) -> tuple[ProcessLog, ...]:
    """The logs among the files of a pass."""
    from warpmeter.collect.rows.process import read_process

    files: defaultdict[int, dict[str, Opener]] = defaultdict(dict)
    for name in names:
        stem, _, suffix = name.partition(".")
        if stem.isdecimal():
            files[int(stem)][suffix] = partial(open_file, name)
    logs = (
        ProcessLog(pid, *read_process(log, of_process))
        for pid, of_process in files.items()
        if (log := of_process.get(LOG_SUFFIX[1:]))
    )
    return tuple(sorted(logs, key=place))


def read_logs(folder: Path) -> tuple[ProcessLog, ...]:
    names = [path.name for path in folder.iterdir()]
    return parse_logs(names, lambda name: (folder / name).open("rb"))


def place(log: ProcessRecords) -> tuple[int, int, int]:
    """By rank, and then as they were started. Pids wrap round, so they only settle ties."""
    forked = next((record.get("forked", 0) for record in log.of("process")), 0)
    return -1 if log.rank is None else log.rank, forked, log.pid
