"""What warpmeter asks of this process, and the file in which it answers."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


class BuildError(Exception):
    """Its `part`, "headers" or "compiler", takes the blame from the one that was attempted."""

    def __init__(self, part: str, why: str) -> None:
        super().__init__(why)
        self.part = part


class Settings:
    def __init__(self, given: dict[str, Any]) -> None:
        self.sources: str = given["sources"]
        self.source_hash: str = given["source_hash"]
        self.cache: str = given["cache"]
        self.compiler: list[str] = given["compiler"]
        self._output: str = given["output"]
        self._lines: list[str] = []

    def write_to(self, output: str) -> None:
        """A later recording is told all that an earlier one was."""
        self._output = output
        self._append("".join(self._lines))

    def log(self, **record: object) -> None:
        self._lines.append(json.dumps(record) + "\n")
        self._append(self._lines[-1])

    def _append(self, text: str) -> None:
        # A process can outlive the run, and with it the folder.
        with suppress(OSError), Path(self._output, f"{os.getpid()}.tags").open("a") as file:
            file.write(text)

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """Whatever goes wrong, the program runs on, and the run gets a finding."""
        try:
            yield
        except BuildError as error:
            self.log(type="problem", part=error.part, why=str(error))
        except Exception as error:
            self.log(type="problem", part=part, why=str(error) or type(error).__name__)
