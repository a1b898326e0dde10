"""The stretch's collectives, added up by their kind."""

from collections.abc import Iterator

from warpmeter.analyses.ranks import COLLECTIVE_TOTALS
from warpmeter.analyses.sql import as_view, query
from warpmeter.store.schemas import Piece
from warpmeter.store.stored import StoredRun

IN_STRETCH = "(SELECT c.* FROM launch_steps JOIN collectives c USING (launch) WHERE in_stretch)"
# Of one rank. A figure needs nearly all of the collectives, and is scaled up to the rest.
_TOTALS = f"""
SELECT name, max(ranks) AS ranks, count(*) / count(DISTINCT (process, device)) AS calls,
    calls * avg(duration_ns) AS duration_ns,
    if(count(waited_ns) >= 0.9 * count(*), calls * avg(waited_ns), NULL) AS waited_ns,
    if(count(bytes) >= 0.9 * count(*), calls * avg(bytes), NULL) AS bytes,
    if(count(bus_bytes_per_s) >= 0.9 * count(*),
        weighted_avg(bus_bytes_per_s, transfer_ns), NULL) AS bus_bytes_per_s,
    if(count(reason) > 0.1 * count(*), mode(reason), NULL) AS reason
FROM {IN_STRETCH} own GROUP BY name, own.ranks ORDER BY sum(own.duration_ns) DESC, name
"""


def analyse(run: StoredRun) -> Iterator[Piece]:
    yield "collective_totals", as_view(COLLECTIVE_TOTALS, query(_TOTALS, run), **run.identity)
