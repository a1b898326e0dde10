"""A mean is over the launches that have the region, and NULL if any of them lacks the count."""

from collections.abc import Iterator

import pyarrow as pa

from warpmeter.analyses.cells.medians import medians
from warpmeter.analyses.cells.repeats import cells_of
from warpmeter.analyses.regions import KERNEL_REGIONS
from warpmeter.analyses.sql import as_view, query
from warpmeter.store.stored import StoredExperiment

# One name can stand for several rows of a launch, under different parents.
_MEANS = """
SELECT kernel, region, metric,
    if(count(sum) = count(*), sum(sum) / count(DISTINCT launch), NULL) AS per_launch
FROM (SELECT *, row_number() OVER () AS place FROM regions)
GROUP BY kernel, region, metric ORDER BY min(place)
"""


def summarize(experiment: StoredExperiment) -> Iterator[tuple[str, pa.Table]]:
    for cell in cells_of(experiment.runs):
        runs = [query(_MEANS, run.stored) for run in cell.used]
        rows = medians(runs, ("kernel", "region", "metric"))
        yield "kernel_regions", as_view(KERNEL_REGIONS, rows, **cell.identity(experiment.number))
