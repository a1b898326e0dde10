"""The views of one run's operators."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.operators import LAUNCH_FLOORS, OPERATOR_TOTALS, OPERATORS
from warpmeter.analyses.sql import Sql, as_view, beside
from warpmeter.store.parquet import ROWS_PER_GROUP
from warpmeter.store.schemas import Piece
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import coded_text, codes, encoded_text, nullable, reals
from warpmeter.support.row_keys import row_keys

_COLUMNS = (
    *("launch", "process", "device", "kernel", "duration_ns", "in_scope"),
    *("operator", "operator_call", "inputs", "module", "phase"),
)
_SHARED_OUT = ("floor_ns", "flops", "bytes", "cold_bytes")
# Rounding leaves a whole call's launches with exactly its work.
_SUMS = """
CREATE TEMP TABLE sums AS
SELECT * EXCLUDE (flops, bytes, floor_ns, model_flops, model_ns),
    calls * COLUMNS('^(flops|bytes|floor_ns|model_flops|model_ns)$') AS "\\0"
FROM (
    SELECT problem, process, device, round(sum(part), 6) AS calls, count(*) AS launches,
        sum(duration_ns)::DOUBLE AS time_ns
    FROM asked GROUP BY ALL
) JOIN needs USING (problem);

SELECT process, device, sum(COLUMNS('^(time_ns|floor_ns|model_flops|model_ns)$')),
    sum(time_ns) FILTER (floor_ns NOT NULL) AS covered_ns
FROM sums WHERE reason IS DISTINCT FROM 'communication' GROUP BY ALL ORDER BY ALL
"""
_OPERATORS = """
SELECT *, time_ns - floor_ns AS above_ns, finite(time_ns / sum(time_ns) OVER ()) AS share
FROM (
    SELECT entry, min(problem) AS problem, ceil(round(sum(calls), 4))::BIGINT AS calls,
        sum(launches)::BIGINT AS launches, sum(COLUMNS('^(flops|bytes|time_ns|floor_ns)$')),
        arg_max(COLUMNS('^(family|precision|limited_by|reason)$'), coalesce(time_ns, 0))
    FROM sums GROUP BY entry
) JOIN (
    SELECT entry, arg_max(module, ns) AS module
    FROM (
        SELECT entry, module, coalesce(sum(duration_ns), 0) AS ns
        FROM asked JOIN needs USING (problem) GROUP BY ALL
    ) GROUP BY entry
) USING (entry)
ORDER BY above_ns DESC NULLS LAST, time_ns DESC NULLS LAST, problem
"""


def analyse(run: StoredRun) -> Iterator[Piece]:
    batches = run.batches("launches", ["operator"])
    if all(batch["operator"].null_count == len(batch) for batch in batches):
        return
    from warpmeter.analyses.operators.problems import Problems

    launches = run.read("launches", _COLUMNS)
    problems = Problems(launches, run.read("operator_inputs"), run.row)
    needs, (module, modules) = problems.table, codes(launches, "module")
    entry = row_keys(needs, ("operator", "shapes", "reason"))[0]
    numbers = {"problem": problems.of_launch, "part": nullable(problems.part), "module": module}
    asked = beside(launches.select(["process", "device", "duration_ns"]), pa.table(numbers))
    inside = reals(run.read("launch_steps", ["in_stretch"]), "in_stretch") > 0
    asked = asked.filter(inside & (reals(launches, "in_scope") != 0))
    with Sql() as sql:
        totals = sql(_SUMS, asked=asked, needs=needs.append_column("entry", pa.array(entry)))
        rows = sql(_OPERATORS)
    yield "operator_totals", as_view(OPERATOR_TOTALS, totals, **run.identity)
    names = needs.select(["operator", "shapes"]).take(rows["problem"])
    names = names.append_column("module", coded_text(np.asarray(rows["module"]), modules))
    yield (
        "operators",
        as_view(OPERATORS, beside(rows.drop_columns("module"), names), **run.identity),
    )

    for first in range(0, len(launches), ROWS_PER_GROUP) if run.count("operator_inputs") else ():
        some = slice(first, first + ROWS_PER_GROUP)
        own, part = problems.of_launch[some], problems.part[some]
        shares: dict[str, Any]
        shares = {name: nullable(reals(needs, name)[own] * part) for name in _SHARED_OUT}
        shares |= {"launch": launches["launch"][some]}
        shares |= {"precision": encoded_text(needs["precision"]).take(own)}
        yield "launch_floors", as_view(LAUNCH_FLOORS, pa.table(shares), **run.identity)
