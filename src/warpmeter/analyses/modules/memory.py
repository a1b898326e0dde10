"""The most memory in tensors while each module ran in each phase, with layers taken together."""

from collections.abc import Iterator

import pyarrow as pa

from warpmeter.analyses.kernels.sites import layer_names
from warpmeter.analyses.modules import MEMORY
from warpmeter.analyses.sql import as_view, query
from warpmeter.store.schemas import Piece
from warpmeter.store.stored import StoredRun

_CALLS = """
SELECT DISTINCT module, if(phase IN ('backward', 'recompute'), NULL, operator) AS operator
FROM launches WHERE in_scope IS NOT false
"""
_PEAKS = """
SELECT name AS module, phase, max(peak_bytes) AS peak_bytes,
    arg_max(process, peak_bytes) AS process, arg_max(module, peak_bytes) AS peak_module
FROM memory_peaks LEFT JOIN names USING (module) GROUP BY name, phase ORDER BY 3 DESC, 1, 2
"""


def compute(run: StoredRun) -> Iterator[Piece]:
    names = layer_names((row["module"], row["operator"]) for row in query(_CALLS, run).to_pylist())
    columns = [pa.array(list(each), pa.string()) for each in (names, names.values())]
    peaks = query(_PEAKS, run, names=pa.table(columns, ["module", "name"]))
    yield "module_memory", as_view(MEMORY, peaks, **run.identity)
