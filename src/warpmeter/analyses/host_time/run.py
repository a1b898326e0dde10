"""A run's `host_time` and `host_groups`."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from warpmeter.analyses.host_time import HOST_GROUPS, HOST_TIME, moments
from warpmeter.analyses.host_time.activities import Blamed, blame
from warpmeter.analyses.host_time.rows import Row, host_rows
from warpmeter.analyses.host_time.stacks import Stacks
from warpmeter.analyses.sql import Sql
from warpmeter.store.schemas import from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import codes

_TIMES = """
SELECT process, count(*) AS devices, sum(busy_ns + idle_ns + unseen_ns)::DOUBLE AS ns
FROM (SELECT DISTINCT process, device FROM launchers) l
JOIN activity a ON l.device = coalesce(a.device, -1) GROUP BY ALL
"""
# A short gap is the host's time to prepare the launch that ends it.
_GROUPS = rf"""
SELECT process, kind, name, count(*) AS gaps, sum(own_ns)::BIGINT AS idle_ns,
    sum(own_ns) / any_value(ns) AS share
FROM (
    UNPIVOT (
        SELECT process, operator, regexp_replace(module, '\.\d+\b', '.N', 'g') AS module,
            (end_ns - start_ns) * kept AS own_ns
        FROM waits WHERE cause = 'launching'
    ) ON module, operator INTO NAME kind VALUE name
) JOIN ({_TIMES}) USING (process) GROUP BY ALL ORDER BY idle_ns DESC, process, kind, name
"""


def analyse(run: StoredRun) -> Iterator[tuple[str, pa.Table]]:
    is_sampled, has_names = run.count("host_samples") > 0, _has_names(run)
    if not is_sampled and not has_names:
        return
    with Sql(run) as sql:
        moments.find_launchers(sql)
        moments.find_waits(sql)
        if has_names:
            yield "host_groups", from_rows(HOST_GROUPS, sql(_GROUPS).to_pylist(), **run.identity)
        if is_sampled:
            method = "traced" if run.row["origin"] == "imported" else "sampled"
            rows = _host_time(run, sql)
            yield "host_time", from_rows(HOST_TIME, rows, method=method, **run.identity)


def _has_names(run: StoredRun) -> bool:
    return any(any(codes(batch, "operator")[1]) for batch in run.batches("launches", ["operator"]))


def _host_time(run: StoredRun, sql: Sql) -> Iterator[Row]:
    stacks = Stacks(run.read("host_stacks").to_pylist())
    blamed: dict[int, list[Blamed]] = defaultdict(list)
    moments.find_moments(sql, stacks)
    others = moments.meanwhile(sql)
    for row in moments.idle_shares(sql).to_pylist():
        blamed[row["process"]] += blame(row, stacks, others(row))
    times = {row["process"]: row for row in sql(_TIMES).to_pylist()}
    # A server's steps differ too much for a mean to say anything.
    (stretch,) = run.read("stretch").to_pylist()
    steps = stretch["steps"] if stretch["basis"] == "steps" else None
    for process, time in sorted(times.items()):
        for rank, row in enumerate(host_rows(blamed[process]), 1):
            step_ns = row["idle_ns"] / (steps * time["devices"]) if steps else None
            share = row["idle_ns"] / time["ns"]
            yield row | {"process": process, "rank": rank, "step_ns": step_ns, "share": share}
