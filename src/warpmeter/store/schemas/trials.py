"""What a run with `fixes` saw from inside the program. The view `trials` is made of these."""

import pyarrow as pa

from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT, TEXTS, Views

REALS = pa.list_(REAL)

VIEWS: Views = {
    "trial_runs": {
        "run_id": TEXT,
        "failure": TEXT,
        "step": TEXT,
        "round": TEXT,
        "durations_ns": REALS,
        "block_steps": INTEGER,
        # loss or outputs
        "compared": TEXT,
        "rounding": REAL,
        "inputs": pa.list_(REALS),
        "values": pa.list_(REALS),
        "peak_memory_bytes": INTEGER,
        "startup_ns": INTEGER,
        "startup_cached": FLAG,
        "wall_ns": INTEGER,
        "missed": TEXTS,
    },
    "trial_offers": {
        "run_id": TEXT,
        "fix": TEXT,
        "unfit": TEXT,
        "lines": TEXTS,
        "advice": TEXTS,
        "replaces": TEXTS,
        "changes": TEXT,
    },
}
