"""Where each step begins. The launch by which a level cuts can lie anywhere in the step."""

from dataclasses import dataclass

import numpy as np

from warpmeter.support.repetition.choice import PHASE_STEPS
from warpmeter.support.repetition.levels import (
    FEWEST_LAUNCHES,
    FEWEST_STEPS,
    RELATED,
    Flags,
    Integers,
    Launches,
    Level,
    is_regular,
    spread,
)

_SAMPLED_CUTS, _OTHER_ANCHORS = 200, 16
# Steps agree on a launch if this share of them has it in the same place.
_AGREED = 0.95


@dataclass(frozen=True)
class Repetition:
    period: int
    """The launches of a usual step."""
    bounds: Integers
    """Step i is the launches from `bounds[i]` up to `bounds[i + 1]`."""
    regular: Flags
    """For each step: whether it launches what the usual one does, give or take a tenth."""
    is_step: Flags
    """False for a phase between the steps, such as an evaluation."""

    @property
    def start(self) -> int:
        return int(self.bounds[0])


def repetition_of(launches: Launches, level: Level, pause: Integers | None) -> Repetition | None:
    """With few steps, only the level's own cuts may leave enough whole ones."""
    beginnings = _beginnings(launches, level, pause)
    return _between(launches, level, beginnings) or _between(launches, level, level.at)


def _between(launches: Launches, level: Level, cuts: Integers) -> Repetition | None:
    size, unit = len(launches.ids), level.unit
    cuts = cuts[(cuts >= 0) & (cuts <= size)]
    # A step of another kind can launch, in each of its layers, what others launch once.
    scraps = np.pad(4 * np.diff(cuts) < unit, 1)
    cuts = cuts[~(scraps[1:] & scraps[:-1])]
    bounds = np.concatenate([[max(cuts[0] - unit, 0)], cuts, [min(cuts[-1] + unit, size)]])
    lengths, shared = np.diff(bounds), launches.shared(bounds, level.usual)
    related = shared >= RELATED * np.maximum(lengths, unit)
    # What lies beyond the cuts is a step only if none of it is missing.
    first, last = (shared[end] < level.usual.sum() or lengths[end] < unit for end in (0, -1))
    own = slice(int(first), len(lengths) - int(last))
    bounds, regular = bounds[own.start : own.stop + 1], is_regular(shared, lengths, unit)[own]
    if len(regular) < FEWEST_STEPS or bounds[-1] - bounds[0] < FEWEST_LAUNCHES:
        return None
    return Repetition(unit, bounds, regular, ~_phases(bounds, ~related[own], unit))


def _beginnings(launches: Launches, level: Level, pause: Integers | None) -> Integers:
    """Steps that are all alike begin where the first one does, if the last then ends whole.

    Otherwise they begin after the longest pause among the launches that they all agree on.
    """
    around = _Around(launches, level.at, level.unit)
    is_alike = around.high - around.low >= level.unit
    first, last = around.reach_of(0)[0], around.reach_of(-1)[1]
    if pause is None or (is_alike and (first - last) % level.unit == 0):
        return level.at + (first if is_alike else around.high)
    options = [around]
    if not is_alike:
        ids = launches.ids
        counts = np.bincount(ids[level.at[0] : level.at[-1]], minlength=launches.identities)
        once = np.flatnonzero((level.usual == 1) & (counts == len(level.at) - 1))
        for one in spread(once, _OTHER_ANCHORS).tolist():
            at = np.flatnonzero(ids == one)
            near = (at > level.at[0] - level.unit) & (at < level.at[-1] + level.unit)
            options.append(_Around(launches, at[near], level.unit))
    return max((one.after_pause(pause) for one in options), key=lambda found: found[0])[1]


class _Around:
    """The launches up to a step's length before and after a sample of the cuts."""

    def __init__(self, launches: Launches, at: Integers, unit: int) -> None:
        self._at, self._unit, size = at, unit, len(launches.ids)
        places = spread(at, _SAMPLED_CUTS)[:, None] + np.arange(-unit, unit + 1)
        self._known, self._places = (places >= 0) & (places < size), places.clip(0, size - 1)
        seen = launches.ids[self._places]
        self._agreed = seen == np.sort(seen, axis=0)[len(seen) // 2]
        inner = (self._agreed | ~self._known)[1:-1] if len(seen) > 2 else self._agreed
        self.low, self.high = self._reach(inner.mean(axis=0) >= _AGREED)

    def reach_of(self, cut: int) -> tuple[int, int]:
        return self._reach(self._agreed[cut] & self._known[cut])

    def after_pause(self, pause: Integers) -> tuple[float, Integers]:
        """The places with the longest pauses, after the mean of their logarithms."""
        agreed = slice(self._unit + self.low, self._unit + self.high + 1)
        places = self._places[:, agreed]
        known = self._known[:, agreed] & (places > 0)
        usual = (np.log1p(pause[places]) * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        return float(usual.max()), self._at + self.low + int(usual.argmax())

    def _reach(self, agreed: Flags) -> tuple[int, int]:
        """The offsets from which, and up to which, all around a cut is agreed."""
        before, after = agreed[1 : self._unit][::-1], agreed[self._unit : -1]
        return -int(np.append(before, False).argmin()), int(np.append(after, False).argmin())


def _phases(bounds: Integers, unlike: Flags, unit: int) -> Flags:
    """A server's other kinds of step come often and at any time. An evaluation does not."""
    edges = np.flatnonzero(np.diff(unlike, prepend=False, append=False))
    first, last = edges[::2], edges[1::2]
    if len(first) > FEWEST_STEPS and np.ptp(first[1:] - last[:-1]) > 1:
        return np.zeros(len(unlike), bool)
    is_long = bounds[last] - bounds[first] >= PHASE_STEPS * unit
    marks = np.zeros(len(unlike) + 1, np.int8)
    marks[first[is_long]], marks[last[is_long]] = 1, -1
    return np.cumsum(marks)[:-1] > 0
