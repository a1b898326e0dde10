"""The work that each operator needs, and its floor: the least time in which this card does it."""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, TEXTS, Columns

_NEEDED: Columns = {
    "calls": INTEGER,
    **dict.fromkeys(("time_ns", "flops", "bytes", "floor_ns", "above_ns"), REAL),
    "launches": INTEGER,
    **dict.fromkeys(("family", "precision", "limited_by", "module", "reason"), TEXT),
}
OPERATORS: Columns = {"run_id": TEXT, "operator": TEXT, "shapes": TEXT, **_NEEDED, "share": REAL}
# The same by where the calls came from.
OPERATOR_SITES: Columns = {
    **OPERATORS,
    **dict.fromkeys(("process", "device", "inputs", "python_line", "first_launch"), INTEGER),
    **dict.fromkeys(("phase", "python_file"), TEXT),
    **dict.fromkeys(("cold_bytes", "model_flops"), REAL),
    "kernels": TEXTS,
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
        version=1,
        per="run",
        reads=("launches", "launch_steps", "operator_inputs"),
        writes={
            "operators": OPERATORS,
            "operator_sites": OPERATOR_SITES,
            "launch_floors": LAUNCH_FLOORS,
        },
        compute="warpmeter.analyses.operators.run:analyse",
        needs=("launches",),
    ),
)
