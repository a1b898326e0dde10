"""Each group's floor: the sum of its launches' floors."""

import pyarrow as pa

from warpmeter.analyses.kernels import PLACES
from warpmeter.analyses.sql import Sql, beside

# With floors or counters for less of a group's time, they are not of the same launches.
_LEAST_COVERAGE = 0.95
# A kernel is often only a part of an operator's call, so it has no floor of its own.
_FLOORS = f"""
WITH sums AS (
    SELECT kind || id AS owner, sum(floor_ns) AS floor_ns, sum(bytes) AS needed_bytes,
        sum(ns) AS ns
    FROM (
        SELECT atom, sum(COLUMNS('^(floor_ns|bytes|ns)$'))
        FROM launch_floors JOIN members USING (launch) WHERE floor_ns NOT NULL GROUP BY atom
    ) JOIN (FROM owned WHERE in_stretch AND kind IN {PLACES}) USING (atom) GROUP BY ALL
)
SELECT floor_ns, ns - floor_ns AS above_ns, ns / floor_ns AS over_floor, needed_bytes,
    finite(ns / total_ns) AS floor_coverage,
    CASE WHEN least(floor_coverage, coalesce(coverage, 0)) >= {_LEAST_COVERAGE}
        THEN finite(dram_bytes_per_s * ns / 1e9 / needed_bytes) END AS over_bytes
FROM (SELECT *, row_number() OVER () AS place FROM figures) LEFT JOIN sums USING (owner)
ORDER BY place
"""


def with_floors(sql: Sql, rows: pa.Table) -> pa.Table:
    rates = {
        name: rows[name] if name in rows.column_names else pa.nulls(len(rows), pa.float64())
        for name in ("owner", "total_ns", "coverage", "dram_bytes_per_s")
    }
    return beside(rows, sql(_FLOORS, figures=pa.table(rates)))
