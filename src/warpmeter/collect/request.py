"""What to collect, and from which program."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from warpmeter.experiment.cell import Cell
from warpmeter.experiment.options import Measuring, Selecting, values_of
from warpmeter.support.findings import Finding
from warpmeter.support.model import Model
from warpmeter.support.redaction import Secrets


class Selection(Model, Selecting):
    @property
    def window_closes(self) -> bool:
        """Whether recording can end before the program does."""
        return bool(self.duration or self.capture_range or self.steps)


class Request(Model, Measuring):
    """All that decides a run's result, apart from the program itself."""

    cell: Cell
    selection: Selection = Selection()
    switch_replay: bool = False
    """The user left replay open, so a program with CUDA graphs may be given kernel replay."""
    repeat: int = 0
    check: tuple[str, ...] = ()
    """A command that validates the first pass's output, which it gets on standard input."""

    @property
    def reruns(self) -> bool:
        """Whether further executions follow the timing pass."""
        return bool(self.metrics or self.regions)

    @property
    def advises(self) -> bool:
        """Whether it counts for advice, which also needs to know the kernels' arguments."""
        return "advice" in self.metrics

    @classmethod
    def of(cls, selecting: Selecting, measuring: Measuring, **others: Any) -> Self:
        values = values_of(Measuring, measuring)
        values["regions"] = measuring.regions or bool(measuring.region_spans)
        overrides = measuring.sample_metrics or measuring.sample_interval_us
        values["sample"] = measuring.sample or bool(overrides)
        return cls(selection=Selection(**values_of(Selecting, selecting)), **values | others)


class Source(Model):
    """Where a program came from."""

    nvcc: str | None = None
    arch: str | None = None
    flags: tuple[str, ...] = ()
    libraries: dict[str, str] = {}
    """The versions that it was built with, and is meant to load."""
    source_hash: str | None = None
    git_commit: str | None = None
    git_dirty: bool | None = None


@dataclass(frozen=True)
class Invocation:
    """How to start the program on this machine. The environment never reaches a capture."""

    argv: tuple[str, ...]
    cwd: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to warpmeter's own environment."""
    source: Source = field(default_factory=Source)
    source_files: tuple[Path, ...] = ()
    """The source and headers of a program that warpmeter built."""
    findings: tuple[Finding, ...] = ()
    """What its build gave reason to doubt."""
    cards: int = 1
    all_cards: bool = False
    """Leave every visible card to the program, instead of giving it `cards` of them."""
    pids: tuple[int, ...] = ()
    """The processes of a program that is running already. It is not started, then."""
    interactive: bool = False
    """Show the first pass's output, and feed warpmeter's standard input to every pass."""

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.argv, environment={**os.environ, **self.env})
