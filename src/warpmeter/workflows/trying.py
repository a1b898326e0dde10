"""`warpmeter try`: picks the fixes of each round from the rounds before."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

from warpmeter.analyses.trials.verdicts import LEAST_SAVING, Row, judge, offers_of
from warpmeter.collect.trial.fixes import BASELINE, joined, split
from warpmeter.store.stored import StoredRun
from warpmeter.support.errors import WarpmeterError
from warpmeter.workflows.variants import Budget, Variants

# These take minutes, and again with each other fix. So they wait for the others' verdicts, and all
# that is compiled is compiled in one round, side by side.
COMPILING = ("cuda_graphs", "compile")
HOPEFUL = ("faster", "unsettled")
HARMLESS = (*HOPEFUL, "no-gain")
# Of two fixes that exclude each other, one that leads by less may still lose among the others.
CLEAR_LEAD = 0.05
# Noise does not save so much, so it is not worth compiling the others again without such a fix.
CLEAR_SAVING = 0.25
MOST_COMBINATIONS = 8
# Each repeats the leader, and all but the last try it without the fixes that it may not need.
CLOSING_ROUNDS, REPEATING_RUNS = 3, 5
# Fewer lines are worth no round that starts later, since each can need another to confirm it.
TRIMMING_S = 180


def runs_to_come(fixes: int) -> tuple[int, int]:
    """After the first baseline: the fewest and the most."""
    combined = min(2**fixes - fixes - 1, MOST_COMBINATIONS + (CLOSING_ROUNDS - 1) * fixes)
    return fixes + 2, fixes + 4 + combined + CLOSING_ROUNDS * REPEATING_RUNS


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
    budget = Budget(runs_to_come(len(fixes))[1], TRIMMING_S)
    announce(fixes, unfit, baseline.read("trial_runs")["wall_ns"][0].as_py() / 1e9)
    if not fixes:
        return
    quick = [fix for fix in fixes if fix not in COMPILING] or fixes
    later = [fix for fix in COMPILING if fix in fixes and fix not in quick]
    variants.run([BASELINE, *quick, BASELINE])
    together = combinations(judge(_runs(variants)), offers_of(_runs(variants)), later)
    if later or together:
        variants.run([BASELINE, *later, *together, BASELINE])
    for rounds_left in reversed(range(CLOSING_ROUNDS)):
        rows = {row["fixes"]: row for row in judge(_runs(variants), HOPEFUL)}
        if not (first := next((row for row in rows.values() if row["best"]), None)):
            return
        if together and not any(rows[value]["status"] in HARMLESS for value in together):
            # Two of them do not bear each other.
            whole, doubtful, together = together[0], split(together[0]), []
        else:
            whole = first["fixes"]
            doubtful = [fix for fix in split(whole) if not _is_needed(rows[fix])]
            if variants.spent(budget):
                doubtful = []
        fewer = (joined([other for other in split(whole) if other != fix]) for fix in doubtful)
        untried = [value for value in fewer if value not in rows and rounds_left]
        # The best of many single runs flatters, so it is run again.
        is_settled = first["status"] == "faster" and first["runs"] > 1
        if is_settled and not untried:
            return
        # If it needs none of them, that spares the rounds which would drop them one by one.
        needed = [fix for fix in split(whole) if fix not in doubtful]
        if untried and needed and len(doubtful) > 1:
            untried.append(joined(needed))
        variants.run([BASELINE, first["fixes"], *untried, first["fixes"], BASELINE])


def combinations(rows: Sequence[Row], offers: Mapping[str, Row], later: Sequence[str]) -> list[str]:
    """The winners. And with them all that do no harm, since one limit can hide the next.

    Each comes with each of the `later` fixes, and with none.
    """
    savings = {row["fixes"]: row["saving"] for row in rows if row["status"] in HARMLESS}
    winners = {fix for fix, saving in savings.items() if saving >= LEAST_SAVING}
    found = []
    for pool in (winners, set(savings)) if winners or later else ():
        pairs = [(a, b) for a in sorted(pool) for b in offers[a]["replaces"] if b in pool]
        losers = [
            [a for a, b in (pair, pair[::-1]) if savings[a] - savings[b] < CLEAR_LEAD]
            for pair in pairs
        ]
        for dropped, extra in product(product(*losers), [*([fix] for fix in later), []]):
            found.append(joined([*(pool - set(dropped)), *extra]))
    return [value for value in dict.fromkeys(found) if "+" in value][:MOST_COMBINATIONS]


def _is_needed(row: Row) -> bool:
    return bool(row["status"] == "faster" or (row.get("saving") or 0) >= CLEAR_SAVING)


def _runs(variants: Variants) -> list[StoredRun]:
    return [run for value in dict.fromkeys(variants.turns) for run in variants.stored(value)]
