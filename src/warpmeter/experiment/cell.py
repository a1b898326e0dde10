"""A cell: one point of the matrix."""

from collections.abc import Sequence
from pathlib import PurePath

from warpmeter.experiment.options import Api, Boundary, RangeMode, Replay
from warpmeter.support.model import Model, digest
from warpmeter.support.redaction import Secrets

Param = bool | int | float | str


class Cell(Model):
    program: str
    params: dict[str, Param] = {}
    gpu: str | None = None
    """The GPU type that was asked for, such as `h100`; None takes the card at hand."""
    cuda: str | None = None
    """The nvcc release, such as `13.0`; None for a program that warpmeter did not build."""
    cupti: str
    """The full version, such as `12.6.80`."""
    api: Api = "range"
    range_mode: RangeMode = "auto"
    replay: Replay = "application"
    boundary: Boundary = "push_pop"
    revision: str | None = None
    """The start of a commit's hash, or `working-tree`."""
    fixes: str | None = None
    """What is patched into the program as it runs."""

    @property
    def cell_id(self) -> str:
        return digest(self)


def program_name(command: Sequence[str]) -> str:
    """`python train.py` is known by its script, and any other command by its first word."""
    command = Secrets(command).hide_command(command)
    return PurePath(next((word for word in command if word.endswith(".py")), command[0])).stem
