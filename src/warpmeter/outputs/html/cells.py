"""An experiment's cells, each with the run that stands for it where there is no median."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from warpmeter.analyses.views import Row, Views
from warpmeter.hardware.devices.device import Device
from warpmeter.outputs.groups import Groups
from warpmeter.support.rows import grouped


@dataclass(frozen=True)
class ReportCell:
    row: Row
    """Of `cells`."""
    views: Views
    groups: Groups
    """The experiment's kernels."""

    @property
    def label(self) -> str:
        return str(self.row["label"])

    @property
    def run_id(self) -> str:
        return str(self.row["run_id"])

    @cached_property
    def run(self) -> Row:
        return self.rows("runs")[0]

    @property
    def kernels(self) -> Sequence[Row]:
        return self.groups.of_cell(self.row)

    @cached_property
    def projected(self) -> list[tuple[Device, Device]]:
        """The source and target of each projection, with the figures that it used."""
        read = Device.model_validate_json
        rows = self.rows("projection_devices")
        return [(read(row["source_figures"]), read(row["target_figures"])) for row in rows]

    @property
    def keys(self) -> dict[str, str]:
        """What starts each of its rows in a CSV file."""
        return {"cell": self.label, "run_id": self.run_id, "origin": self.row["origin"]}

    def read(self, view: str) -> pa.Table:
        """The typical run's rows of a view about runs."""
        return self.views.table(view, self.run_id)

    def rows(self, view: str) -> list[Row]:
        return self.views.rows(view, self.run_id)


def report_cells(views: Views) -> list[ReportCell]:
    kernels = Groups(views, "kernel")
    return [ReportCell(row, views, kernels) for row in views.rows("cells")]


def by_cell(
    views: Views, view: str, cells: Sequence[ReportCell]
) -> list[tuple[ReportCell, list[Row]]]:
    """The cells whose typical run has rows in a view, each with those."""
    by_run = grouped(views.rows(view), "run_id")
    return [(cell, rows) for cell in cells if (rows := by_run[cell.run_id])]
