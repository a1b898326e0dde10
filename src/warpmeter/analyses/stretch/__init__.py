"""A run's steps, and the stretch of it that is in question.

The stretch is the steady steps if there are any, and otherwise the user's window whole. Whatever
says where a run's time went reads it from here.
"""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.schemas.types import FLAG, INTEGER, TEXT, Columns

STRETCH: Columns = {
    "run_id": TEXT,
    "basis": TEXT,
    "name": TEXT,
    "found_by": TEXT,
    "steps": INTEGER,
    **dict.fromkeys(("launches", "kernels_ns", "launches_outside", "kernels_outside_ns"), INTEGER),
    "description": TEXT,
}
STEPS: Columns = {
    "run_id": TEXT,
    "process": INTEGER,
    "step": INTEGER,
    "start_ns": INTEGER,
    "duration_ns": INTEGER,
    "launches": INTEGER,
    "steady": FLAG,
    "kind": INTEGER,
}
# Each device's, in order. They neither overlap nor touch.
STRETCH_SPANS: Columns = {"run_id": TEXT, "device": INTEGER, "start_ns": INTEGER, "end_ns": INTEGER}
# A row for each row of `launches`, in the same order.
LAUNCH_STEPS: Columns = {"run_id": TEXT, "launch": INTEGER, "in_stretch": FLAG, "step": INTEGER}

ANALYSES = (
    Analysis(
        name="stretch",
        version=13,
        per="run",
        reads=(*WORK_VIEWS, "nvtx_ranges", "calls", "windows", "clocks", "processes"),
        writes={
            "stretch": STRETCH,
            "steps": STEPS,
            "stretch_spans": STRETCH_SPANS,
            "launch_steps": LAUNCH_STEPS,
        },
        compute="warpmeter.analyses.stretch.run:find_stretch",
        needs=("launches", "whole_graphs"),
    ),
)
