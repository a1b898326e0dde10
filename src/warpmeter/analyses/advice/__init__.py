"""Why a kernel or a program is slow, what to change, and what that would save."""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT, XYZ, Columns

ADVICE: Columns = {
    "run_id": TEXT,
    "rank": INTEGER,
    "kernel": TEXT,
    "code": TEXT,
    "saving": REAL,
    "low": REAL,
    "high": REAL,
    "evidence": TEXT,
    "fix": TEXT,
    "file": TEXT,
    "line": INTEGER,
    "saved_ns": REAL,
    "program_saving": REAL,
    "saved_step_ns": REAL,
    "counts_idle": FLAG,
}
KERNEL_DETAILS: Columns = {
    "run_id": TEXT,
    "kernel": TEXT,
    "total_ns": REAL,
    "share": REAL,
    "verdict": TEXT,
    "summary": TEXT,
    "command": TEXT,
    "grid": XYZ,
    "block": XYZ,
    "mean_ns": REAL,
    "method": TEXT,
    "listed_launch": INTEGER,
    "flops_per_s": REAL,
    "flops_estimated": FLAG,
    "roof": TEXT,
    "peak_flops_per_s": REAL,
    "dram_bytes_per_s": REAL,
    "peak_dram_bytes_per_s": REAL,
    "useful_bytes": REAL,
    "l1_bytes": REAL,
    "l2_bytes": REAL,
    "dram_bytes": REAL,
    "resident_warps": REAL,
    "possible_warps": REAL,
    "most_warps": REAL,
    "limiter": TEXT,
}
KERNEL_SHARES: Columns = {
    "run_id": TEXT,
    "kernel": TEXT,
    "kind": TEXT,
    "name": TEXT,
    "meaning": TEXT,
    "share": REAL,
}

ANALYSES = (
    Analysis(
        name="advice",
        version=12,
        per="run",
        reads=(
            *("shapes", "shape_metrics", "instructions", "builds"),
            *("activity", "idle_causes", "gaps", "calls", "launches", "transfers"),
            *("stretch", "stretch_spans", "launch_steps", "whole_graphs", "host_time"),
            *("step_verdicts", "stragglers", "collectives", "launch_floors", "operator_inputs"),
        ),
        writes={"advice": ADVICE, "kernel_details": KERNEL_DETAILS, "kernel_shares": KERNEL_SHARES},
        compute="warpmeter.analyses.advice.run:advise",
        needs=("shapes",),
    ),
)
