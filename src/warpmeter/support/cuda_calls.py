"""What a call of CUDA's or HIP's runtime or driver does to the host, by its name."""

import re
from typing import Literal

CallKind = Literal["synchronization", "copy", "allocation", "loading", "launch", "other"]

# A launch, or a call of no known kind, counts as holding the host up if it takes this long.
# A launch takes about 5 us, so such a one loaded code or waited for room in the queue.
LONG_CALL_NS = 50_000

_KINDS: dict[CallKind, re.Pattern[str]] = {
    "other": re.compile("Graph(Add|Exec.*Set|.*Node)"),
    "synchronization": re.compile("Synchronize"),
    "copy": re.compile("Memcpy"),
    "allocation": re.compile(
        "Malloc|Alloc(?!ation)|Free|Host(Un)?[rR]egister|Mem(Create|Release|Map|Unmap|SetAccess)"
    ),
    "loading": re.compile(
        "(Module|Library)(Load|Unload|GetFunction|GetKernel)|KernelGetFunction|FuncLoad"
        "|Link(Create|Add|Complete)|Graph(Instantiate|Upload)"
    ),
    "launch": re.compile("Launch|Memset"),
}
_SUFFIXES = re.compile(r"(_v\d+|_ptsz|_ptds)+$")


def call_kind(name: str) -> CallKind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(name)), "other")


def plain_name(name: str) -> str:
    """`cudaMemcpyAsync_ptsz_v7000` is `cudaMemcpyAsync`."""
    return _SUFFIXES.sub("", name)
