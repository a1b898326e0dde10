"""Each metric's value for each group, and the counters from which the groups get their bounds."""

import pyarrow as pa

from warpmeter.analyses.resources.groups import group_verdicts
from warpmeter.analyses.sql import Sql
from warpmeter.store.stored import StoredRun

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
# A part is a group's launches of one shape.
_PARTS = """
CREATE TEMP TABLE parts AS
SELECT row_number() OVER () AS part, * FROM (
    SELECT kind || id AS owner, shape, list(atom) AS own, sum(launches) AS launches,
        sum(total_ns) AS total_ns,
        sum(launches * counted_ns) / sum(launches) FILTER (counted_ns NOT NULL) AS counted_ns
    FROM owned WHERE described AND kind != 'range' GROUP BY ALL
);
SELECT * EXCLUDE own FROM parts
"""
_MEANS = f"""
SELECT part, number, {_EACH} AS value
FROM (SELECT part, unnest(own) AS atom FROM parts)
JOIN (FROM filled JOIN catalog USING (number) WHERE source = 'counter' AND n > 0) USING (atom)
GROUP BY ALL
"""


def verdicts(sql: Sql, run: StoredRun, shapes: pa.Table, catalog: pa.Table) -> pa.Table:
    parts, means = sql(_PARTS), sql(_MEANS)
    parts = parts.append_column("grid", shapes["grid"].take(parts["shape"]))
    means = means.append_column("metric", catalog["metric"].take(means["number"]))
    return group_verdicts(run.row, parts, means)
