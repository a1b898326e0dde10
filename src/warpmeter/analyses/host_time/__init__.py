"""What the host did while a GPU waited for it: by Python frame, and by module and operator."""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, Columns

HOST_TIME: Columns = {
    "run_id": TEXT,
    "process": INTEGER,
    "function": TEXT,
    "file": TEXT,
    "line": INTEGER,
    "idle_ns": INTEGER,
    "step_ns": REAL,
    "share": REAL,
    "rank": INTEGER,
    "activity": TEXT,
    "library_function": TEXT,
    "library_file": TEXT,
    "library_line": INTEGER,
    "loader": TEXT,
    "method": TEXT,
    "samples": INTEGER,
    "description": TEXT,
}
HOST_GROUPS: Columns = {
    "run_id": TEXT,
    "process": INTEGER,
    "kind": TEXT,
    "name": TEXT,
    "gaps": INTEGER,
    "idle_ns": INTEGER,
    "share": REAL,
}
# For the timeline: the samples in a row that show one thing.
HOST_SPANS: Columns = {
    "run_id": TEXT,
    **dict.fromkeys(("process", "thread", "start_ns", "duration_ns"), INTEGER),
    "activity": TEXT,
    "label": TEXT,
}

_FACTS = ("host_samples", "host_stacks", "launches", "whole_graphs", "calls")

ANALYSES = (
    Analysis(
        name="host_spans",
        version=1,
        per="run",
        reads=_FACTS,
        writes={"host_spans": HOST_SPANS},
        compute="warpmeter.analyses.host_time.spans:analyse",
        needs=("host_samples",),
    ),
    Analysis(
        name="host_time",
        version=2,
        per="run",
        reads=(*_FACTS, "gaps", "idle_causes", "activity", "stretch"),
        writes={"host_time": HOST_TIME, "host_groups": HOST_GROUPS},
        compute="warpmeter.analyses.host_time.run:analyse",
        needs=("idle_causes",),
    ),
)
