"""Which revisions to run next, and when to stop. The gate judges the ends and the suspect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from warpmeter.analyses.comparison import Change, Gate
from warpmeter.analyses.comparison.rules import Rule
from warpmeter.support.columns import Reals
from warpmeter.support.quantity_names import UNMATCHED
from warpmeter.workflows.bisecting.belief import Belief, Round

# The chance at which a suspect is named.
SURE = 0.99
# From this chance on it runs alone with the place before it. That also picks one of two changes.
LIKELY = 0.4
# Fewer runs of the ends can agree by luck.
FEWEST_TO_CLEAR = 6
# A round runs the places that are bad with these chances. Three in the middle are built side by
# side and cut the line in four, which halves the waits for Snakemake or a cluster's queue.
SHARES = (0.01, 0.25, 0.5, 0.75, 0.99)
# With more noise than this share of the change, a round runs each place twice.
QUIET = 0.25

Ending = Literal["found", "within-limit", "no-change", "unsettled-ends", "unsettled"]


class Line(Protocol):
    """Revisions in order, from the good end to the bad one. Each is known by its place."""

    def __len__(self) -> int: ...

    def run(self, places: Sequence[int], passes: int, *, counted: bool = False) -> None:
        """One round. A `counted` one also collects what explains a change."""

    def works(self, place: int) -> bool:
        """False once it has failed to build or run."""

    def gate(self, good: int, bad: int) -> Gate | None:
        """On the rounds that ran both, if any did."""

    def follow(self, change: Change) -> None:
        """Chooses the quantity that `values` gives, from a comparison of the ends."""

    def values(self, first: int) -> list[Round]:
        """Of the rounds from this one on."""

    def followed(self, gate: Gate) -> Change | None: ...

    def is_spent(self) -> bool: ...


@dataclass(frozen=True)
class Result:
    ending: Ending
    good: int
    bad: int
    """The change lies after `good`, and no later than this."""
    gate: Gate | None
    """Between those two."""
    whole: Change | None = None
    """The quantity that was followed, from end to end."""
    own: Change | None = None
    """And from `good` to `bad`."""

    @property
    def is_part(self) -> bool:
        """Whether the ends surely differ by more than this accounts for."""
        if not (self.own and self.whole and self.own.difference and self.whole.difference):
            return False
        own, whole = (
            sorted(abs(one.percent(end)) for end in (-1, 1))
            for one in (self.own.difference, self.whole.difference)
        )
        return own[1] < whole[0]


def search(line: Line, rules: Sequence[Rule], tell: Callable[[int, int], None]) -> Result:
    """`tell` gets the places that the change probably lies between, after each round."""
    last = len(line) - 1
    ends, whole = _confirm_ends(line, rules)
    if not (whole and whole.difference):
        return Result("no-change" if ends.surely_passed else "unsettled-ends", 0, last, ends)
    line.follow(whole)
    start, size = whole.difference.before, whole.difference.after - whole.difference.before
    belief, rounds, built, explained = Belief(len(line)), 0, {0, last}, set()
    while True:
        for runs in line.values(rounds):
            belief.learn([(place, (value - start) / size) for place, value in runs])
            rounds += 1
        usable = [place for place in range(last + 1) if place in (0, last) or line.works(place)]
        # A change in a revision that does not work shows in the next one that does.
        chances = np.diff(np.cumsum(belief.chances)[usable])
        best = int(np.argmax(chances))
        good, bad = usable[best], usable[best + 1]
        tell(*(around := _span(usable, chances)))
        is_sure = chances[best] >= SURE
        if is_sure and (good, bad) in explained and (gate := line.gate(good, bad)):
            own = line.followed(gate)
            if own and _is_real(own, size):
                result = Result("found", good, bad, gate, whole, own)
                is_within = gate.surely_passed or (gate.status == "passed" and result.is_part)
                return replace(result, ending="within-limit") if is_within else result
        if line.is_spent():
            return Result("unsettled", *around, None, whole)
        passes = 1 if belief.noise < QUIET else 2
        if chances[best] < LIKELY:
            places = sorted({belief.nearest(share, usable, built) for share in SHARES} | {*around})
            places = [place for place in places if around[0] <= place <= around[1]]
            line.run(places, passes)
        elif is_sure and (good, bad) not in explained:
            line.run(places := [good, bad], 1, counted=True)
            explained.add((good, bad))
        else:
            line.run(places := [good, bad], 2 * passes)
        built.update(places)


def _span(usable: Sequence[int], chances: Reals) -> tuple[int, int]:
    tail = (1 - SURE) / 2
    low, high = np.searchsorted(np.cumsum(chances), [tail, 1 - tail])
    return usable[low], usable[min(high + 1, len(usable) - 1)]


def _confirm_ends(line: Line, rules: Sequence[Rule]) -> tuple[Gate, Change | None]:
    """A change that is surely there, and is seen beyond a limit, is enough to look for.

    To be sure that it is beyond the limit too can take many times the runs of the search.
    """
    ends, runs = (0, len(line) - 1), 0
    while True:
        line.run(ends, more := max(2, runs // 4 * 2))
        runs += more
        gate = line.gate(*ends)
        assert gate
        found = [
            (outcome == "fail", _clearness(change), place)
            for place, (change, outcome) in enumerate(
                zip(gate.comparison.changes, gate.outcomes, strict=True)
            )
            for rule in rules
            if outcome in ("fail", "unsettled")
            and change.metric.removeprefix(UNMATCHED) == rule.metric
            and rule.beyond(change)
            and _is_real(change, rule.direction)
        ]
        if found:
            return gate, gate.comparison.changes[max(found)[-1]]
        is_clear = gate.surely_passed and runs >= FEWEST_TO_CLEAR
        if is_clear or gate.status == "failed" or line.is_spent():
            return gate, None


def _is_real(change: Change, direction: float) -> bool:
    found = change.difference
    if not found or change.doubt:
        return False
    return found.low > found.before if direction > 0 else found.high < found.before


def _clearness(change: Change) -> float:
    """The change, in widths of its interval."""
    found = change.difference
    width = found.high - found.low if found else 0
    return abs(found.after - found.before) / width if found and width else np.inf
