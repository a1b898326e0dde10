"""Whether a second side passes rules. It passes only if nothing beyond a limit was seen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.comparison import Change, Comparison, Gate, Outcome, Status
from warpmeter.analyses.comparison.chance import by_chance
from warpmeter.analyses.comparison.changes import compare
from warpmeter.analyses.comparison.rules import Rule
from warpmeter.analyses.comparison.set_aside import set_aside
from warpmeter.analyses.comparison.statistics import MOST_RUNS, runs_to_settle
from warpmeter.support.errors import InputError, suggestion
from warpmeter.support.quantities import count_text
from warpmeter.support.quantity_names import DURATION, ELAPSED_NAME, STEP, TOTAL, UNMATCHED

BY_GRAVITY: tuple[Outcome, ...] = get_args(Outcome)


class _Finding(NamedTuple):
    outcome: Outcome
    reason: str
    rows: dict[int, Outcome] = {}
    remedies: Sequence[str | int] = ()
    """A number is so many more runs a side."""


def judge(
    before: Sequence[Cell],
    after: Sequence[Cell],
    rules: Sequence[Rule],
    by: str = "kernel",
    *,
    strict: bool = False,
) -> Gate:
    """A `strict` gate fails unless every interval lies within its limit."""
    return apply_rules(compare(before, after, by), rules, strict=strict)


def apply_rules(comparison: Comparison, rules: Sequence[Rule], *, strict: bool = False) -> Gate:
    _refuse_what_proves_nothing(comparison)
    changes = comparison.changes
    found = [_Finding("fail", cell) for cell in comparison.broken]
    found += [_apply(rule, changes) for rule in rules]
    if comparison.lacks_ranks:
        remedy = "give both sides the same ranks"
        found.append(_Finding("unsettled", "the second side has fewer ranks", {}, [remedy]))
    if all(one.outcome in ("pass", "unclear") for one in found):
        found += _uncovered(rules, changes)
    rows = sorted((row for one in found for row in one.rows.items()), key=lambda r: _gravity(r[1]))
    outcomes = tuple(map(dict(rows).get, range(len(changes))))
    worst, reasons = max((one.outcome for one in found), key=_gravity), [f.reason for f in found]
    if worst == "fail" or (strict and worst != "pass"):
        return Gate("failed", comparison, outcomes, tuple(reasons))
    remedies = dict.fromkeys(remedy for one in found for remedy in one.remedies)
    more_runs = min((one for one in remedies if isinstance(one, int)), default=None)
    words = [f"collect about {count_text(more_runs, 'more run')} a side"] if more_runs else []
    words += [one for one in remedies if isinstance(one, str)]
    status: Status = "unsettled" if worst == "unsettled" else "passed"
    return Gate(status, comparison, outcomes, tuple(reasons), tuple(words), more_runs)


def _apply(rule: Rule, changes: Sequence[Change]) -> _Finding:
    own = {
        place: change
        for place, change in enumerate(changes)
        if change.metric.removeprefix(UNMATCHED) == rule.metric
        and change.verdict not in ("added", "gone")
    }
    if not any(change.difference for change in own.values()):
        known = {change.metric for change in changes if change.difference}
        hint = suggestion(rule.metric, sorted({one.removeprefix(UNMATCHED) for one in known}))
        reason = f"'{rule.text}' matched nothing: no cell has {rule.metric} on both sides. {hint}"
        return _Finding("fail", reason.rstrip(". "))
    rows = {place: rule.outcome(change) for place, change in own.items()}
    excused = []
    if rule.direction * rule.percent >= 0:
        places = list(own)
        noise = (places[n] for n in by_chance(list(own.values()), rule.percent, rule.direction))
        doubts = ((place, own[place].doubt) for place in noise if rows[place] == "unsettled")
        excused = [place for place, doubt in doubts if not (doubt and doubt.hides)]
    rows |= dict.fromkeys(excused, "unclear")
    remedies = [_remedy(rule, own[place], len(own)) for place in own if rows[place] == "unsettled"]
    passing = (place for place in own if rows[place] in ("pass", "unclear"))
    aside = {place: doubt for place in passing if (doubt := set_aside(rule, own[place]))}
    rows |= dict.fromkeys(aside, "unsettled")
    excused = [place for place in excused if place not in aside]
    counts = Counter(rows.values())
    words = {outcome: f"{counts[outcome]:,} {outcome}" for outcome in BY_GRAVITY[::-1]}
    words["unclear"] += f" ({len(excused):,} over the limit, within noise)" * bool(excused)
    if first := next(iter(aside.values()), None):
        words["unsettled"] += f" ({first.reason})"
    return _Finding(
        max(counts, key=_gravity),
        f"'{rule.text}': {', '.join(text for outcome, text in words.items() if counts[outcome])}",
        rows,
        [*remedies, *(doubt.remedy for doubt in aside.values())],
    )


def _remedy(rule: Rule, change: Change, rows: int) -> str | int:
    if change.doubt and change.doubt.remedy:
        return change.doubt.remedy
    if change.difference and (runs := runs_to_settle(change.difference, rule.percent, rows)):
        return max(runs - min(change.runs_before, change.runs_after), 1)
    return f"move the limit of '{rule.text}': a change is too close to it for {MOST_RUNS} runs"


def _uncovered(rules: Sequence[Rule], changes: Sequence[Change]) -> Iterator[_Finding]:
    """A rule on the kernels' time cannot see idle time, copies or further launches."""
    timed = [rule for rule in rules if rule.metric in (DURATION, TOTAL) and rule.direction > 0]
    ruled = {rule.metric for rule in rules if rule.direction > 0}
    if not timed or STEP in ruled:
        return
    limit = max(0, *(rule.percent for rule in timed))
    for metric in (one for one in (STEP, TOTAL) if one not in ruled):
        rule = Rule(f"{metric} > {limit:g}%", metric, ">", limit)
        own = {n: c for n, c in enumerate(changes) if c.metric == metric and c.like_for_like}
        slower = {place: change for place, change in own.items() if rule.beyond(change, -1)}
        if first := next(iter(slower.values()), None):
            reason = f"{first.kernel} of {first.cell} is beyond {limit:g}%, and no rule covers it"
            remedy = f"give it a limit of its own, such as --fail-if '{rule.text}'"
            remedy = (first.doubt and first.doubt.remedy) or remedy
            yield _Finding("unsettled", reason, dict.fromkeys(slower, "unsettled"), [remedy])
            return
        for place, change in own.items():
            # One slow start says nothing about the kernels.
            if change.kernel != ELAPSED_NAME and (doubt := set_aside(rule, change)):
                yield _Finding("unsettled", doubt.reason, {place: "unsettled"}, [doubt.remedy])
                return


def _refuse_what_proves_nothing(comparison: Comparison) -> None:
    if any("recorded" in origins for origins in comparison.origins):
        raise InputError(
            "a gate needs measurements, and these results are recordings",
            "Collect both sides on a GPU, or compare without --fail-if.",
        )
    if comparison.only_shared_runs:
        raise InputError(
            "a gate cannot hold runs against themselves: the second side has no run of its own",
            "Collect afresh with `warpmeter run --again` or `warpmeter profile`.",
        )


def _gravity(outcome: Outcome) -> int:
    return BY_GRAVITY.index(outcome)
