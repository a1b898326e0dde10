"""A round: the runs in which the values of one axis take turns."""

from dataclasses import dataclass

from warpmeter.experiment.cell import Cell
from warpmeter.workflows.pipeline.jobs import RunJob


@dataclass(frozen=True)
class Turns:
    axis: str
    order: tuple[tuple[str, int], ...]
    """The axis's value in each turn, and which repeat of its cells that is."""
    question: str
    only: str | None = None
    """The one family that runs. By default, all do."""

    def family(self, cell: Cell) -> str:
        """What the cells have in common that differ in the axis alone."""
        return cell.model_copy(update={self.axis: None}).cell_id

    def repeats(self, cell: Cell) -> list[int]:
        is_wanted = self.only in (None, self.family(cell))
        return [n for value, n in self.order if is_wanted and value == getattr(cell, self.axis)]

    def place(self, run: RunJob) -> tuple[str, int]:
        cell = run.request.cell
        return self.family(cell), self.order.index((getattr(cell, self.axis), run.request.repeat))
