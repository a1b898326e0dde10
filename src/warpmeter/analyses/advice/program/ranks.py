"""Time that a job loses between its ranks: to a late one, and in collectives that nothing hides."""

from collections.abc import Iterator
from functools import cached_property

from warpmeter.analyses.advice.program.waste import Row, Scope, Waste
from warpmeter.analyses.ranks.causes import FEWEST_STEPS
from warpmeter.analyses.ranks.totals import IN_STRETCH
from warpmeter.analyses.sql import query
from warpmeter.store.stored import StoredRun
from warpmeter.support.labels import rank_label
from warpmeter.support.quantities import time_text

# How far a fix's saving can be from the lead over the next latest rank, as a share of that.
_DOUBT = 0.5
# Of the exposed time that could go: what overlapping or evening out is likely to get. A judgement.
_LIKELY = 0.5
_WAITING = f"""
SELECT CASE WHEN sum(duration_ns) FILTER (waited_ns IS NOT NULL) >= 0.9 * sum(duration_ns)
    THEN sum(waited_ns) / sum(duration_ns) END AS share
FROM {IN_STRETCH} WHERE coalesce(process, 0) = {{}} AND coalesce(device, 0) = {{}}
"""


class BetweenRanks:
    def __init__(self, run: StoredRun) -> None:
        self._run, self._late = run, run.read("stragglers").to_pylist()
        self._pace: Row = next(iter(run.read("step_verdicts").slice(0, 1).to_pylist()), {})

    def wastes(self, scope: Scope) -> Iterator[Waste]:
        if self._late:
            yield self._straggler(self._late[0])
        if self._pace.get("exposed_ns"):
            yield self._exposed(self._pace, scope)

    def _straggler(self, first: Row) -> Waste:
        evidence, others = first["description"], len(self._late) - 1
        if others:
            evidence += f" {others:,} more {'is' if others == 1 else 'are'} late, in `stragglers`."
        evidence += f" The next latest rank is {time_text(first['saving_ns'])} earlier."
        shares = (1 - _DOUBT) * (first["steps"] >= FEWEST_STEPS), 1, 1 + _DOUBT
        saved = [self._pace["steps"] * first["saving_ns"] * share for share in shares]
        return Waste("straggler", saved, evidence, variant=first["cause"])

    def _exposed(self, step: Row, scope: Scope) -> Waste:
        """Only kernels can hide a transfer, and the step still takes as long as the host needs."""
        ns, share = step["exposed_ns"], self._waiting
        evidence = (
            f"On {rank_label(step)}, no kernel hides {time_text(ns)} a step of its "
            f"{time_text(step['communication_ns'])} in collectives. "
        )
        if share is None:
            evidence += "How much of that is waiting for other ranks is not known."
        else:
            evidence += f"Of their time, {share:.0%} is waiting for a rank that comes later."
        waiting = (share or 0) * ns
        at_stake = step["steps"] * (waiting + min(ns - waiting, step["kernels_ns"]))
        likely = _LIKELY * min(at_stake, max(scope.ns - scope.host_ns, 0))
        variant = "waiting" if 2 * waiting > ns else None
        saved = 0, likely, step["steps"] * ns
        return Waste("exposed-communication", saved, evidence, variant=variant)

    @cached_property
    def _waiting(self) -> float | None:
        text = _WAITING.format(self._pace["process"] or 0, self._pace["device"] or 0)
        share: float | None = query(text, self._run)["share"][0].as_py()
        return share
