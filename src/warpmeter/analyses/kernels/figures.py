"""The launches and times of each group: in all, on each rank, in a step, and by who called."""

import pyarrow as pa

from warpmeter.analyses.kernels import RESOURCES
from warpmeter.analyses.sql import Sql
from warpmeter.store.stored import StoredRun

# So many launches are added up by step at once, which takes some tens of megabytes.
_LAUNCHES_AT_ONCE = 250_000

# A sum of no launches is 0, and one of launches without a time is NULL.
FIGURES = f"""
WITH sums AS (
    SELECT kind, id, coalesce(sum(launches) FILTER (in_stretch), 0)::BIGINT AS inside,
        sum(launches)::BIGINT - inside AS launches_outside,
        coalesce(sum(launches) FILTER (in_stretch AND total_ns NOT NULL), 0)::BIGINT AS timed,
        if(inside > 0, sum(total_ns) FILTER (in_stretch), 0) AS inside_ns,
        if(bool_and(in_stretch OR total_ns NOT NULL), sum(if(in_stretch, 0, total_ns)), NULL)
            AS outside_ns,
        sum(if(in_stretch AND backward, total_ns, 0)) AS backward_ns,
        sum(total_ns) FILTER (described) / sum(launches) FILTER (described AND total_ns NOT NULL)
            AS mean_ns,
        sum(counted)::BIGINT AS counted,
        sum(launches * counted_ns) FILTER (described)
            / sum(launches) FILTER (described AND counted_ns NOT NULL) AS counted_ns,
        max(method) FILTER (described) AS method,
        max(COLUMNS({list(RESOURCES)})) FILTER (described)
    FROM owned GROUP BY kind, id
), ends AS (
    SELECT kind, id, min(ns) AS min_ns, median(ns) AS median_ns, max(ns) AS max_ns
    FROM members JOIN (FROM owned WHERE kind = 'kernel' AND described) USING (atom) GROUP BY ALL
)
SELECT * RENAME (inside AS launches, inside_ns AS total_ns), kind || id AS owner,
    finite(inside_ns / sum(inside_ns) OVER (PARTITION BY kind)) AS share
FROM sums LEFT JOIN ends USING (kind, id)
ORDER BY inside = 0, coalesce(inside_ns, 0) DESC, outside_ns DESC, id
"""
RANKS = """
SELECT kind, id, rank, device, sum(launches)::BIGINT AS launches, sum(total_ns) AS total_ns,
    sum(if(total_ns NOT NULL, launches, 0))::BIGINT AS timed,
    sum(if(in_stretch, launches, 0))::BIGINT AS steady_launches,
    sum(if(in_stretch, total_ns, 0)) AS steady_ns
FROM owned WHERE kind NOT IN ('shape', 'range') GROUP BY ALL ORDER BY ALL
"""
_CALLED = """(
    SELECT id, site, launches, total_ns, nvtx_name AS nvtx, operator_name AS operator,
        module_name AS module, line_name AS line
    FROM owned JOIN sites USING (site) WHERE kind = 'kernel' AND described
)"""
CALLERS = f"""
SELECT id, operator, module, line, sum(launches)::BIGINT AS launches, sum(total_ns) AS total_ns,
    finite(sum(total_ns) / sum(sum(total_ns)) OVER (PARTITION BY id)) AS share
FROM {_CALLED} GROUP BY id, operator, module, line ORDER BY total_ns DESC, id, min(site)
"""
# A kernel's row names four of each. Ranges come in the program's order, and the others by time.
PLACES_OF_KERNELS = f"""
FROM (
    SELECT 'kernel' || id AS owner, kind,
        array_to_string(list(name ORDER BY if(kind = 'nvtx', 0, -ns), site)[:4], ', ')
            || if(count(*) > 4, printf(', and %,d more', count(*) - 4), '') AS text
    FROM (
        SELECT id, kind, name, sum(total_ns) AS ns, min(site) AS site FROM {_CALLED}
        UNPIVOT (name FOR kind IN (nvtx, operator AS operators, module AS modules, line AS lines))
        GROUP BY ALL
    ) GROUP BY id, kind
) PIVOT (first(text) FOR kind IN (nvtx, operators, modules, lines))
"""
# Groups of the same atoms, such as a module and its only line, are added up once.
_SETS = """
SELECT *, dense_rank() OVER (ORDER BY own) AS number FROM (
    SELECT kind, id, list(atom ORDER BY atom) AS own FROM owned WHERE kind != 'shape' GROUP BY ALL
    UNION ALL SELECT 'total', 1, list(atom ORDER BY atom) FROM atoms
)
"""
_SOME_STEPS = """
SELECT number, sum(n)::DOUBLE AS n, sum(ns) AS ns, sum(ns * ns) AS squares
FROM (
    SELECT number, count(*) AS n, sum(ns) AS ns
    FROM members m SEMI JOIN (FROM steps WHERE steady AND step >= {first} AND step < {end}) s
        ON m.step = s.step AND m.process IS NOT DISTINCT FROM s.process
    JOIN (SELECT DISTINCT number, unnest(own) AS atom FROM sets) USING (atom)
    GROUP BY number, process, step
) GROUP BY ALL
"""
# With several processes, a step is the mean one of one process. Of the kind `total`, 0 is the step
# itself and 1 is all its kernels.
_STEPS = """
WITH some_groups AS (SELECT kind, id, n, ns, squares FROM some_steps JOIN sets USING (number))
SELECT kind, id, sum(n) / steps AS launches, sum(ns) / steps AS time_ns, steps,
    finite(sqrt(greatest(sum(squares) - sum(ns) ** 2 / steps, 0) / (steps - 1))) AS deviation_ns
FROM (
    FROM some_groups UNION ALL
    SELECT 'total', 0, (SELECT sum(n) FROM some_groups WHERE kind = 'total'),
        sum(duration_ns), sum(duration_ns ** 2) FROM steps WHERE steady
), (SELECT count(*) AS steps FROM steps WHERE steady)
GROUP BY kind, id, steps ORDER BY time_ns DESC, id
"""


def step_figures(sql: Sql, run: StoredRun) -> pa.Table:
    steps, sets = run.count("steps"), sql(_SETS)
    size = max(steps * _LAUNCHES_AT_ONCE // run.count("launches"), 1)
    texts = (_SOME_STEPS.format(first=at, end=at + size) for at in range(0, steps, size))
    return sql(_STEPS, some_steps=pa.concat_tables(sql(text, sets=sets) for text in texts))
