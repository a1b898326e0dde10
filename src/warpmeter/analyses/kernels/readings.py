"""Adds up counters, derived metrics and shared-memory bytes, by atom.

Any value is `above / below`, and both are sums over the same launches: `n` of them, which took
`ns`. A rate is weighted by time, and anything else by launches.
"""

from typing import Any

import pyarrow as pa

from warpmeter.analyses.kernels.ratios import RATIOS, Row, ratios_of
from warpmeter.analyses.sql import Sql
from warpmeter.store.parquet import conform, encoded_schema
from warpmeter.store.schemas.types import FLAG, INTEGER, TEXT
from warpmeter.store.stored import StoredRun

_CATALOG = pa.schema(
    dict.fromkeys(("source", "metric", "method", "unit", "rollup"), TEXT)
    | {"number": INTEGER, "of_ranges": FLAG}
)
_SHARED_MEMORY = {"share_of_peak": "rate", "complete": "min"}
_READINGS = {
    "metrics": "SELECT launch, 'counter' AS source, metric, method, unit, reason, value, low, high"
    " FROM metrics",
    "derived": "SELECT launch, 'derived' AS source, metric, reason, value FROM derived",
    "shared_memory": """
        SELECT launch, 'shared_memory' AS source, metric, value
        FROM (SELECT launch, COLUMNS('_bytes$|^bank_conflicts$|^share_of_peak$|^complete$')::DOUBLE
            FROM shared_memory)
        UNPIVOT INCLUDE NULLS (value FOR metric IN (COLUMNS(* EXCLUDE launch)))""",
}
# Ranges with a name, or without a launch, have counters and no time. Each name is an atom below 0.
_LOOSE = """(
    SELECT *, coalesce(range_name, kernel || ' (untimed)', '(unnamed range)') AS name
    FROM metrics WHERE launch IS NULL OR range_name NOT NULL
)"""
_RANGES = f"""
SELECT name, max(n) AS launches, -row_number() OVER (ORDER BY min(first), name) AS atom
FROM (SELECT name, count(*) AS n, min(range) AS first FROM {_LOOSE} GROUP BY name, metric, method)
GROUP BY name ORDER BY atom DESC
"""
_OF_RANGES = f"""
UNION ALL BY NAME SELECT atom, 'counter' AS source, metric, method, unit, reason, low, high,
    finite(value) AS value, 1 AS w, 1 AS t, row_number() OVER () AS place
FROM {_LOOSE} JOIN counted_ranges USING (name)
"""
_RANGE_ATOMS = """
INSERT INTO atoms BY NAME
SELECT atom, launches, true AS in_stretch, true AS picked, 0 AS counted, -atom - 1 AS range
FROM counted_ranges
"""
# A launch without a time weighs next to nothing in a rate, unless all are so.
_SUMS = """
CREATE TEMP TABLE sums AS
SELECT atom, source, metric, method, value NOT NULL AS known, atom < 0 AS of_ranges,
    first(unit) AS unit, first(reason) AS reason, min(place) AS place,
    sum(w) AS w, sum(w * value) AS w_value, sum(w * low) AS w_low, sum(w * high) AS w_high,
    sum(t) AS t, sum(t * value) AS t_value, sum(t * low) AS t_low, sum(t * high) AS t_high,
    min(value) AS least, max(value) AS most
FROM (
    FROM (SELECT * REPLACE (finite(value) AS value), row_number() OVER () AS place
        FROM ({readings})) JOIN (
        SELECT launch, atom, weight AS w, w * greatest(ns, 2 ** -30) AS t FROM members
    ) USING (launch) {of_ranges}
) GROUP BY atom, source, metric, method, known;

SELECT of_ranges, source, metric, method, first(unit) AS unit, sum(w * known::INT) AS n,
    n < (SELECT sum(launches) FROM atoms WHERE atom >= 0) OR of_ranges AS has_holes
FROM sums GROUP BY of_ranges, source, metric, method ORDER BY min(place)
"""
_MEASURED = """
CREATE TEMP TABLE filled AS
SELECT atom, number, CASE WHEN NOT known THEN reason END AS reason, w * known::INT AS measured,
    measured AS n, CASE WHEN known AND atom >= 0 AND atom & 1 = 1 THEN round(t) END AS ns,
    ns AS covered_ns,
    CASE WHEN rollup = 'rate' THEN t ELSE w END * known::INT AS below,
    CASE WHEN rollup = 'rate' THEN t_value ELSE w_value END AS above,
    CASE WHEN rollup = 'rate' THEN t_low ELSE w_low END AS low,
    CASE WHEN rollup = 'rate' THEN t_high ELSE w_high END AS high, least, most
FROM sums JOIN catalog USING (of_ranges, source, metric)
WHERE sums.method IS NOT DISTINCT FROM catalog.method
"""
# Launches that were not picked get their shape's mean, from the stretch if it has any. Holes in
# samples get its rate for their time. A launch that was picked and has no count stays without:
# something went wrong with it.
_ESTIMATED = """
INSERT INTO filled BY NAME
WITH donors AS (
    SELECT shape, number, sum(COLUMNS('^(n|ns|below|above|low|high)$')), min(least) AS least,
        max(most) AS most
    FROM filled JOIN atoms USING (atom) WHERE n > 0 GROUP BY shape, number, in_stretch, ns IS NULL
    QUALIFY 1 = row_number() OVER (PARTITION BY shape, number ORDER BY in_stretch DESC, ns IS NULL)
), holes AS (
    SELECT a.atom, c.number, rollup, d.* EXCLUDE (number), c.method = 'sampled' AS sampled,
        CASE WHEN d.n > 0 AND (sampled OR NOT picked) THEN launches - coalesce(o.n, 0) ELSE 0 END
            AS lacking,
        CASE WHEN lacking > 0 THEN total_ns - coalesce(o.ns, 0) END AS covered_ns,
        coalesce(CASE WHEN sampled THEN finite(covered_ns / d.ns) END, nullif(lacking, 0) / d.n)
            AS share
    FROM atoms a JOIN catalog c ON of_ranges = (a.atom < 0) AND source != 'ratio'
    LEFT JOIN (SELECT atom, number, n, ns FROM filled WHERE n > 0) o USING (atom, number)
    LEFT JOIN donors d ON d.shape = a.shape AND d.number = c.number
    WHERE coalesce(o.n, 0) < launches
)
SELECT atom, number, 0 AS measured, lacking AS n, covered_ns,
    share * COLUMNS('^(ns|above|low|high)$'),
    CASE WHEN rollup = 'rate' THEN share * below ELSE lacking END AS below,
    CASE WHEN lacking > 0 THEN COLUMNS('least|most') END
FROM holes
"""
# An atom's counters belong to the mean time of the launches that have its fullest one.
_COUNTED = """
UPDATE atoms SET counted = found.counted, counted_ns = found.counted_ns, method = found.method
FROM (
    SELECT atom, max(measured) AS counted, arg_max(ns / n, n) AS counted_ns, max(method) AS method
    FROM (
        SELECT atom, coalesce(method, 'counted') AS method, sum(COLUMNS('^(measured|n|ns)$'))
        FROM filled JOIN catalog USING (number) WHERE source = 'counter' AND n > 0
        GROUP BY atom, number, method
    ) GROUP BY atom
) found WHERE atoms.atom = found.atom
"""


def read_values(sql: Sql, run: StoredRun) -> tuple[pa.Table, Any]:
    """Makes `filled`, and adds ranges to `atoms`. Gives the metrics and the ranges' names."""
    if not any(map(run.count, _READINGS)):
        return _CATALOG.empty_table(), None
    if len(ranges := sql(f"SELECT name FROM {_LOOSE} LIMIT 1")):
        ranges = sql(_RANGES)
        sql(_RANGE_ATOMS, counted_ranges=ranges)
    given = (text for view, text in _READINGS.items() if view == "metrics" or run.count(view))
    text = _SUMS.format(
        readings=" UNION ALL BY NAME ".join(given), of_ranges=_OF_RANGES * bool(len(ranges))
    )
    metrics, terms = _catalog(sql(text).to_pylist())
    catalog = pa.Table.from_pylist(metrics, _CATALOG)
    sql(_MEASURED, catalog=catalog)
    if any(one.get("has_holes") for one in metrics):
        sql(_ESTIMATED)
    sql(_COUNTED)
    if terms:
        sql(RATIOS, terms=pa.Table.from_pylist(terms))
    return conform(encoded_schema(_CATALOG), catalog), ranges["name"]


def _catalog(seen: list[Row]) -> tuple[list[Row], list[Row]]:
    """The metrics and then their ratios, numbered, and the ratios' terms."""
    best: dict[tuple[bool, str, str], Row] = {}
    for one in seen:
        # Of a counter that was both counted and sampled, the counts stand unless there are none.
        rival = best.setdefault(key := (one["of_ranges"], one["source"], one["metric"]), one)
        if one["n"] and (not rival["n"] or one["method"] == "counted"):
            best[key] = one
    metrics, terms = list(best.values()), []
    for number, one in enumerate(metrics):
        one |= {"number": number, "rollup": _rollup(one["source"], one["metric"])}
    for of_ranges in (False, True):
        counters = {key[2]: one for key, one in best.items() if key[:2] == (of_ranges, "counter")}
        for ratio, own in ratios_of(counters):
            terms += [term | {"ratio": len(metrics)} for term in own]
            metrics.append(ratio | {"number": len(metrics), "of_ranges": of_ranges})
    return metrics, terms


def _rollup(source: str, metric: str) -> str:
    """A derived metric may as well be a count as a rate, so it has a plain mean."""
    if source != "counter":
        return "mean" if source == "derived" else _SHARED_MEMORY.get(metric, "sum")
    last = metric.rpartition(".")[2]
    return last if last in ("sum", "min", "max") else "mean" if last in ("avg", metric) else "rate"
