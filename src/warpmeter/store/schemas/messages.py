"""What the program asked of each kernel that communicates."""

from warpmeter.store.schemas.types import FLAG, INTEGER, TEXT, Views

VIEWS: Views = {
    "messages": {
        "run_id": TEXT,
        "launch": INTEGER,
        # One of support/collectives.OPERATIONS.
        "operation": TEXT,
        # As in `collectives`. If `is_piece`, one rank's share of that.
        "bytes": INTEGER,
        "is_piece": FLAG,
        # The same text on all of its ranks, and on no other.
        "communicator": TEXT,
        "ranks": INTEGER,
    },
}
