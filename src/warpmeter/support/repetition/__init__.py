"""Finds a program's steps in the sequence of its launches.

A launch that occurs once in a step cuts the sequence into pieces that are alike. So does one that
occurs once in a layer, or once in an epoch. `levels` finds each such way of cutting, `choice` says
which of them is the step, and `boundaries` says where each step begins. `turns` takes over
where steps differ too much for that.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpmeter.support.repetition.boundaries import Repetition, repetition_of
from warpmeter.support.repetition.choice import is_one_pass, stand_ins, step_level
from warpmeter.support.repetition.levels import RELATED, Flags, Integers, Launches, Level
from warpmeter.support.repetition.turns import as_turns

__all__ = ["Repetition", "find_repetition"]

# Another loop is a rival if it has this share of the launches. Of two, the program's own has so
# many times the launches in a step: the other one tunes a kernel.
RIVAL_SHARE, RICHER = 1 / 3, 4


def find_repetition(
    identity: NDArray[Any], handed_over: Flags | None = None, pause: Integers | None = None
) -> Repetition | None:
    """`identity` has a number for each launch, equal for launches of one kernel.

    Two optional arrays say what came before each launch. `handed_over`: a synchronization or a
    copy from or to the host, which a step has and a layer has not. `pause`: the time since the
    launch before, by which the boundaries are placed where the sequence leaves that open.
    """
    is_narrow = 0 <= identity.min(initial=0) <= identity.max(initial=0) < 1 << 16
    ids = identity if is_narrow else np.unique(identity, return_inverse=True)[1]
    flags = np.zeros(len(ids), bool) if handed_over is None else handed_over
    launches = Launches(ids, flags, int(ids.max(initial=0)) + 1)
    return as_turns(launches, _by_level(launches, pause))


def _by_level(launches: Launches, pause: Integers | None) -> Repetition | None:
    if not (level := step_level(launches)):
        return None
    ids, flags = launches.ids, launches.handed_over
    for rest in (slice(int(level.at[-1]), None), slice(0, int(level.at[0]))):
        if len(ids[rest]) < RIVAL_SHARE * level.weight:
            continue
        others = Launches(ids[rest], flags[rest], launches.identities)
        if not (rival := step_level(others)) or rival.weight < RIVAL_SHARE * level.weight:
            continue
        if rest.start and rival.unit >= RICHER * level.unit and not is_one_pass(others, rival):
            found = repetition_of(others, rival, None if pause is None else pause[rest])
            return found and replace(found, bounds=found.bounds + rest.start)
        if RICHER * rival.unit > level.unit and not _is_part(rival, level):
            return None
    if is_one_pass(launches, level):
        return None
    tried = (repetition_of(launches, one, pause) for one in (level, *stand_ins(launches, level)))
    return next(filter(None, tried), None)


def _is_part(other: Level, level: Level) -> bool:
    """Whether it launches less than the level and little else, as an evaluation does."""
    shared = other.usual[level.usual > 0].sum()
    return other.unit < level.unit and bool(shared >= RELATED * other.unit)
