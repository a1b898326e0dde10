"""The views of one run's operators."""

from collections.abc import Iterator

import pyarrow as pa

from warpmeter.analyses.operators import LAUNCH_FLOORS, OPERATOR_SITES, OPERATORS
from warpmeter.analyses.sql import Sql, as_view
from warpmeter.store.schemas import Piece
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT
from warpmeter.store.stored import StoredRun

_AMOUNTS = ("flops", "bytes", "cold_bytes", "model_flops", "floor_ns")
_NEEDS = pa.schema(
    {"problem": INTEGER}
    | dict.fromkeys(_AMOUNTS, REAL)
    | dict.fromkeys(("family", "precision", "limited_by", "reason"), TEXT)
)
_SITE = "process, device, module, phase, python_file, python_line"

# A problem is the calls that need the same work. `part` is a launch's share of its call.
_PROBLEMS = f"""
CREATE TEMP VIEW parts AS
SELECT *, hash(operator, inputs, phase IS NOT DISTINCT FROM 'backward', whole) >> 1 AS problem,
    coalesce(finite(duration_ns / call_ns), 1 / of_call) AS part
FROM (FROM launches POSITIONAL JOIN (SELECT in_stretch FROM launch_steps)) LEFT JOIN of_calls
    USING (operator_call);

CREATE TEMP TABLE sites AS
SELECT problem, operator, inputs, whole, {_SITE}, in_stretch AND in_scope IS NOT false AS asked,
    round(sum(part), 6) AS calls, count(*) AS launches, sum(duration_ns)::DOUBLE AS time_ns,
    list_sort(list(DISTINCT coalesce(kernel, ''))) AS kernels, min(launch) AS first_launch
FROM parts GROUP BY ALL;

FROM (
    SELECT problem, any_value(COLUMNS('^(operator|inputs|whole)$')),
        bool_or(phase = 'backward') AS backward, list_distinct(flatten(list(kernels))) AS kernels,
        sum(calls) AS calls, count(DISTINCT (device, module)) AS modules
    FROM sites GROUP BY problem
) LEFT JOIN (SELECT inputs, arguments FROM operator_inputs) USING (inputs)
"""
_CALLS = """
CREATE TEMP TABLE of_calls AS
SELECT operator_call, sum(duration_ns)::DOUBLE AS call_ns, count(*)::INT AS of_call,
    bool_and(duration_ns NOT NULL) AS whole
FROM launches WHERE operator_call NOT NULL GROUP BY operator_call
"""
_SITES = f"""
CREATE TEMP TABLE totals AS
SELECT * EXCLUDE (calls, {", ".join(_AMOUNTS)}), ceil(calls)::BIGINT AS calls,
    {", ".join(f"sites.calls * {name} AS {name}" for name in _AMOUNTS if name != "model_flops")},
    if(phase = 'recompute', 0, sites.calls * model_flops) AS model_flops,
    time_ns - sites.calls * needs.floor_ns AS above_ns,
    finite(time_ns / sum(time_ns) OVER ()) AS share
FROM sites JOIN needs USING (problem) LEFT JOIN (SELECT inputs, shapes FROM operator_inputs)
    USING (inputs)
WHERE asked ORDER BY first_launch;
FROM totals
"""
_OPERATORS = """
SELECT operator, shapes, reason, sum(COLUMNS('^(calls|launches)$'))::BIGINT,
    sum(COLUMNS('^(flops|bytes|share|.*_ns)$')),
    arg_max(COLUMNS('^(family|precision|limited_by|module)$'), time_ns)
FROM totals GROUP BY operator, shapes, reason
ORDER BY above_ns DESC NULLS LAST, time_ns DESC NULLS LAST, min(first_launch)
"""
_LAUNCHES = """
SELECT launch, part * COLUMNS('^(floor_ns|flops|bytes|cold_bytes)$') AS "\\0", precision
FROM (SELECT launch, part, problem FROM parts) LEFT JOIN needs USING (problem) ORDER BY launch
"""


def analyse(run: StoredRun) -> Iterator[Piece]:
    batches = run.batches("launches", ["operator"])
    if all(batch["operator"].null_count == len(batch) for batch in batches):
        return
    from warpmeter.analyses.operators.problems import solved

    with Sql(run) as sql:
        sql(_CALLS)
        needs = pa.Table.from_pylist(list(solved(sql(_PROBLEMS).to_pylist(), run.row)), _NEEDS)
        yield "operator_sites", as_view(OPERATOR_SITES, sql(_SITES, needs=needs), **run.identity)
        yield "operators", as_view(OPERATORS, sql(_OPERATORS), **run.identity)
        for rows in sql.batches(_LAUNCHES) if run.count("operator_inputs") else ():
            yield "launch_floors", as_view(LAUNCH_FLOORS, rows, **run.identity)
