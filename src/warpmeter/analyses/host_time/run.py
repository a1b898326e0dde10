"""A run's `host_time`, `host_groups` and `host_spans`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import pyarrow as pa

from warpmeter.analyses.host_time import HOST_GROUPS, HOST_SPANS, HOST_TIME, moments
from warpmeter.analyses.host_time.activities import activity_of, blame
from warpmeter.analyses.host_time.rows import Row, host_rows, place_words
from warpmeter.analyses.host_time.stacks import Stacks
from warpmeter.analyses.sql import Sql
from warpmeter.store.schemas import from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import codes

# A short gap is the host's time to prepare the launch that ends it.
_GROUPS = r"""
SELECT process, kind, name, count(*) AS gaps, sum(ns)::BIGINT AS idle_ns,
    sum(ns) / nullif(any_value(all_ns), 0) AS share
FROM (
    UNPIVOT (
        SELECT process, operator, regexp_replace(module, '\.\d+\b', '.N', 'g') AS module,
            (end_ns - start_ns) * kept AS ns, sum(ns) OVER (PARTITION BY process) AS all_ns
        FROM waits WHERE cause = 'launching'
    ) ON module, operator INTO NAME kind VALUE name
) GROUP BY ALL ORDER BY idle_ns DESC, process, kind, name
"""
_TIMES = """
SELECT process, count(*) AS devices, sum(busy_ns + idle_ns)::DOUBLE AS ns
FROM (SELECT DISTINCT process, device FROM launchers) l
JOIN activity a ON l.device = coalesce(a.device, -1) GROUP BY ALL
"""
_SPANS = """
SELECT process, thread, stack, state, call, min(time_ns - stands_for_ns // 2) AS start_ns,
    max(time_ns + stands_for_ns // 2) AS end_ns
FROM (
    SELECT *, row_number() OVER (PARTITION BY process ORDER BY time_ns)
        - row_number() OVER (PARTITION BY process, thread, stack, state, call ORDER BY time_ns)
        AS row
    FROM moments
) GROUP BY process, thread, stack, state, call, row ORDER BY process, start_ns
"""


def analyse(run: StoredRun) -> Iterator[tuple[str, pa.Table]]:
    is_sampled = run.count("host_samples") > 0
    if not is_sampled and not _has_names(run):
        return
    with Sql(run) as sql:
        moments.find_waits(sql)
        yield "host_groups", from_rows(HOST_GROUPS, sql(_GROUPS).to_pylist(), **run.identity)
        if is_sampled:
            stacks = Stacks(run.read("host_stacks").to_pylist())
            moments.find_moments(sql, stacks)
            method = "traced" if run.row["origin"] == "imported" else "sampled"
            rows = _host_time(run, sql, stacks)
            yield "host_time", from_rows(HOST_TIME, rows, method=method, **run.identity)
            yield "host_spans", from_rows(HOST_SPANS, _spans(sql, stacks), **run.identity)


def _has_names(run: StoredRun) -> bool:
    return any(any(codes(batch, "operator")[1]) for batch in run.batches("launches", ["operator"]))


def _host_time(run: StoredRun, sql: Sql, stacks: Stacks) -> Iterator[Row]:
    others, blamed = defaultdict(list), defaultdict(list)
    for row in moments.meanwhile(sql).to_pylist():
        others[row["process"], row["behind"], row["why"]].append(row)
    for row in moments.idle_shares(sql).to_pylist():
        own = others[row["process"], row["stack"], row["state"]]
        blamed[row["process"]] += blame(row, stacks, own)
    times = {row["process"]: row for row in sql(_TIMES).to_pylist()}
    steps = next(iter(run.read("stretch", ["steps"])["steps"].to_pylist()), None)
    for process, time in sorted(times.items()):
        for rank, row in enumerate(host_rows(blamed[process]), 1):
            step_ns = row["idle_ns"] / (steps * time["devices"]) if steps else None
            share = row["idle_ns"] / time["ns"]
            yield row | {"process": process, "rank": rank, "step_ns": step_ns, "share": share}


def _spans(sql: Sql, stacks: Stacks) -> Iterator[Row]:
    names = ("process", "thread", "activity", "label")
    rows = sql(_SPANS).to_pylist()
    for row in rows:
        stack = stacks[row["stack"]]
        row |= {
            "activity": activity_of(row, stack),
            "label": stack.place and place_words(stack.place),
        }
    for key, group in groupby(rows, itemgetter(*names)):
        own = list(group)
        if own[0]["label"]:
            start, end = own[0]["start_ns"], own[-1]["end_ns"]
            yield dict(zip(names, key, strict=True), start_ns=start, duration_ns=end - start)
