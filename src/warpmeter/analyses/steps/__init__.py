"""Each group's kernel time in a step."""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, Columns

STEP_GROUPS: Columns = {
    "run_id": TEXT,
    "kind": TEXT,
    "name": TEXT,
    "launches": REAL,
    "time_ns": REAL,
    "deviation_ns": REAL,
    "steps": INTEGER,
}

ANALYSES = (
    Analysis(
        name="steps",
        version=4,
        per="run",
        reads=("launches", "steps", "launch_steps"),
        writes={"step_groups": STEP_GROUPS},
        compute="warpmeter.analyses.steps.groups:step_groups",
        needs=("steps",),
    ),
)
