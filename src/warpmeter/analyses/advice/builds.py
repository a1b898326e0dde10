"""The shapes, each with the build that was counted. An autotuner's builds can share one shape."""

import pyarrow as pa

from warpmeter.analyses.sql import query
from warpmeter.store.stored import StoredRun

_SHAPE, _BUILD = "symbol, grid, block", "dynamic_shared_bytes, registers"
# `kept_ns` leaves out what an autotuner rejected, and `build_ns` is the counted build's part of it.
_WITH_BUILDS = f"""
WITH own AS (
    SELECT {_SHAPE}, {_BUILD}, bool_or(selected) AS picked,
        coalesce(sum(duration_ns) FILTER (in_stretch), 0)::DOUBLE AS ns
    FROM launches POSITIONAL JOIN (SELECT in_stretch FROM launch_steps)
    WHERE in_scope AND symbol IN (SELECT symbol FROM builds) GROUP BY ALL
), known AS (
    SELECT *, sum(if(rejected, 0, ns)) OVER shape AS kept_ns, sum(picked::INT) OVER shape AS picks
    FROM own LEFT JOIN builds USING ({_SHAPE}, {_BUILD}) WINDOW shape AS (PARTITION BY {_SHAPE})
    QUALIFY row_number() OVER (PARTITION BY {_SHAPE} ORDER BY picked DESC) = 1
)
SELECT shapes.* EXCLUDE (place) REPLACE (
        coalesce(one.registers, shapes.registers) AS registers,
        coalesce(one.dynamic_shared_bytes, shapes.dynamic_shared_bytes) AS dynamic_shared_bytes
    ), known.kept_ns, if(one.rejected, 0, one.ns) AS build_ns,
    one.argument_bytes, one.read_bytes, one.settings, known.file, known.line
FROM (SELECT *, row_number() OVER () AS place FROM shapes) shapes
LEFT JOIN known USING ({_SHAPE}) LEFT JOIN (FROM known WHERE picks = 1) one USING ({_SHAPE})
ORDER BY place
"""


def shapes_with_builds(run: StoredRun) -> pa.Table:
    return query(_WITH_BUILDS, run) if run.count("builds") else run.read("shapes")
