"""Steps whose kinds have too little in common for a level: each ends when the host takes a result."""

import numpy as np

from warpmeter.support.repetition.boundaries import Repetition
from warpmeter.support.repetition.levels import FEWEST_STEPS, REGULAR, Integers, Launches

FEWEST_TURNS = 8
# With no other sign of steps, the turns must hold this share of all launches.
MOST = 0.8
# Steps are cut wrongly if this share of them has another number of turns, and another length.
ODD_STEPS, OTHER_LENGTH = 0.02, 0.2


def as_turns(launches: Launches, found: Repetition | None) -> Repetition | None:
    """What was found, unless the turns cut better."""
    if len(cuts := _cuts(launches)) <= FEWEST_TURNS:
        return found
    lengths = np.diff(cuts)
    if found:
        turns = np.diff(np.searchsorted(cuts, found.bounds, side="right"))
        is_other = np.abs(np.diff(found.bounds) - found.period) > OTHER_LENGTH * found.period
        is_odd = (turns != np.bincount(turns).argmax()) & (is_other | (turns > FEWEST_TURNS))
        covers = cuts[-1] - cuts[0] >= MOST * (found.bounds[-1] - found.start)
        if is_odd[found.is_step].sum() < max(2, ODD_STEPS * len(turns)) or not covers:
            return found
    elif cuts[-1] - cuts[0] < MOST * len(launches.ids):
        return None
    _, content, seen = np.unique(launches.contents(cuts), return_inverse=True, return_counts=True)
    if (seen[content] >= FEWEST_STEPS).mean() < 0.5 or not _interleave(content, seen):
        return found
    period = int(lengths[(content == seen.argmax()).argmax()])
    regular = np.minimum(lengths, period) >= REGULAR * np.maximum(lengths, period)
    return Repetition(period, cuts, regular, np.ones(len(lengths), bool))


def _cuts(launches: Launches) -> Integers:
    """After the launch that most often precedes a hand-over, or one that its steps do not have."""
    cuts = np.flatnonzero(launches.handed_over[1:]) + 1
    if len(cuts) <= FEWEST_TURNS:
        return cuts
    last = launches.ids[cuts - 1]
    own = cuts[is_usual := last == np.bincount(last).argmax()]
    if len(own) < 2:
        return own
    piece = np.argsort(np.diff(own))[(len(own) - 1) // 2]
    is_foreign = ~np.isin(last, launches.ids[own[piece] : own[piece + 1]])
    return np.asarray(cuts[is_usual | (is_foreign & (cuts > own[0]) & (cuts < own[-1]))])


def _interleave(content: Integers, seen: Integers) -> bool:
    """A server returns to its commonest kind of step. A benchmark goes on to its next kernel."""
    is_usual = content == seen.argmax()
    return int(np.count_nonzero(np.diff(is_usual, prepend=False))) > 2 * FEWEST_STEPS - 2
