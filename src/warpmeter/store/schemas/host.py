"""The views of what the host did. Times are on the clock of `launches`, and can be negative."""

from warpmeter.store.schemas.types import FLAG, INTEGER, TEXT, Views

# The CUDA call that queued a kernel, a copy or a memset. A graph's kernels share one call.
QUEUED_BY = {"thread": INTEGER, "call_start_ns": INTEGER, "call_duration_ns": INTEGER}

# The views of what keeps a device busy.
WORK_VIEWS = ("launches", "transfers", "memsets", "whole_graphs")

VIEWS: Views = {
    "calls": {
        "run_id": TEXT,
        "process": INTEGER,
        "thread": INTEGER,
        "name": TEXT,
        "start_ns": INTEGER,
        "duration_ns": INTEGER,
        "python_file": TEXT,
        "python_line": INTEGER,
    },
    "whole_graphs": {
        "run_id": TEXT,
        "stream": INTEGER,
        "start_ns": INTEGER,
        "duration_ns": INTEGER,
        "process": INTEGER,
        "device": INTEGER,
        "in_scope": FLAG,
        **QUEUED_BY,
    },
    # Where each thread was at a moment. The threads of a process share their moments.
    "host_samples": {
        "run_id": TEXT,
        # For a helper, which launches nothing, the process that started it, if one did.
        "process": INTEGER,
        "helper": FLAG,
        "thread": INTEGER,
        "time_ns": INTEGER,
        "stands_for_ns": INTEGER,
        "stack": INTEGER,
        "state": TEXT,
    },
    # A stack is its innermost frame, and the stack that called it.
    "host_stacks": {
        "run_id": TEXT,
        "stack": INTEGER,
        "caller": INTEGER,
        "function": TEXT,
        "file": TEXT,
        "line": INTEGER,
        # user, library or python
        "owner": TEXT,
    },
    "nvtx_ranges": {
        "run_id": TEXT,
        "process": INTEGER,
        "thread": INTEGER,
        "name": TEXT,
        "nvtx": TEXT,
        "depth": INTEGER,
        "start_ns": INTEGER,
        "duration_ns": INTEGER,
    },
}
