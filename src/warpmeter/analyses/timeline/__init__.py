"""Where each GPU's time went in the stretch, and in each of its steps."""

from warpmeter.analyses.ranks import COMPARED_RANKS
from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT, Columns

_DEVICE: Columns = {"run_id": TEXT, "device": INTEGER}
ACTIVITY: Columns = {
    **_DEVICE,
    "busy_ns": INTEGER,
    "idle_ns": INTEGER,
    "busy_share": REAL,
    "startup_ns": INTEGER,
    "has_loop": FLAG,
    "host_bound": FLAG,
    "tracing_ns": INTEGER,
    "profiling_ns": INTEGER,
    "unseen_ns": INTEGER,
}
GAPS: Columns = {
    **_DEVICE,
    "start_ns": INTEGER,
    "duration_ns": INTEGER,
    "cause": TEXT,
    "counted": FLAG,
    "python_file": TEXT,
    "python_line": INTEGER,
    "call": TEXT,
}
IDLE_CAUSES: Columns = {
    **_DEVICE,
    "cause": TEXT,
    "gaps": INTEGER,
    "idle_ns": INTEGER,
    "share": REAL,
    "call": TEXT,
    "python_file": TEXT,
    "python_line": INTEGER,
    "line_share": REAL,
    "description": TEXT,
    "traced_ns": INTEGER,
}
LONGEST_GAPS: Columns = {
    **_DEVICE,
    "start_ns": INTEGER,
    "duration_ns": INTEGER,
    **dict.fromkeys(("previous", "previous_nvtx", "next", "next_nvtx"), TEXT),
}
STEP_VERDICTS: Columns = {
    "run_id": TEXT,
    "process": INTEGER,
    "rank": INTEGER,
    "device": INTEGER,
    "name": TEXT,
    "found_by": TEXT,
    "steps": INTEGER,
    "left_out": INTEGER,
    **dict.fromkeys(("mean_ns", "median_ns", "min_ns", "max_ns", "between_ns"), REAL),
    "launches": REAL,
    **dict.fromkeys(("kernels_ns", "exposed_ns", "copies_ns", "idle_ns"), REAL),
    "communication_ns": REAL,
    "overlap": REAL,
    "straggler": FLAG,
    "waited_for_ns": REAL,
    "flops_per_s": REAL,
    "flops_share": REAL,
    "flops_estimated": FLAG,
    "dram_bytes_per_s": REAL,
    "dram_share": REAL,
    "method": TEXT,
    "reason": TEXT,
    "peak_memory_bytes": INTEGER,
    **dict.fromkeys(("untraced_ns", "profiling_ns", "unseen_ns", "p99_ns"), REAL),
    "untraced_steps": INTEGER,
    "kinds": INTEGER,
    **dict.fromkeys(("floor_ns", "floor_coverage", "model_flops", "model_peak", "mfu"), REAL),
}
STEP_PARTS: Columns = {
    "run_id": TEXT,
    "process": INTEGER,
    "device": INTEGER,
    "part": TEXT,
    "detail": TEXT,
    "description": TEXT,
    "time_ns": REAL,
    "share": REAL,
    "python_file": TEXT,
    "python_line": INTEGER,
}
_KIND: Columns = {"run_id": TEXT, "process": INTEGER, "device": INTEGER, "kind": INTEGER}
STEP_KINDS: Columns = {
    **_KIND,
    "description": TEXT,
    **dict.fromkeys(("steps", "untraced_steps"), INTEGER),
    **dict.fromkeys(("launches", "share", "mean_ns", "median_ns", "p99_ns", "untraced_ns"), REAL),
    **dict.fromkeys(("kernels_ns", "exposed_ns", "copies_ns", "idle_ns", "unseen_ns"), REAL),
}
SLOW_STEPS: Columns = {
    **_KIND,
    **dict.fromkeys(("step", "start_ns", "duration_ns"), INTEGER),
    "usual_ns": REAL,
    "description": TEXT,
}

ANALYSES = (
    Analysis(
        name="timeline",
        version=14,
        per="run",
        reads=(
            *(*WORK_VIEWS, "calls", "host_spans", "untraced_steps", "metrics", "shapes"),
            *("stretch", "stretch_spans", "steps", "launch_steps", "windows"),
            *("collectives", "processes", "operator_totals"),
        ),
        writes={
            "activity": ACTIVITY,
            "gaps": GAPS,
            "idle_causes": IDLE_CAUSES,
            "longest_gaps": LONGEST_GAPS,
            "step_verdicts": STEP_VERDICTS,
            "step_parts": STEP_PARTS,
            "step_kinds": STEP_KINDS,
            "slow_steps": SLOW_STEPS,
            **COMPARED_RANKS,
        },
        adds_to=("findings",),
        findings=("host-bound", "unseen-work"),
        compute="warpmeter.analyses.timeline.run:analyse",
        needs=("launches", "whole_graphs"),
    ),
)
