"""The kernel time of each range, operator, module and line in a step, and how much it varies."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from warpmeter.analyses.kernels.members import read_members
from warpmeter.analyses.steps import STEP_GROUPS
from warpmeter.store.schemas import Piece, from_columns
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Integers, integers, nullable, positions, reals
from warpmeter.support.quantity_names import ALL_KERNELS, STEP_NAME
from warpmeter.support.row_keys import combined_keys
from warpmeter.support.unknowns import quotient


def step_groups(run: StoredRun) -> Iterator[Piece]:
    for columns in _group_columns(run):
        yield "step_groups", from_columns(STEP_GROUPS, columns, **run.identity)


def _group_columns(run: StoredRun) -> Iterator[dict[str, Any]]:
    """With several processes, a step is the mean one of one process."""
    members, every = read_members(run), run.read("steps")
    steady, launches = every.filter(every["steady"]), run.read("launches", ("process", "in_scope"))
    durations, steps = integers(steady, "duration_ns"), len(steady)
    keys = integers(launches, "process") << 32 | integers(run.read("launch_steps"), "step") + 1
    own = positions(integers(steady, "process") << 32 | integers(steady, "step") + 1, keys)
    own = own[reals(launches, "in_scope") != 0]
    member = np.flatnonzero((own != MISSING) & np.isfinite(members.duration))
    step, atom, time = own[member], members.atom[member], members.duration[member]

    def columns(
        kind: str, names: Sequence[str], group: Integers, step: Integers, time: Any
    ) -> dict[str, Any]:
        pair, first = combined_keys(len(group), (group, step))
        each = np.bincount(pair, time, len(first))
        total, squares = (np.bincount(group[first], v, len(names)) for v in (each, each**2))
        variance = quotient(np.maximum(squares - total**2 / steps, 0), steps - 1)
        launches = np.bincount(group, minlength=len(names))
        kept = np.flatnonzero(launches)
        kept = kept[np.argsort(-total[kept], kind="stable")]
        return {
            "kind": [kind] * len(kept),
            "name": [names[one] for one in kept.tolist()],
            "launches": launches[kept] / steps,
            "time_ns": total[kept] / steps,
            "deviation_ns": nullable(np.sqrt(variance[kept])),
            "steps": [steps] * len(kept),
        }

    whole = columns("total", [STEP_NAME], np.zeros(steps, np.int64), np.arange(steps), durations)
    yield whole | {"launches": [len(step) / steps]}
    yield columns("total", [ALL_KERNELS], np.zeros(len(step), np.int64), step, time)
    for kind in members.kinds():
        yield columns(kind, members.names[kind], members.group[kind][atom], step, time)
