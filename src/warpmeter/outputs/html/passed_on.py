"""The views as a report reads them. It gets passed on, so no path names a home folder."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from warpmeter.analyses.views import Views
from warpmeter.support.redaction.tables import without_homes


class PassedOnViews(Views):
    def batches(self, *which: Any, **named: Any) -> Iterator[pa.Table]:
        return map(without_homes, super().batches(*which, **named))

    def table(self, view: str, *which: Any, **named: Any) -> pa.Table:
        """The rows of `runs` come from no batch."""
        table = super().table(view, *which, **named)
        return without_homes(table) if view == "runs" else table
