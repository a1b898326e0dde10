"""Adds up counters, derived metrics and shared-memory bytes, by atom and then by group.

Any value is `above / below`, and both are sums over the same launches: `n` of them, which took
`ns`. A rate is weighted by time, and anything else by launches.
"""

from typing import Any

import pyarrow as pa

from warpmeter.analyses.kernels.ratios import ratios_of
from warpmeter.analyses.sql import Sql
from warpmeter.store.parquet import encoded_schema
from warpmeter.store.schemas.types import FLAG, INTEGER, TEXT
from warpmeter.store.stored import StoredRun

_CATALOG = pa.schema(
    dict.fromkeys(("source", "metric", "method", "unit", "rollup"), TEXT)
    | {"number": INTEGER, "of_ranges": FLAG}
)
_SHARED_MEMORY = {"share_of_peak": "rate", "complete": "min"}
# Ranges with a name, or without a launch, have counters and no time.
_READINGS = {
    "metrics": """
        SELECT launch, 'counter' AS source, metric, method, unit, reason, value, low, high,
            CASE WHEN launch IS NULL OR range_name IS NOT NULL
                THEN coalesce(range_name, kernel || ' (untimed)', '(unnamed range)') END AS range
        FROM metrics""",
    "derived": "SELECT launch, 'derived' AS source, metric, reason, value FROM derived",
    "shared_memory": """
        SELECT launch, 'shared_memory' AS source, metric, value
        FROM (SELECT launch, COLUMNS('_bytes$|^bank_conflicts$|^share_of_peak$|^complete$')::DOUBLE
            FROM shared_memory)
        UNPIVOT INCLUDE NULLS (value FOR metric IN (COLUMNS(* EXCLUDE launch)))""",
}
# A launch without a time weighs next to nothing in a rate, unless all are so.
_SUMS = """
CREATE TEMP TABLE sums AS
SELECT atom, range, source, metric, method, unit, reason, value IS NOT NULL AS known,
    min(place) AS place, count(*)::DOUBLE AS n_rows, sum(w) AS n, sum(w * ns) AS ns,
    sum(w * value) AS value, sum(w * low) AS low, sum(w * high) AS high,
    sum(t) AS t, sum(t * value) AS t_value, sum(t * low) AS t_low, sum(t * high) AS t_high,
    min(value) AS least, max(value) AS most
FROM (
    SELECT *, coalesce(weight, 1)::DOUBLE AS w, w * greatest(ns, 2 ** -30) AS t
    FROM (SELECT *, row_number() OVER () AS place FROM ({readings}))
    LEFT JOIN members USING (launch)
)
GROUP BY atom, range, source, metric, method, unit, reason, known;

CREATE TEMP TABLE counted_ranges AS
SELECT range, -row_number() OVER (ORDER BY min(place)) AS atom, max(n_rows) AS launches
FROM (SELECT range, metric, min(place) AS place, sum(n_rows) AS n_rows FROM sums GROUP BY ALL)
WHERE range IS NOT NULL GROUP BY range;

INSERT INTO atoms BY NAME
SELECT atom, launches, true AS in_stretch, true AS picked, -atom - 1 AS range FROM counted_ranges;

CREATE TEMP VIEW atom_sums AS
SELECT *, false AS of_ranges FROM sums WHERE atom IS NOT NULL UNION ALL
SELECT s.* REPLACE (r.atom AS atom, NULL AS ns), true
FROM sums s JOIN counted_ranges r USING (range);

-- Of a counter that was both counted and sampled, the counts stand unless there are none.
SELECT of_ranges, source, metric, method, arg_min_null(unit, place) AS unit FROM atom_sums
GROUP BY of_ranges, source, metric, method
QUALIFY 1 = row_number() OVER (
    PARTITION BY of_ranges, source, metric ORDER BY bool_or(known) DESC, method, min(place)
)
ORDER BY min(min(place)) OVER (PARTITION BY of_ranges, source, metric)
"""
# Launches that were not picked get their shape's mean, from the stretch if it has any. Holes in
# samples get its rate for their time. A launch that was picked and has no count stays without:
# something went wrong with it.
_FILLED = """
CREATE TEMP TABLE filled AS
WITH own AS (
    SELECT atom, number, arg_min(reason, place) FILTER (NOT known) AS reason,
        sum(n) FILTER (known) AS n, sum(ns) FILTER (known) AS ns,
        sum(if(rollup = 'rate', t, n)) FILTER (known) AS below,
        sum(if(rollup = 'rate', t_value, value)) AS above,
        sum(if(rollup = 'rate', t_low, low)) AS low, sum(if(rollup = 'rate', t_high, high)) AS high,
        min(least) AS least, max(most) AS most
    FROM atom_sums s JOIN catalog c USING (of_ranges, source, metric)
    WHERE s.method IS NOT DISTINCT FROM c.method GROUP BY ALL
), donors AS (
    SELECT shape, number, sum(COLUMNS('^(n|ns|below|above|low|high)$')), min(least) AS least,
        max(most) AS most
    FROM own JOIN atoms USING (atom) WHERE n > 0 GROUP BY shape, number, in_stretch, ns IS NULL
    QUALIFY 1 = row_number() OVER (PARTITION BY shape, number ORDER BY in_stretch DESC, ns IS NULL)
), holes AS (
    SELECT a.atom, c.number, rollup, launches, total_ns, o, d, coalesce(o.n, 0) AS measured,
        if(d.n > 0 AND (method = 'sampled' OR NOT picked), launches - measured, 0) AS lacking,
        if(lacking > 0, coalesce(
            if(method = 'sampled', (total_ns - coalesce(o.ns, 0)) / nullif(d.ns, 0), NULL),
            lacking / d.n
        ), NULL) AS share
    FROM atoms a JOIN catalog c ON of_ranges = (a.atom < 0) AND source != 'ratio'
    LEFT JOIN own o ON o.atom = a.atom AND o.number = c.number
    LEFT JOIN donors d ON d.shape = a.shape AND d.number = c.number
)
SELECT atom, number, o.reason, measured, measured + lacking AS n,
    if(lacking > 0, total_ns, o.ns) AS covered_ns, plus(o.ns, share * d.ns) AS ns,
    if(rollup = 'rate', plus(o.below, share * d.below), n) AS below,
    plus(o.above, share * d.above) AS above,
    plus(o.low, share * d.low) AS low, plus(o.high, share * d.high) AS high,
    coalesce(o.least, if(lacking > 0, d.least, NULL)) AS least,
    coalesce(o.most, if(lacking > 0, d.most, NULL)) AS most
FROM holes
"""
# Each term is divided by its own launches or time, and a ratio covers what its scarcest term does.
_RATIOS = """
INSERT INTO filled BY NAME
SELECT atom, ratio AS number, min(measured) AS measured, min(n) AS n, min(ns) AS ns,
    min(covered_ns) AS covered_ns,
    min(size) * sum(scale * COLUMNS('^(above|low|high)$') / size) FILTER (is_above),
    min(size) * coalesce(sum(above / size) FILTER (NOT is_above), 1) AS below
FROM (SELECT *, if(per_time, ns, n) AS size FROM filled JOIN terms ON term = number)
GROUP BY atom, ratio HAVING min(coalesce(size, 0)) > 0
"""
_EACH = """CASE any_value(rollup) WHEN 'min' THEN min(least) WHEN 'max' THEN max(most)
    ELSE finite(sum(above) / sum(below)) END"""
# Counters stay, to say that they are missing. The rest is shown where it applies. The launches'
# errors come from one attribution and do not cancel, so the ends of their intervals add.
VALUES = f"""
SELECT kind, id, number, {_EACH} AS per_launch,
    finite(sum(low) / sum(below)) AS low, finite(sum(high) / sum(below)) AS high,
    sum(measured)::BIGINT AS measured, sum(n)::BIGINT AS covered,
    sum(n) > sum(measured) AS estimated, sum(n) >= any_value(all_launches) AS complete,
    if(complete AND any_value(rollup) = 'sum', finite(sum(above)), NULL) AS total,
    if(complete, 1, coalesce(
        finite(coalesce(sum(covered_ns), 0) / any_value(all_ns)), sum(n) / any_value(all_launches)
    )) AS coverage,
    finite(sum(ns) / sum(n) FILTER (ns IS NOT NULL)) AS launch_ns, min(reason) AS reason
FROM filled JOIN catalog USING (number) JOIN (
    SELECT atom, kind, id, sum(launches) OVER whole AS all_launches,
        sum(total_ns) OVER whole AS all_ns
    FROM owned WHERE described WINDOW whole AS (PARTITION BY kind, id)
) USING (atom)
GROUP BY kind, id, number HAVING sum(n) > 0 OR any_value(source) IN ('counter', 'derived')
ORDER BY kind, id, number
"""
# A part is a group's launches of one shape. Its counters belong to the time of its fullest one.
PARTS = f"""
CREATE TEMP TABLE in_parts AS
SELECT *, dense_rank() OVER (ORDER BY kind, id, shape) AS part FROM owned WHERE described;

CREATE TEMP TABLE means AS
SELECT part, number, {_EACH} AS value, sum(n) AS n, bool_or(method = 'sampled') AS sampled,
    sum(ns) / sum(n) FILTER (ns NOT NULL) AS ns
FROM filled JOIN catalog USING (number) JOIN in_parts USING (atom)
WHERE source = 'counter' AND n > 0 GROUP BY ALL;

FROM (
    SELECT part, kind || id AS owner, shape, sum(launches) AS launches, sum(total_ns) AS total_ns
    FROM in_parts GROUP BY ALL
) JOIN (
    SELECT part, first(ns ORDER BY n DESC, number) AS counted_ns, bool_or(sampled) AS sampled
    FROM means GROUP BY part
) USING (part)
ORDER BY part
"""
JUDGED = """
SELECT * FROM (SELECT *, kind || id AS owner, row_number() OVER () AS place FROM figures)
JOIN (
    SELECT kind, id, coalesce(sum(counted), 0)::BIGINT AS counted FROM owned LEFT JOIN (
        SELECT atom, max(measured) AS counted FROM filled JOIN catalog USING (number)
        WHERE source = 'counter' GROUP BY atom
    ) USING (atom) GROUP BY ALL
) USING (kind, id)
LEFT JOIN (
    SELECT owner, first(counted_ns) AS counted_ns,
        if(bool_or(sampled), 'sampled', 'counted') AS method
    FROM parts GROUP BY owner
) USING (owner)
LEFT JOIN verdicts USING (owner)
ORDER BY place
"""


def read_values(sql: Sql, run: StoredRun) -> tuple[pa.Table, Any]:
    """Makes `filled`, and adds ranges to `atoms`. Gives the metrics and the ranges' names."""
    others = [text for view, text in _READINGS.items() if view != "metrics" and run.count(view)]
    if not others and not run.count("metrics"):
        return _CATALOG.empty_table(), None
    readings = " UNION ALL BY NAME ".join([_READINGS["metrics"], *others])
    metrics = sql(_SUMS.format(readings=readings)).to_pylist()
    for number, one in enumerate(metrics):
        one |= {"number": number, "rollup": _rollup(one["source"], one["metric"])}
    terms = []
    for of_ranges in (False, True):
        own = (
            one for one in metrics if (one["source"], one["of_ranges"]) == ("counter", of_ranges)
        )
        for ratio, its in ratios_of({one["metric"]: one for one in own}):
            terms += [term | {"ratio": len(metrics)} for term in its]
            metrics.append(ratio | {"number": len(metrics)})
    catalog = pa.Table.from_pylist(metrics, encoded_schema(_CATALOG))
    sql(_FILLED, catalog=catalog)
    if terms:
        sql(_RATIOS, terms=pa.Table.from_pylist(terms))
    return catalog, sql("SELECT range FROM counted_ranges ORDER BY atom DESC")["range"]


def _rollup(source: str, metric: str) -> str:
    """A derived metric may as well be a count as a rate, so it has a plain mean."""
    if source != "counter":
        return "mean" if source == "derived" else _SHARED_MEMORY.get(metric, "sum")
    last = metric.rpartition(".")[2]
    return last if last in ("sum", "min", "max") else "mean" if last in ("avg", metric) else "rate"
