"""How the kernels that were counted for advice were compiled, and what they were given."""

from warpmeter.store.schemas.types import FLAG, INTEGER, TEXT, XYZ, Views

VIEWS: Views = {
    "builds": {
        "run_id": TEXT,
        # These five are as in `launches`.
        "symbol": TEXT,
        "grid": XYZ,
        "block": XYZ,
        "dynamic_shared_bytes": INTEGER,
        "registers": INTEGER,
        # The most memory that a launch was given, and the part of it that it may read.
        "argument_bytes": INTEGER,
        "read_bytes": INTEGER,
        # The rest is Triton's. A JSON object: whole-number constants, num_warps and num_stages.
        "settings": TEXT,
        "file": TEXT,
        "line": INTEGER,
        # An autotuner tried it, and chose another.
        "rejected": FLAG,
    },
}
