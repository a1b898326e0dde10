"""Steps whose kinds have too little in common for a level: each ends as the host takes a result."""

import numpy as np

from warpmeter.support.repetition.boundaries import Repetition
from warpmeter.support.repetition.choice import MOST_ACCUMULATED, OTHER_KIND
from warpmeter.support.repetition.levels import FEWEST_STEPS, Integers, Launches, is_regular

# So many turns, of which most are like others, are no chance.
FEWEST_TURNS, RECURRING = 20, 0.6
# The turns must hold this share of the launches in the steps found, or else of all.
MOST = 0.8
# Steps are cut wrongly if this share of them has another number of turns, and another length.
ODD_STEPS, OTHER_LENGTH = 0.02, 0.2


def as_turns(launches: Launches, found: Repetition | None) -> Repetition | None:
    """What was found, unless the turns cut better."""
    if len(cuts := _cuts(launches)) <= FEWEST_TURNS:
        return found
    _, content, seen = np.unique(launches.contents(cuts), return_inverse=True, return_counts=True)
    if (seen[content] >= FEWEST_STEPS).mean() < RECURRING or not _interleave(content, seen):
        return found
    covered = found.bounds[-1] - found.start if found else len(launches.ids)
    if cuts[-1] - cuts[0] < MOST * covered:
        return found
    first, last = cuts[(content == seen.argmax()).argmax() :][:2]
    usual = np.bincount(launches.ids[first:last], minlength=launches.identities)
    period, lengths, shared = int(last - first), np.diff(cuts), launches.shared(cuts, usual)
    # Layers that each read a result differ only in what comes between two passes.
    ends_alike = launches.ids[cuts - 1] == launches.ids[last - 1]
    is_other = (
        (shared < OTHER_KIND * np.minimum(lengths, period)) & ends_alike[1:] & ends_alike[:-1]
    )
    has_kinds = is_other.sum() >= FEWEST_STEPS
    is_rhythm = found and has_kinds and seen.max() >= 2 * len(found.regular)
    if found and not is_rhythm and not _cuts_wrongly(found, cuts):
        return found
    return Repetition(period, cuts, is_regular(shared, lengths, period), lengths > 0)


def _cuts_wrongly(found: Repetition, cuts: Integers) -> bool:
    turns = np.diff(np.searchsorted(cuts, found.bounds, side="right"))
    is_other = np.abs(np.diff(found.bounds) - found.period) > OTHER_LENGTH * found.period
    is_odd = (turns != np.bincount(turns).argmax()) & (is_other | (turns > MOST_ACCUMULATED))
    return bool(is_odd[found.is_step].sum() >= max(2, ODD_STEPS * len(turns)))


def _cuts(launches: Launches) -> Integers:
    """After the launch that most often precedes a hand-over, or one that its steps do not have."""
    cuts = np.flatnonzero(launches.handed_over[1:]) + 1
    if len(cuts) <= FEWEST_TURNS:
        return cuts
    last = launches.ids[cuts - 1]
    own = cuts[is_usual := last == np.bincount(last).argmax()]
    if len(own) < 2:
        return np.asarray(own)
    piece = np.argsort(np.diff(own))[(len(own) - 1) // 2]
    is_foreign = ~np.isin(last, launches.ids[own[piece] : own[piece + 1]])
    return np.asarray(cuts[is_usual | (is_foreign & (cuts > own[0]) & (cuts < own[-1]))])


def _interleave(content: Integers, seen: Integers) -> bool:
    """A server returns to its commonest kind of step. A benchmark goes on to its next kernel."""
    is_usual = content == seen.argmax()
    return int(np.count_nonzero(np.diff(is_usual, prepend=False))) > 2 * FEWEST_STEPS - 2
