"""The working tree against a commit: rounds of both, until the gate is decided."""

from collections.abc import Callable, Sequence

from warpmeter.analyses.comparison import Gate
from warpmeter.analyses.comparison.gate import judge
from warpmeter.analyses.comparison.rules import Rule
from warpmeter.experiment.revisions import WORKING_TREE
from warpmeter.workflows.variants import Budget, Variants

# Three runs have a median that one stray run cannot move. Four take turns evenly.
FIRST_RUNS = 4
# Runs a side, for a doubt that the gate does not expect runs to settle. Some kernels are never
# steady enough, and would use up any budget.
PATIENCE = 16


def decide(
    variants: Variants,
    baseline: str,
    rules: Sequence[Rule],
    budget: Budget,
    *,
    strict: bool = False,
    tell: Callable[[int, Gate], None] = lambda runs, gate: None,
) -> Gate:
    """The runs double in each round, since every further look is a chance to be fooled."""
    file, runs = variants.loaded.file, 0
    more = max(FIRST_RUNS, *(file.settings_of(program).repeats for program in file.programs))
    while True:
        more = min(more, budget.runs // 2 - runs)
        variants.run([baseline, WORKING_TREE], more)
        runs += more
        variants.require(baseline)
        sides = variants.cells(baseline), variants.cells(WORKING_TREE)
        tell(runs, gate := judge(*sides, rules))
        is_idle = runs >= PATIENCE and not gate.more_runs
        is_spent = variants.spent(budget) or runs >= budget.runs // 2
        if gate.status == "failed" or gate.surely_passed or is_idle or is_spent:
            return judge(*sides, rules, strict=True) if strict else gate
        more = runs
