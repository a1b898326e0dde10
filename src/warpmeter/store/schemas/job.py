"""Where the processes of a run were."""

from warpmeter.store.schemas.types import INTEGER, REAL, TEXT, TEXTS, Views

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
