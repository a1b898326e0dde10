"""What changed between two sets of runs, and the gate that CI puts on it.

It is about two sides that a user names, so it is made on request and never stored. Outputs format
the types here.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from warpmeter.analyses.comparison.statistics import Difference

Verdict = Literal["slower", "faster", "higher", "lower", "same", "unclear", "added", "gone"]
Outcome = Literal["pass", "unclear", "unsettled", "fail"]
Status = Literal["passed", "unsettled", "failed"]
AdviceStatus = Literal["resolved", "no-gain", "remains", "new", "kernel-gone", "not-checked"]


@dataclass(frozen=True)
class Doubt:
    """Why values cannot be relied on."""

    reason: str
    remedy: str | None = None
    """None where nothing real can lie behind the difference."""
    hides: bool = False
    """Whether a slowdown could look like none."""


@dataclass(frozen=True)
class Change:
    cell: str
    kernel: str
    """Or the name of another kind of group."""
    metric: str
    verdict: Verdict
    before: float | None
    after: float | None
    runs_before: int
    runs_after: int
    difference: "Difference | None" = None
    kernel_before: str | None = None
    """Where the kernel had another name."""
    doubt: Doubt | None = None
    remark: str | None = None
    """What a total is of."""
    weight: float = 1
    """How often its value counts in the cell's total."""
    like_for_like: bool = True
    """False for a total of sides that differ in their length, or in how they were traced."""
    warm_up: float = 1
    """How many times as long a step is with a warm-up that only the second side has."""


@dataclass(frozen=True)
class AdviceChange:
    cell: str
    kernel: str | None
    """None for the whole program."""
    code: str
    status: AdviceStatus
    predicted: float
    low: float
    high: float
    saved: float | None
    """The share of the time that went, whatever the reason."""


@dataclass(frozen=True)
class Comparison:
    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    broken: tuple[str, ...]
    """The cells that the second side lacks or that newly fail there, each with the cause."""
    origins: tuple[frozenset[str], frozenset[str]]
    only_shared_runs: bool
    """The second side has no run that the first lacks."""
    by: str = "kernel"
    per: Literal["launch", "step", "run"] = "launch"
    advice: tuple[AdviceChange, ...] = ()
    sampled: tuple[bool, bool] = (False, False)
    """Whether each side has sampled counters."""
    lacks_ranks: bool = False
    """A cell has fewer ranks on the second side, so its slowest may be missing."""


@dataclass(frozen=True)
class Gate:
    status: Status
    comparison: Comparison
    outcomes: tuple[Outcome | None, ...]
    """For each of the comparison's changes."""
    reasons: tuple[str, ...]
    remedies: tuple[str, ...] = ()
    """What would settle it."""
    more_runs: int | None = None
    """For each side. None unless the gate is unsettled, and runs can settle it."""

    @property
    def surely_passed(self) -> bool:
        """No interval so much as reaches over its limit."""
        return self.status == "passed" and "unclear" not in self.outcomes
