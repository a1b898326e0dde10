"""Where the processes of a run were."""

from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, TEXTS, Views

# The columns of any view that hold a moment on a host's clock.
TIMES = ("start_ns", "end_ns", "call_start_ns", "time_ns", "like_ns")

VIEWS: Views = {
    "processes": {
        "run_id": TEXT,
        "process": INTEGER,
        "rank": INTEGER,
        "world_size": INTEGER,
        "host": TEXT,
        "part": INTEGER,
        "device": INTEGER,
        "card": INTEGER,
        "sm_clock_hz": REAL,
        "throttle_reasons": TEXTS,
    },
}
