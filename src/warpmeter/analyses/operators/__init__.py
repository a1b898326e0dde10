"""The work that each operator needs, and its floor: the least time in which this card does it."""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, Columns

OPERATORS: Columns = {
    **dict.fromkeys(("run_id", "operator", "shapes"), TEXT),
    "calls": INTEGER,
    **dict.fromkeys(("time_ns", "flops", "bytes", "floor_ns", "above_ns", "share"), REAL),
    "launches": INTEGER,
    **dict.fromkeys(("family", "precision", "limited_by", "module", "reason"), TEXT),
}
# Of all but collectives. `model_ns` is the time that `model_flops` take at the card's peak.
OPERATOR_TOTALS: Columns = {
    "run_id": TEXT,
    **dict.fromkeys(("process", "device"), INTEGER),
    **dict.fromkeys(("time_ns", "covered_ns", "floor_ns", "model_flops", "model_ns"), REAL),
}
# A row for each row of `launches`, in the same order, if any has shapes. A call's launches share
# its figures by their time.
LAUNCH_FLOORS: Columns = {
    "run_id": TEXT,
    "launch": INTEGER,
    **dict.fromkeys(("floor_ns", "flops", "bytes", "cold_bytes"), REAL),
    "precision": TEXT,
}

ANALYSES = (
    Analysis(
        name="operators",
        version=2,
        per="run",
        reads=("launches", "launch_steps", "operator_inputs"),
        writes={
            "operators": OPERATORS,
            "operator_totals": OPERATOR_TOTALS,
            "launch_floors": LAUNCH_FLOORS,
        },
        compute="warpmeter.analyses.operators.run:analyse",
        needs=("launches",),
    ),
)
