"""A run's `host_spans`: what each process was at, all along. They do not depend on its gaps."""

from collections.abc import Iterator

import pyarrow as pa

from warpmeter.analyses.host_time import HOST_SPANS, moments
from warpmeter.analyses.host_time.activities import blame
from warpmeter.analyses.host_time.rows import place_words
from warpmeter.analyses.host_time.stacks import Stack, Stacks
from warpmeter.analyses.sql import Sql, as_view
from warpmeter.store.stored import StoredRun

# A moment lasts from half-way after the one before to half-way before the next.
_SPANS = """
WITH timed AS (
    SELECT process, thread, activity, label,
        coalesce((lag(time_ns) OVER own + time_ns) // 2, time_ns) AS opens,
        coalesce((lead(time_ns) OVER own + time_ns) // 2, time_ns) AS closes,
        row_number() OVER own
            - row_number() OVER (PARTITION BY process, thread, activity, label ORDER BY time_ns)
        AS row
    FROM (SELECT *, concat(state) AS s, concat(call) AS c FROM moments)
    JOIN named USING (process, stack, s, c)
    WINDOW own AS (PARTITION BY process ORDER BY time_ns)
)
SELECT process, thread, min(opens) AS start_ns, max(closes) - min(opens) AS duration_ns,
    activity, label
FROM timed WHERE label != '' GROUP BY process, thread, activity, label, row
ORDER BY process, start_ns, duration_ns
"""
_KINDS = """
SELECT DISTINCT process, stack, state, call, concat(state) AS s, concat(call) AS c,
    1 AS ns, 1 AS samples
FROM moments
"""


def analyse(run: StoredRun) -> Iterator[tuple[str, pa.Table]]:
    stacks = Stacks(run.read("host_stacks").to_pylist())
    with Sql(run) as sql:
        moments.find_launchers(sql)
        moments.find_moments(sql, stacks)
        kinds, others = sql(_KINDS), moments.meanwhile(sql)
        activities, labels = [], []
        for row in kinds.to_pylist():
            activities.append(next(blame(row, stacks, others(row))).activity)
            labels.append(_label(stacks[row["stack"]]))
        for name, texts in (("activity", activities), ("label", labels)):
            kinds = kinds.append_column(name, pa.array(texts, pa.string()))
        spans = sql(_SPANS, named=kinds)
    yield "host_spans", as_view(HOST_SPANS, spans, **run.identity)


def _label(stack: Stack) -> str:
    """A script's one line can hold all its work. Then the library's function says more."""
    if not stack.place:
        return ""
    is_vague = stack.place.function == "<module>" and stack.below
    return (f"{stack.below[-1].function} from " if is_vague else "") + place_words(stack.place)
