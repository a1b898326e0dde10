"""Kernel time by module, where a module's time includes that of the modules inside it."""

from collections.abc import Iterator

from warpmeter.analyses.kernels import UNNAMED
from warpmeter.analyses.modules import COLUMNS
from warpmeter.analyses.sql import as_view, query
from warpmeter.store.schemas import Piece
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import equals

# A module follows the one around it, and of those in one module the longest comes first.
_TREE = f"""
WITH nested AS (
    SELECT *, array_to_string(path[:depth + 1], '.') AS module
    FROM (SELECT *, split(name, '.') AS path, unnest(range(len(path))) AS depth FROM own)
), sums AS (
    SELECT module, depth, sum(COLUMNS('^(timed|total_ns|backward_ns|share)$')),
        sum(if(name = module, total_ns, 0)) AS own_ns
    FROM nested GROUP BY ALL
), places AS (
    SELECT inside.module, list((-around.total_ns, around.module) ORDER BY around.depth) AS place
    FROM (
        SELECT DISTINCT module,
            array_to_string(path[:unnest(range(depth + 1)) + 1], '.') AS outer_module
        FROM nested
    ) inside JOIN sums around ON around.module = outer_module GROUP BY ALL
)
SELECT nullif(module, '{UNNAMED["module"]}') AS module, depth, timed::BIGINT AS launches, share,
    COLUMNS('_ns$')::BIGINT
FROM sums JOIN places USING (module) ORDER BY place
"""


def compute(run: StoredRun) -> Iterator[Piece]:
    if equals(run.read("run_groups", ["kind"]), "kind", "module").any():
        own = query("FROM run_groups WHERE kind = 'module' AND timed > 0", run)
        yield "module_tree", as_view(COLUMNS, query(_TREE, own=own), **run.identity)
