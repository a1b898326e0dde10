"""`warpmeter try`: picks the fixes of each round from the rounds before."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

from warpmeter.analyses.trials.verdicts import LEAST_SAVING, Row, judge, leader, offers_of
from warpmeter.collect.trial.fixes import BASELINE, joined, split
from warpmeter.store.stored import StoredRun
from warpmeter.support.errors import WarpmeterError
from warpmeter.workflows.variants import Variants

HARMLESS = ("faster", "unsettled", "no-gain")
# Of two fixes that exclude each other, one that leads by less may still lose among the others.
CLEAR_LEAD = 0.05
# Two pairs of fixes exclude each other, among the winners and among all that do no harm.
MOST_COMBINATIONS = 8
# Each repeats the leader, and all but the last try it without the fixes that it may not need.
CLOSING_ROUNDS, REPEATING_RUNS = 3, 3


def runs_to_come(fixes: int) -> tuple[int, int]:
    """After the first baseline: the fewest and the most."""
    combined = min(2**fixes - fixes - 1, MOST_COMBINATIONS + (CLOSING_ROUNDS - 1) * fixes)
    return fixes + 2, fixes + 3 + combined + CLOSING_ROUNDS * REPEATING_RUNS


def try_fixes(
    variants: Variants,
    chosen: Sequence[str],
    without: Sequence[str],
    announce: Callable[[Sequence[str], Mapping[str, str], float], None],
) -> None:
    """`announce` gets the fixes to try, why others are not, and the baseline's seconds."""
    variants.run([BASELINE])
    (baseline,) = variants.stored(BASELINE)
    if (row := judge([baseline])[0])["status"] != "baseline":
        fix = "It needs a PyTorch loop of about 20 steps or more. See: warpmeter docs try"
        raise WarpmeterError(f"the program gave no step time as it is: {row['reason']}", fix)
    offers = offers_of([baseline])
    unfit = {fix: offer["unfit"] for fix, offer in offers.items() if offer["unfit"] and not chosen}
    fixes = [fix for fix in dict.fromkeys(chosen or offers) if fix not in (*unfit, *without)]
    announce(fixes, unfit, baseline.read("trial_runs")["wall_ns"][0].as_py() / 1e9)
    if not fixes:
        return
    variants.run([BASELINE, *fixes, BASELINE])
    together = combinations(judge(_runs(variants)), offers_of(_runs(variants)))
    if together:
        variants.run([*together, BASELINE])
    for rounds_left in reversed(range(CLOSING_ROUNDS)):
        rows = {row["fixes"]: row for row in judge(_runs(variants))}
        first = leader([row for row in rows.values() if row["status"] in ("faster", "unsettled")])
        if not first:
            return
        if together and not any(rows[value]["status"] in HARMLESS for value in together):
            # Two of them do not bear each other.
            whole, doubtful, together = together[0], split(together[0]), []
        else:
            whole = first["fixes"]
            doubtful = [
                fix for fix in split(whole) if (rows[fix].get("saving") or 0) < LEAST_SAVING
            ]
        fewer = (joined([other for other in split(whole) if other != fix]) for fix in doubtful)
        untried = [value for value in fewer if value not in rows and rounds_left]
        # The best of many single runs flatters, so it is run again.
        is_settled = first["status"] == "faster" and first["runs"] > 1
        if is_settled and not untried:
            return
        variants.run([first["fixes"], *untried, BASELINE, first["fixes"]])


def combinations(rows: Sequence[Row], offers: Mapping[str, Row]) -> list[str]:
    """The winners. And with them all that do no harm, since one limit can hide the next."""
    savings = {row["fixes"]: row["saving"] for row in rows if row["status"] in HARMLESS}
    winners = {fix for fix, saving in savings.items() if saving >= LEAST_SAVING}
    found = []
    for pool in (winners, set(savings)) if winners else ():
        pairs = [(a, b) for a in sorted(pool) for b in offers[a]["replaces"] if b in pool]
        losers = [
            [a for a, b in (pair, pair[::-1]) if savings[a] - savings[b] < CLEAR_LEAD]
            for pair in pairs
        ]
        found += [joined(list(pool - set(dropped))) for dropped in product(*losers)]
    return [value for value in dict.fromkeys(found) if "+" in value][:MOST_COMBINATIONS]


def _runs(variants: Variants) -> list[StoredRun]:
    return [run for value in dict.fromkeys(variants.turns) for run in variants.stored(value)]
