"""Kernel time and memory in the tree of a model's modules."""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, Columns

COLUMNS: Columns = {
    "run_id": TEXT,
    "module": TEXT,
    "depth": INTEGER,
    "launches": INTEGER,
    "total_ns": INTEGER,
    "share": REAL,
    "own_ns": INTEGER,
    "backward_ns": INTEGER,
}

MEMORY: Columns = {
    "run_id": TEXT,
    "module": TEXT,
    "phase": TEXT,
    "peak_bytes": INTEGER,
    "process": INTEGER,
    "peak_module": TEXT,
}

ANALYSES = (
    Analysis(
        name="modules",
        version=2,
        per="run",
        reads=("run_groups",),
        writes={"module_tree": COLUMNS},
        compute="warpmeter.analyses.modules.tree:compute",
        needs=("launches",),
    ),
    Analysis(
        name="memory",
        version=1,
        per="run",
        reads=("memory_peaks", "launches"),
        writes={"module_memory": MEMORY},
        compute="warpmeter.analyses.modules.memory:compute",
        needs=("memory_peaks",),
    ),
)
