"""A GPU's units, their counters, and the one verdict on what bounds a kernel."""

from warpmeter.analyses.registry import Analysis
from warpmeter.analyses.resources.words import bound_notes, bound_phrase, verdict_text
from warpmeter.store.schemas.types import FLAG, REAL, TEXT, Columns

__all__ = ["ANALYSES", "VERDICT", "bound_notes", "bound_phrase", "verdict_text"]

VERDICT: Columns = {
    "bound": TEXT,
    "share_of_peak": REAL,
    "resource": TEXT,
    "ruled_out": TEXT,
    "coverage": REAL,
    "flops_per_s": REAL,
    "dram_bytes_per_s": REAL,
    "intensity": REAL,
    "flops_estimated": FLAG,
}

ANALYSES = (
    Analysis(
        name="roofline",
        version=1,
        per="run",
        reads=("shape_metrics", "projection_devices"),
        adds_to=("findings",),
        findings=("roofline-no-device", "roofline-assumed-device", "roofline-no-dram-counters"),
        compute="warpmeter.analyses.resources.doubts:find",
        needs=("shape_metrics",),
    ),
)
