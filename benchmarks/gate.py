"""How often a limit of 5% ends in each exit status, on simulated runs."""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from warpmeter.analyses.comparison import Change, Comparison, Gate, Status
from warpmeter.analyses.comparison.gate import apply_rules
from warpmeter.analyses.comparison.rules import parse_rule
from warpmeter.analyses.comparison.statistics import Differences

RULE = parse_rule("duration > 5%")
KERNELS = (1, 2, 3, 5, 10, 12, 30, 200, 1000)
NOISES = (0.01, 0.03, 0.05)
REPEATS = (1, 2, 3, 5, 10)
# Kernels, runs a side, and the slowdown of one kernel. A step is judged as a lone kernel is.
SHOWN = (
    *product((1,), (1, 3), (0, 0.1, 0.2)),
    *product((10,), (1, 3), (0, 0.1)),
    *product((200,), (1, 3), (0, 0.1, 0.3)),
)
STATUSES: tuple[Status, ...] = ("passed", "unsettled", "failed")


def simulated_gate(
    random: np.random.Generator, kernels: int, noise: float, repeats: int, slowdown: float
) -> Gate:
    """Each kernel's time has normal noise in each run, and the first kernel is slowed."""
    before, after = random.normal(1, noise, (2, kernels, repeats))
    after[0] *= 1 + slowdown
    changes = tuple(
        Change("", "", RULE.metric, "unclear", one.before, one.after, repeats, repeats, one)
        for one in filter(None, Differences(before, after).each())
    )
    return apply_rules(Comparison(changes, (), (), (frozenset(), frozenset()), False), [RULE])


def shares(
    kernels: int, noise: float, repeats: int, slowdown: float = 0, *, trials: int
) -> dict[Status, float]:
    random = np.random.default_rng([kernels, repeats])
    gates = (simulated_gate(random, kernels, noise, repeats, slowdown) for _ in range(trials))
    counts = Counter(gate.status for gate in gates)
    return {status: counts[status] / trials for status in STATUSES}


def settled_as_told(kernels: int, noise: float, slowdown: float, *, trials: int) -> float:
    """Of the gates on one run a side that ask for more, the share that those runs settle."""
    random = np.random.default_rng(kernels)
    asked = (simulated_gate(random, kernels, noise, 1, slowdown).more_runs for _ in range(trials))
    again = [simulated_gate(random, kernels, noise, 1 + more, slowdown) for more in asked if more]
    return float(np.mean([gate.status != "unsettled" for gate in again]))


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark gate", description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args(arguments).trials
    found = {case: shares(*case, trials=trials) for case in product(KERNELS, NOISES, REPEATS)}
    for case in sorted(found, key=lambda case: found[case]["failed"])[-3:]:
        failed = found[case]["failed"]
        print("unchanged: {} kernels, noise {:.0%}, {} runs: {:.1%} fail".format(*case, failed))
    print("kernels, runs, slowdown | % that exit 0 / 3 / 1 at a noise of", *NOISES)
    for kernels, repeats, slowdown in SHOWN:
        cases = (shares(kernels, noise, repeats, slowdown, trials=trials) for noise in NOISES)
        cells = (" / ".join(f"{100 * share:.0f}" for share in one.values()) for one in cases)
        print("", kernels, repeats, f"{slowdown:.0%}", *cells, "", sep=" | ")
    for noise in NOISES[:2]:
        share = settled_as_told(1, noise, 0.1, trials=trials)
        print(f"10% slower, noise {noise:.0%}: the runs that were asked for settle {share:.0%}")
