"""An experiment's cells, and their kernels and other groups. Each figure is a median of repeats."""

from warpmeter.analyses.kernels import CALLERS, FIGURES, FLOORS, VALUES
from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT, TEXTS, Columns

CELL: Columns = {"experiment": TEXT, "cell_id": TEXT}
_GROUP: Columns = {"kind": TEXT, "name": TEXT}
_OVER_RUNS: Columns = {"runs": INTEGER, "runs_low": REAL, "runs_high": REAL}
_FIGURES: Columns = {**FIGURES, **_OVER_RUNS, "runs_spread": REAL, "run_id": TEXT}

CELLS: Columns = {
    **CELL,
    **dict.fromkeys(("label", "program", "params", "gpu", "cuda", "cupti", "api"), TEXT),
    **dict.fromkeys(("range_mode", "replay", "boundary", "size", "scope", "status"), TEXT),
    **dict.fromkeys(("runs", "ranges", "kernels", "launches", "counted"), INTEGER),
    **dict.fromkeys(("median_ns", "spread_ns", "low_ns", "high_ns"), REAL),
    "rank": INTEGER,
    **dict.fromkeys(("best", "usable", "disturbed"), FLAG),
    **dict.fromkeys(("verdict", "reason", "failure", "doubt", "run_id"), TEXT),
    "run_ids": TEXTS,
    "used_run_ids": TEXTS,
    **dict.fromkeys(("revision", "fixes"), TEXT),
}
KERNELS: Columns = {**CELL, "kernel": TEXT, **_FIGURES, **CALLERS}
KERNEL_METRICS: Columns = {**CELL, "kernel": TEXT, **VALUES, **_OVER_RUNS}
GROUPS: Columns = {**CELL, **_GROUP, **_FIGURES, **FLOORS}
GROUP_METRICS: Columns = {**CELL, **_GROUP, **VALUES, **_OVER_RUNS}

# What `repeats.cells_of` reads.
CELL_INPUTS = ("run_groups", "shapes", "stretch")

ANALYSES = (
    Analysis(
        name="cells",
        version=4,
        per="experiment",
        reads=(*CELL_INPUTS, "run_group_metrics", "shape_metrics", "projection_devices"),
        writes={
            "cells": CELLS,
            "kernels": KERNELS,
            "kernel_metrics": KERNEL_METRICS,
            "groups": GROUPS,
            "group_metrics": GROUP_METRICS,
        },
        compute="warpmeter.analyses.cells.experiment:summarize",
    ),
)
