"""The operations of NCCL and its like, under the many spellings of calls, ranges and kernels."""

import re
from functools import lru_cache

# An earlier one is not taken for a later one that it contains.
OPERATIONS = (
    *("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "send_recv"),
    *("broadcast", "barrier", "reduce", "gather", "scatter", "send", "recv"),
)


@lru_cache(maxsize=1 << 12)
def operation_of(name: str | None) -> str | None:
    """Of such as `ncclAllGather`, `_allgather_base` and `nccl:all_gather`."""
    letters = re.sub("[^a-z]", "", (name or "").lower().partition("<")[0])
    return next((one for one in OPERATIONS if one.replace("_", "") in letters), None)
