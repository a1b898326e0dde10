"""Whether two runs solved a problem of the same size. A file or a variable can set it unseen."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from warpmeter.analyses.sql import query
from warpmeter.store.stored import StoredRun

# A solver's iterations, or a window's launches, vary by a little from run to run.
SAME_WITHIN = 0.1
# An autotuner picks other kernels for some layers. Another size changes most of them.
MOST_TIME_CHANGED = 0.5


class KernelWork(NamedTuple):
    launches: float
    threads: float
    """Of all its launches. 0 where the source does not say."""
    total_ns: float


Work = Mapping[str, KernelWork]


def read_work(run: StoredRun) -> Work:
    """Of the whole scope. An imported trace ends where its profiler stopped, so it is of a step."""
    stretches = run.read("stretch").to_pylist() if run.row["origin"] == "imported" else []
    steps = sum(row["steps"] or 0 for row in stretches)
    launches = f"launches / {steps}" if steps else "(launches + launches_outside)"
    rows = query(
        f"""SELECT kernel, sum({launches})::DOUBLE,
            sum({launches} * coalesce(list_product(grid) * list_product(block), 0)),
            coalesce(sum(plus(total_ns, outside_ns)), 0)
        FROM shapes GROUP BY kernel""",
        run,
    )
    return {name: KernelWork(*own) for name, *own in zip(*rows.to_pydict().values(), strict=True)}


def same_work(one: Work, other: Work) -> bool:
    time: defaultdict[bool, float] = defaultdict(float)
    for name in one.keys() | other.keys():
        ours, theirs = (work.get(name, KernelWork(0, 0, 0)) for work in (one, other))
        pairs = zip(ours[:2], theirs[:2], strict=True)
        is_same = all(math.isclose(a, b, rel_tol=SAME_WITHIN) for a, b in pairs)
        time[is_same] += ours.total_ns + theirs.total_ns
    return time[False] <= MOST_TIME_CHANGED * (time[False] + time[True])


def size_text(work: Work) -> str:
    """Threads over all launches, or launches where the threads are not known."""
    launches, threads = (sum(kernel[place] for kernel in work.values()) for place in (0, 1))
    return f"{threads:,.0f} threads" if threads else f"{launches:,.0f} launches"
