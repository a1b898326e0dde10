"""A sum is NULL if any copy lacks its part."""

from collections.abc import Iterator

import pyarrow as pa

from warpmeter.analyses.cells.medians import medians
from warpmeter.analyses.cells.repeats import cells_of
from warpmeter.analyses.sql import as_view, query
from warpmeter.analyses.transfers import CELL_TRANSFERS
from warpmeter.store.stored import StoredExperiment

_SUMS = """
SELECT *, finite(1e9 * bytes / duration_ns) AS bytes_per_s FROM (
    SELECT direction, count(*) AS copies,
        if(count(bytes) = copies, try_cast(sum(bytes) AS BIGINT), NULL) AS bytes,
        if(count(duration_ns) = copies, sum(duration_ns)::DOUBLE, NULL) AS duration_ns
    FROM transfers WHERE in_scope IS NOT false GROUP BY direction ORDER BY min(start_ns), direction
)
"""


def summarize(experiment: StoredExperiment) -> Iterator[tuple[str, pa.Table]]:
    for cell in cells_of(experiment.runs):
        rows = medians([query(_SUMS, run.stored) for run in cell.used], ["direction"])
        yield "cell_transfers", as_view(CELL_TRANSFERS, rows, **cell.identity(experiment.number))
