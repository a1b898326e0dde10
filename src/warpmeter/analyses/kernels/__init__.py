"""One run's launches, added up by shape, kernel, range, operator, module and line.

Counts and times are of the stretch. What has no launch there keeps its row, with 0 of each: its
mean time, bound and metrics are then those of its launches outside.
"""

from warpmeter.analyses.registry import Analysis
from warpmeter.analyses.resources import VERDICT
from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT, XYZ, Columns

RESOURCES = ("registers", "local_bytes", "static_shared_bytes", "dynamic_shared_bytes")
# The kinds of group that say where a launch came from.
PLACES = ("nvtx", "operator", "module", "line")
UNNAMED = {
    "kernel": "(unnamed kernel)",
    "nvtx": "(outside any range)",
    "operator": "(no operator)",
    "module": "(no module)",
    "line": "(no Python line)",
}

FIGURES: Columns = {
    **dict.fromkeys(("launches", "counted"), INTEGER),
    **dict.fromkeys(("total_ns", "mean_ns", "share"), REAL),
    **VERDICT,
    "method": TEXT,
    "timed": INTEGER,
    **dict.fromkeys(("min_ns", "median_ns", "max_ns"), REAL),
    **dict.fromkeys(RESOURCES, INTEGER),
    "launches_outside": INTEGER,
    "outside_ns": REAL,
}
FLOORS: Columns = dict.fromkeys(
    ("floor_ns", "above_ns", "over_floor", "floor_coverage", "needed_bytes", "over_bytes"), REAL
)
CALLERS: Columns = dict.fromkeys(("nvtx", "operators", "modules", "lines"), TEXT)
VALUES: Columns = {
    "metric": TEXT,
    "per_launch": REAL,
    "total": REAL,
    "unit": TEXT,
    "low": REAL,
    "high": REAL,
    "method": TEXT,
    "estimated": FLAG,
    "complete": FLAG,
    "measured": INTEGER,
    "reason": TEXT,
    "source": TEXT,
    "covered": INTEGER,
    "coverage": REAL,
    "launch_ns": REAL,
}

_GROUP: Columns = {"run_id": TEXT, "kind": TEXT, "name": TEXT}
_SHAPE: Columns = {"run_id": TEXT, "shape": INTEGER, "kernel": TEXT}
VIEWS: dict[str, Columns] = {
    "shapes": {
        **_SHAPE,
        "symbol": TEXT,
        **dict.fromkeys(("grid", "block", "cluster"), XYZ),
        "launch": INTEGER,
        **FIGURES,
        "counted_ns": REAL,
    },
    "shape_metrics": {**_SHAPE, **VALUES},
    "run_groups": {**_GROUP, **FIGURES, **CALLERS, **FLOORS, "backward_ns": REAL},
    "run_group_metrics": {**_GROUP, **VALUES},
    "kernel_callers": {
        **dict.fromkeys(("run_id", "kernel", "operator", "module", "line"), TEXT),
        "launches": INTEGER,
        **dict.fromkeys(("total_ns", "share"), REAL),
    },
    "step_groups": {
        **_GROUP,
        **dict.fromkeys(("launches", "time_ns", "deviation_ns"), REAL),
        "steps": INTEGER,
    },
    # `launches`, `timed` and `total_ns` are of the whole scope.
    "rank_groups": {
        **_GROUP,
        **dict.fromkeys(("rank", "device", "launches", "timed", "steady_launches"), INTEGER),
        **dict.fromkeys(("total_ns", "steady_ns"), REAL),
    },
}

ANALYSES = (
    Analysis(
        name="kernels",
        version=6,
        per="run",
        reads=(
            *("launches", "launch_steps", "launch_floors", "steps"),
            *("metrics", "derived", "shared_memory"),
        ),
        writes=VIEWS,
        compute="warpmeter.analyses.kernels.run:summarize",
        needs=("launches", "metrics"),
    ),
)
