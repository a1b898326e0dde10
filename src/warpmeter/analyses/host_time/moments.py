"""At each sampled moment, the thread that the GPU depended on, and what the others did."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from warpmeter.analyses.host_time.activities import Row
from warpmeter.analyses.host_time.stacks import Stacks
from warpmeter.analyses.sql import Sql
from warpmeter.support.cuda_calls import call_kind
from warpmeter.support.rows import grouped

# A gap this short after a blocking call is the time to start the GPU again, and counts against
# that call. In a longer one, the host had work of its own.
RESTART_NS = 2_000_000

_LAUNCHERS = """
CREATE TEMP VIEW work AS
SELECT coalesce(device, -1) AS device, coalesce(process, 0) AS process, thread, start_ns,
    if(in_graph, NULL, module) AS module, if(in_graph, 'a CUDA graph', operator) AS operator
FROM launches WHERE start_ns IS NOT NULL
UNION ALL
SELECT coalesce(device, -1), coalesce(process, 0), thread, start_ns, NULL, NULL FROM whole_graphs;

CREATE TEMP TABLE launchers AS
SELECT device, process, thread, count(*) AS launches, max(start_ns) AS last_ns
FROM work GROUP BY ALL
"""

# A gap waits for the process that launches next, or after the last launch for that one's.
# `kept` is the share of it that is not tracing's own.
_WAITS = f"""
CREATE TEMP TABLE waits AS
SELECT g.device, g.start_ns, g.end_ns, g.cause, w.module, w.operator,
    coalesce(w.process, ends.process) AS process,
    c.idle_ns / c.traced_ns AS kept,
    g.cause IN ('synchronization', 'pageable-copy')
        AND g.end_ns - g.start_ns < {RESTART_NS} AS restart
FROM (
    SELECT coalesce(device, -1) AS device, start_ns, start_ns + duration_ns AS end_ns, cause
    FROM gaps WHERE counted AND duration_ns > 0 AND cause NOT IN ('queued', 'unseen')
) g
ASOF LEFT JOIN work w ON g.device = w.device AND w.start_ns >= g.end_ns
JOIN (SELECT device, arg_max(process, last_ns) AS process FROM launchers GROUP BY ALL) ends
    ON g.device = ends.device
JOIN idle_causes c ON g.device = coalesce(c.device, -1) AND g.cause = c.cause
"""

# Threads that launch come first, and of those one that does not wait for another. A program whose
# launches come from threads without Python, as in JAX, waits for its first thread.
_MOMENTS = """
CREATE TEMP TABLE moments AS
WITH chosen AS (
    SELECT s.process, s.time_ns, s.thread, s.stands_for_ns, coalesce(s.stack, -1) AS stack,
        CASE WHEN b.stack IS NULL OR s.state IN ('collecting', 'gil') THEN s.state END AS state
    FROM (FROM host_samples WHERE NOT helper) s
    LEFT JOIN (SELECT process, thread, sum(launches) AS launches FROM launchers GROUP BY ALL) l
        USING (process, thread)
    LEFT JOIN backward b ON s.stack = b.stack
    QUALIFY 1 = row_number() OVER (
        PARTITION BY s.process, s.time_ns
        ORDER BY l.launches IS NULL, s.stack IS NULL AND l.launches IS NOT NULL,
            b.stack IS NOT NULL, l.launches IS NOT NULL AND s.state IS NOT DISTINCT FROM 'waiting',
            l.launches DESC, s.thread
    )
)
SELECT m.*, CASE WHEN m.time_ns < c.start_ns + c.duration_ns THEN c.kind END AS call
FROM chosen m
ASOF LEFT JOIN (FROM calls JOIN kinds USING (name)) c
    ON m.process = c.process AND m.thread = c.thread AND m.time_ns >= c.start_ns
"""

# The gaps of one cause are shared out among the samples that lie in them. What lies beyond the
# first and the last sample, and a cause with none, has no stack.
_SHARES = """
WITH reach AS (
    SELECT process, min(time_ns - stands_for_ns) AS first_ns,
        max(time_ns + stands_for_ns) AS last_ns
    FROM moments GROUP BY ALL
), idle AS (
    SELECT process, device, cause, restart, sum((end_ns - start_ns) * kept) AS ns,
        sum(greatest(least(end_ns, last_ns) - greatest(start_ns, first_ns), 0) * kept) AS seen_ns,
        min(start_ns) AS first_ns, max(end_ns) AS last_ns
    FROM waits JOIN reach USING (process) GROUP BY ALL
), inside AS (
    SELECT m.*, w.cause, w.restart
    FROM (FROM moments JOIN (SELECT DISTINCT process, device FROM idle) USING (process)) m
    ASOF JOIN waits w ON m.process = w.process AND m.device = w.device AND m.time_ns >= w.start_ns
    WHERE m.time_ns < w.end_ns
), blocking AS (
    SELECT m.*, i.device, i.cause, i.restart
    FROM moments m JOIN idle i
        ON m.process = i.process AND m.time_ns BETWEEN i.first_ns AND i.last_ns
    WHERE i.restart AND m.call IN ('synchronization', 'copy')
), weighed AS (
    SELECT *,
        stands_for_ns / sum(stands_for_ns) OVER (PARTITION BY process, device, cause, restart)
        AS part
    FROM (
        FROM inside ANTI JOIN blocking USING (process, device, cause, restart)
        UNION ALL BY NAME FROM blocking
    ) WHERE stands_for_ns > 0
)
SELECT process, stack, state, call, cause, count(*) AS samples, sum(part * seen_ns) AS ns
FROM weighed JOIN idle USING (process, device, cause, restart) GROUP BY ALL
UNION ALL BY NAME
SELECT process, -1 AS stack, 0 AS samples, sum(ns - if(w.cause IS NULL, 0, seen_ns)) AS ns
FROM idle LEFT JOIN (SELECT DISTINCT process, device, cause, restart FROM weighed) w
    USING (process, device, cause, restart)
GROUP BY ALL ORDER BY ALL
"""

# While that thread waited: the share of the time that another thread or a helper was somewhere.
_MEANWHILE = """
WITH waited AS (FROM moments WHERE state IN ('waiting', 'gil')), others AS (
    SELECT m.process, m.stack AS behind, m.state AS why, s.stack, s.state, s.stands_for_ns
    FROM (
        SELECT p.process, s.* EXCLUDE (process) FROM host_samples s
        JOIN (SELECT DISTINCT process FROM waited) p ON p.process = coalesce(s.process, p.process)
    ) s
    ASOF JOIN moments m ON s.process = m.process AND s.time_ns >= m.time_ns
    WHERE s.stack IS NOT NULL AND (s.helper OR s.thread != m.thread)
        AND (m.state = 'waiting' OR m.state = 'gil' AND s.state = 'python' AND NOT s.helper)
)
SELECT process, behind, why, stack, state, sum(stands_for_ns) / any_value(ns) AS share
FROM others JOIN (
    SELECT process, stack AS behind, state AS why, sum(stands_for_ns) AS ns FROM waited GROUP BY ALL
) USING (process, behind, why)
WHERE ns > 0 GROUP BY ALL ORDER BY ALL
"""


def find_launchers(sql: Sql) -> None:
    """Makes the tables `work` and `launchers`, which the others need."""
    sql(_LAUNCHERS)


def find_waits(sql: Sql) -> None:
    """Makes the table `waits`: the gaps in which a GPU waited for the host."""
    sql(_WAITS)


def find_moments(sql: Sql, stacks: Stacks) -> None:
    """Makes the table `moments`."""
    numbers = sql("SELECT DISTINCT stack FROM host_samples WHERE stack IS NOT NULL")["stack"]
    backward = [number for number in numbers.to_pylist() if stacks[number or 0].in_backward]
    names = sql("SELECT DISTINCT name FROM calls WHERE name IS NOT NULL")["name"]
    kinds = pa.array([call_kind(name or "") for name in names.to_pylist()], pa.string())
    sql(
        _MOMENTS,
        backward=pa.table({"stack": pa.array(backward, pa.int64())}),
        kinds=pa.table({"name": names, "kind": kinds}),
    )


def idle_shares(sql: Sql) -> pa.Table:
    return sql(_SHARES)


def meanwhile(sql: Sql) -> Callable[[Row], Sequence[Row]]:
    """Where the others were, for a row with a moment's `process`, `stack` and `state`."""
    others = grouped(sql(_MEANWHILE).to_pylist(), "process", "behind", "why")
    return lambda row: others[row["process"], row["stack"], row["state"]]
