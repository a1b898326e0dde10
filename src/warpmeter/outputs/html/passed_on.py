"""The views as a report reads them. It gets passed on, so no path names a home folder."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from warpmeter.analyses.views import Row, Views
from warpmeter.support.redaction.tables import without_homes


class PassedOnViews(Views):
    def batches(self, *which: Any, **named: Any) -> Iterator[pa.Table]:
        return map(without_homes, super().batches(*which, **named))

    def table(self, *which: Any, **named: Any) -> pa.Table:
        return without_homes(super().table(*which, **named))

    def rows(self, view: str, run_id: str | None = None) -> list[Row]:
        return self.table(view, run_id).to_pylist()
