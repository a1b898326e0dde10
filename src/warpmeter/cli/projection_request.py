"""What `warpmeter project` was asked for: its steps, and the command that runs each alone."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from warpmeter.cli.options import DEFAULT_RESULTS
from warpmeter.cli.run_options import as_flags
from warpmeter.experiment.options import Options
from warpmeter.hardware.devices.lookup import find_device, find_targets
from warpmeter.outputs.formats import Format
from warpmeter.support.errors import InputError
from warpmeter.support.redaction import Secrets
from warpmeter.workflows.projecting.accuracy import Accuracy


@dataclass(frozen=True, kw_only=True)
class ProjectionRequest:
    program: tuple[str, ...]
    targets: tuple[str, ...]
    source: str | None
    overrides: tuple[str, ...]
    accuracy: Accuracy
    step: str | None
    mpi: str | None
    options: Options
    report: bool
    experiment: str | None
    results: Path
    format: Format

    @property
    def has_program(self) -> bool:
        return bool(self.program or self.options.pid)

    def steps(self) -> tuple[str, ...]:
        if self.step:
            return (self.step,)
        if not self.has_program:
            return ("project",)
        if self.accuracy == "low":
            return ("survey", "project")
        return ("survey", "characterize", "project")

    def check(self) -> None:
        """Refuses what is wrong before any GPU time is spent."""
        if self.steps() == ("project",):
            if self.has_program:
                raise InputError("the project step runs no program", "Leave out --step or it.")
            if given := as_flags(self.options) or ([f"--mpi {self.mpi}"] if self.mpi else []):
                raise InputError(f"{given[0]} applies to a collection", "Add -- and a command.")
        elif not self.has_program:
            raise InputError(f"no program to {self.step}", "Give FILE.cu, or -- and a command.")
        elif self.experiment:
            raise InputError("--experiment names stored results", "Leave out it or the program.")
        if "project" in self.steps() or self.targets:
            find_targets(self.targets, self.overrides)
        if self.source:
            find_device(self.source)
        self.command()

    def command(self) -> tuple[str, ...]:
        """The program, inside its MPI launcher."""
        if not self.mpi:
            return self.program
        if not self.program or Path(self.program[0]).suffix == ".cu":
            raise InputError("--mpi needs a program that is already built", "Give it after --.")
        try:
            return (*shlex.split(self.mpi), *self.program)
        except ValueError as error:
            raise InputError(f"cannot read --mpi {self.mpi}", f"{error}.") from None

    def command_line(self, step: str) -> str:
        words = ["warpmeter", "project", "--step", step]
        if self.results != DEFAULT_RESULTS:
            words += ["--results", str(self.results)]
        if step == "project":
            return shlex.join([*words, *self._projecting_options()])
        if step == "characterize":
            words += ["--accuracy", self.accuracy]
        words += [*as_flags(self.options), *["--"] * bool(self.program), *self.command()]
        return shlex.join(Secrets(words).hide_command(words))

    def _projecting_options(self) -> list[str]:
        options = _options(
            *(("to", target) for target in self.targets),
            ("from", self.source),
            *(("set", setting) for setting in self.overrides),
            ("experiment", self.experiment),
            ("format", None if self.format == Format.table else self.format),
        )
        return options if self.report else [*options, "--no-report"]


def _options(*pairs: tuple[str, object]) -> list[str]:
    return [
        word for name, value in pairs if value is not None for word in (f"--{name}", str(value))
    ]
