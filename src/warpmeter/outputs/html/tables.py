"""A table of the report: plain values for its CSV file, and the columns that the page shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from warpmeter.analyses.views import Row as Row
from warpmeter.support.kernel_names import short_names
from warpmeter.support.quantities import number_text, scaled_text, time_text

# A browser sorts this many rows without a pause. The CSV file has them all.
PAGE_ROWS = 1000
NAME_WIDTH = 64

Kind = Literal["text", "name", "place", "code", "number", "share", "status"]


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    kind: Kind = "text"
    show: Callable[[Any], str] = str


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str] = ()

    @property
    def page_rows(self) -> Sequence[Row]:
        return self.rows[:PAGE_ROWS]

    @property
    def page_columns(self) -> list[Column]:
        """Without those that say nothing: the empty ones, and a cell or origin that all share."""

        def says_something(key: str) -> bool:
            values = {row.get(key) for row in self.rows}
            return len(values) > 1 if key in ("cell", "origin") else bool(values - {None, ""})

        return [self._named(column) for column in self.columns if says_something(column.key)]

    def _named(self, column: Column) -> Column:
        if column.kind != "name":
            return column
        short = short_names((row[column.key] for row in self.page_rows), NAME_WIDTH)
        return replace(column, show=short.__getitem__)


def number(key: str, heading: str) -> Column:
    return Column(key, heading, "number", number_text)


def time(key: str, heading: str) -> Column:
    return Column(key, heading, "number", time_text)


def scaled(key: str, heading: str, unit: str) -> Column:
    return Column(key, heading, "number", lambda value: scaled_text(value, unit))


def share(key: str, heading: str) -> Column:
    return Column(key, heading, "share", "{:.1%}".format)


def factor(key: str, heading: str) -> Column:
    return Column(key, heading, "number", factor_text)


def factor_text(value: float) -> str:
    return f"{value:.2f}x"


CELL = Column("cell", "Cell")
KERNEL = Column("kernel", "Kernel", "name")
ORIGIN = Column("origin", "Origin")
