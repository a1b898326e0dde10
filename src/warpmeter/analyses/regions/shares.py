"""Each region's part in its launch, and how well it uses the hardware."""

from collections.abc import Iterator

from warpmeter.analyses.regions import REGION_SHARES
from warpmeter.analyses.sql import as_view, query
from warpmeter.sources.capture.regions.counts import SAMPLES, SELF, TOTAL
from warpmeter.sources.capture.regions.work import INSTRUCTIONS, RATIOS
from warpmeter.store.schemas import Piece
from warpmeter.store.stored import StoredRun

_OF = "any_value(sum) FILTER (metric = '{}')".format
_RATIOS = (f"finite({_OF(above)} / {_OF(below)}) AS {n}" for n, (above, below) in RATIOS.items())
_SHARES = f"""
SELECT launch, kernel, region, parent, {", ".join(_RATIOS)},
    finite({_OF(INSTRUCTIONS)} / sum({_OF(SELF)}) OVER own) AS share,
    finite({_OF(SAMPLES)} / sum(if(region = '{TOTAL}', {_OF(SAMPLES)}, 0)) OVER own) AS time_share
FROM (SELECT *, row_number() OVER () AS place FROM regions)
GROUP BY launch, kernel, region, parent WINDOW own AS (PARTITION BY launch) ORDER BY min(place)
"""


def compute(run: StoredRun) -> Iterator[Piece]:
    yield "region_shares", as_view(REGION_SHARES, query(_SHARES, run), **run.identity)
