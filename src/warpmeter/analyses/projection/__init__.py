"""Times on another GPU: counters -> work -> model -> tables. See docs/projection.md.

A user names the targets, so each launch's projection is an addition to its run. The analysis that
is declared here adds those up.
"""

from warpmeter.analyses.cells import CELL, CELL_INPUTS
from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.projections import TIMES
from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT, TEXTS, Columns

_PAIR: Columns = {"source": TEXT, "target": TEXT}
_TIMES: Columns = {**TIMES, "speedup": REAL}
_LAUNCHES: Columns = {
    **dict.fromkeys(("launches", "timed"), INTEGER),
    **_TIMES,
    "flags": TEXTS,
    "sampled": FLAG,
    "validated": FLAG,
    "validated_launches": INTEGER,
    "runs": INTEGER,
}

KERNEL_PROJECTIONS: Columns = {
    **CELL,
    "kernel": TEXT,
    **_PAIR,
    **_LAUNCHES,
    **dict.fromkeys(("mean_ns", "mean_low_ns", "mean_high_ns"), REAL),
    "source_bound": TEXT,
    "bound": TEXT,
}
CELL_PROJECTIONS: Columns = {**CELL, **_PAIR, **_LAUNCHES, "validated_on": TEXT, "unchanged": FLAG}
STEP_PROJECTIONS: Columns = {**CELL, "target": TEXT, **_TIMES}
TRANSFER_PROJECTIONS: Columns = {
    **CELL,
    "direction": TEXT,
    **_PAIR,
    "copies": INTEGER,
    "bytes": INTEGER,
    **_TIMES,
}

ANALYSES = (
    Analysis(
        name="projection",
        version=4,
        per="experiment",
        reads=(
            *(*CELL_INPUTS, "kernels", "launches", "launch_steps", "transfers"),
            *("projections", "projected_transfers", "projection_devices"),
            *("step_verdicts", "calls"),
        ),
        writes={
            "kernel_projections": KERNEL_PROJECTIONS,
            "cell_projections": CELL_PROJECTIONS,
            "step_projections": STEP_PROJECTIONS,
            "transfer_projections": TRANSFER_PROJECTIONS,
        },
        compute="warpmeter.analyses.projection.summary:summarize",
        needs=("projections",),
    ),
)
