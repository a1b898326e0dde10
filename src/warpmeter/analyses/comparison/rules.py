"""Rules such as `duration > 5%`."""

import operator
import re
from dataclasses import dataclass

from warpmeter.analyses.comparison import Change, Outcome
from warpmeter.support.errors import InputError

_NAMES = {"instructions": "smsp__inst_executed.sum"}
_TESTS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_RULE = re.compile(r"\s*([\w.]+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*%\s*", re.ASCII)


@dataclass(frozen=True)
class Rule:
    text: str
    metric: str
    sign: str
    percent: float

    @property
    def direction(self) -> int:
        return 1 if self.sign.startswith(">") else -1

    def beyond(self, change: Change, end: int = 0) -> bool:
        """Whether the change, or with -1 or 1 an end of its interval, is beyond the limit."""
        found = change.difference
        return bool(found and _TESTS[self.sign](found.percent(end), self.percent))

    def outcome(self, change: Change) -> Outcome:
        """It fails or passes only if the whole interval does."""
        if doubt := change.doubt:
            is_open = doubt.hides or (doubt.remedy and self.beyond(change))
            return "unsettled" if is_open else "unclear"
        if self.beyond(change):
            return "fail" if self.beyond(change, -self.direction) else "unsettled"
        return "unclear" if self.beyond(change, self.direction) else "pass"


def parse_rule(text: str) -> Rule:
    match = _RULE.fullmatch(text)
    if not match:
        raise InputError(
            f"--fail-if {text!r} is not a rule",
            "Write a quantity, > or <, and a change in percent, in quotes: 'duration > 5%'",
        )
    metric, sign, percent = _NAMES.get(match[1], match[1]), match[2], float(match[3])
    if sign.startswith("<") and percent > 0:
        raise InputError(
            f"--fail-if {text!r} would fail on unchanged code",
            f"A fall is a negative change: '{match[1]} {sign} -{percent:g}%'",
        )
    return Rule(text.strip(), metric, sign, percent)
