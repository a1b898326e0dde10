"""What an Nsight Compute file says, in any layout, before its numbers are interpreted."""

from dataclasses import dataclass, field
from typing import NamedTuple

from warpmeter.support.errors import InputError

# About 2,000 launches of `--set full`, which take Nsight Compute hours to collect.
MAX_VALUES = 5_000_000


class ExportError(Exception):
    """A fault in the file. Whoever knows the file's name turns it into an InputError."""

    def __init__(self, line: int | None, cause: str, fix: str) -> None:
        super().__init__(line, cause, fix)
        self.line, self.cause, self.fix = line, cause, fix

    def in_file(self, name: str) -> InputError:
        return InputError(f"{name}{f':{self.line}' if self.line else ''}: {self.cause}", self.fix)


class NoWorkError(ExportError):
    """A sound trace, of a process that did not use the GPU."""

    def __init__(self, fix: str) -> None:
        super().__init__(None, "the trace has no GPU work", fix)


class Reading(NamedTuple):
    """One metric of one launch, as it is written."""

    name: str
    unit: str
    text: str
    line: int | None
    section: str = ""
    extremes: tuple[str, str] | None = None
    """The minimum and maximum, where `text` is an average over invocations."""


@dataclass
class Entry:
    """One launch, or in a summary all the launches of one kernel and shape."""

    facts: dict[str, str]
    """Such as `kernel`, `grid` and `pid`: the values of `headings.FACTS`."""
    readings: list[Reading] = field(default_factory=list)


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise ExportError(
            None,
            f"more than {MAX_VALUES:,} values, which is the limit for one file",
            "Export it in parts, with ncu's --launch-skip and --launch-count, or --metrics.",
        )


def quoted(text: str, width: int = 60) -> str:
    return repr(text if len(text) <= width else text[: width - 3] + "...")
