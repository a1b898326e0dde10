"""The ranks of a job: their collectives, their hosts' clocks, and who is late.

`timeline` has each rank's steps at hand, so it writes the views that `late` and `spread` fill.
"""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, Columns

_RANK: Columns = {"run_id": TEXT, "process": INTEGER, "rank": INTEGER, "device": INTEGER}
COLLECTIVES: Columns = {
    **_RANK,
    "launch": INTEGER,
    "collective": INTEGER,
    "name": TEXT,
    "kernel": TEXT,
    "communicator": TEXT,
    "ranks": INTEGER,
    **dict.fromkeys(("start_ns", "duration_ns", "waited_ns", "transfer_ns", "bytes"), INTEGER),
    "bus_bytes_per_s": REAL,
    "reason": TEXT,
}
COLLECTIVE_TOTALS: Columns = {
    "run_id": TEXT,
    "name": TEXT,
    "ranks": INTEGER,
    **dict.fromkeys(("calls", "duration_ns", "waited_ns", "bytes", "bus_bytes_per_s"), REAL),
    "reason": TEXT,
}
CLOCKS: Columns = {
    **_RANK,
    "host": TEXT,
    "reference": INTEGER,
    "collectives": INTEGER,
    **dict.fromkeys(("offset_ns", "at_ns", "drift", "error_ns"), REAL),
    "reason": TEXT,
}
RANK_STEPS: Columns = {
    **_RANK,
    "step": INTEGER,
    **dict.fromkeys(("duration_ns", "kernels_ns", "exposed_ns", "late_ns"), INTEGER),
}
RANK_SPREAD: Columns = {
    "run_id": TEXT,
    "quantity": TEXT,
    "ranks": INTEGER,
    **dict.fromkeys(("usual_ns", "least_ns", "most_ns"), REAL),
    **dict.fromkeys(("least_on", "most_on"), TEXT),
}
STRAGGLERS: Columns = {
    **_RANK,
    "host": TEXT,
    "cause": TEXT,
    **dict.fromkeys(("late_ns", "work_ns", "slower_ns", "host_ns", "saving_ns"), REAL),
    "steps": INTEGER,
    "description": TEXT,
}
COMPARED_RANKS = {"rank_steps": RANK_STEPS, "rank_spread": RANK_SPREAD, "stragglers": STRAGGLERS}

ANALYSES = (
    Analysis(
        name="collectives",
        version=2,
        per="run",
        reads=("launches", "messages", "processes"),
        writes={"collectives": COLLECTIVES, "clocks": CLOCKS},
        compute="warpmeter.analyses.ranks.collectives:analyse",
        needs=("launches",),
    ),
    Analysis(
        name="collective_totals",
        version=1,
        per="run",
        reads=("collectives", "launch_steps"),
        writes={"collective_totals": COLLECTIVE_TOTALS},
        compute="warpmeter.analyses.ranks.totals:analyse",
        needs=("collectives",),
    ),
)
