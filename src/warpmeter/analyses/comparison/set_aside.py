"""What a side's value leaves out, and a gate must still see: a stray run, and a long warm-up."""

from dataclasses import replace
from typing import NamedTuple

from warpmeter.analyses.comparison import Change
from warpmeter.analyses.comparison.rules import Rule

_AGAIN = "collect the second side again, on a quiet card, to see if its stray run recurs"
_LONGER = "run both sides for longer, or leave their start out with --steps or --delay"


class Seen(NamedTuple):
    reason: str
    remedy: str


def set_aside(rule: Rule, change: Change) -> Seen | None:
    """Where that is beyond the rule's limit."""
    if not (found := change.difference) or rule.direction * rule.percent < 0:
        return None
    seen = [(value, "in one run", _AGAIN) for value in found.strays]
    if change.warm_up > 1:
        seen.append((found.after * change.warm_up, "with its longer warm-up", _LONGER))
    for value, where, remedy in seen:
        other = replace(found, after=value)
        if rule.beyond(replace(change, difference=other)):
            return Seen(f"{change.kernel} is {other.percent():+.0f}% {where}", remedy)
    return None
