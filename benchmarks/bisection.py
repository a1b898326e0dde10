"""How often `bisect` names the right one of 64 commits, and in how many runs. Simulated."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from warpmeter.analyses.comparison import Change, Comparison, Gate
from warpmeter.analyses.comparison.gate import apply_rules
from warpmeter.analyses.comparison.rules import parse_rule
from warpmeter.analyses.comparison.statistics import Differences
from warpmeter.cli.commands.bisect import RUNS
from warpmeter.workflows.bisecting.belief import Round
from warpmeter.workflows.bisecting.search import search
from warpmeter.workflows.variants import in_turns

COMMITS, SLOWDOWN = 64, 0.03
RULE = parse_rule("step > 1.5%")
# The drift wanders by this much of the noise from run to run, and forgets in about 100 runs.
DRIFT, MEMORY = 0.15, 0.99
STRAY_SLOWDOWN = 0.2


class Machine:
    """One commit slows the program. Another does not build, and is not the one before it."""

    def __init__(
        self, seed: int, noise: float, strays: float = 0, slowdown: float = SLOWDOWN
    ) -> None:
        self.slowdown = slowdown
        self.random, self.noise, self.strays = np.random.default_rng(seed), noise, strays
        self.culprit = int(self.random.integers(1, COMMITS + 1))
        others = set(range(1, COMMITS)) - {self.culprit, self.culprit - 1}
        self.broken = int(self.random.choice(sorted(others)))
        self.drift, self.level, self.runs, self.built = DRIFT * noise, 0.0, 0, set[int]()

    def time(self, commit: int) -> float:
        self.built.add(commit)
        if commit == self.broken:
            return np.nan
        self.runs += 1
        self.level = MEMORY * self.level + self.random.normal(0, self.drift)
        stray = STRAY_SLOWDOWN * (self.random.random() < self.strays)
        noise = self.level + self.random.normal(0, self.noise) + stray
        return self.true_time(commit) * (1 + noise)

    def true_time(self, commit: int) -> float:
        return 1 + self.slowdown * (commit >= self.culprit)


@dataclass
class SimulatedLine:
    """The search and the gate are the real ones. Only the times are made up."""

    machine: Machine

    def __post_init__(self) -> None:
        self.rounds: list[Round] = []

    def __len__(self) -> int:
        return COMMITS + 1

    def run(self, places: Sequence[int], passes: int, *, counted: bool = False) -> None:
        times = [(p, self.machine.time(p)) for p in in_turns(places, passes, len(self.rounds))]
        self.rounds.append([(place, time) for place, time in times if time > 0])

    def works(self, place: int) -> bool:
        return place != self.machine.broken or place not in self.machine.built

    def gate(self, good: int, bad: int) -> Gate | None:
        shared = [run for runs in self.rounds if {good, bad} <= dict(runs).keys() for run in runs]
        if not shared:
            return None
        sides = [np.array([[time for p, time in shared if p == end]]) for end in (good, bad)]
        (one,) = filter(None, Differences(*sides).each())
        change = Change("", "", RULE.metric, "unclear", one.before, one.after, 0, 0, one)
        return apply_rules(Comparison((change,), (), (), (frozenset(), frozenset()), False), [RULE])

    def follow(self, change: Change) -> None:
        """There is only one quantity."""

    def values(self, first: int) -> list[Round]:
        return self.rounds[first:]

    def followed(self, gate: Gate) -> Change:
        return gate.comparison.changes[0]

    def is_spent(self) -> bool:
        return self.machine.runs >= RUNS


def warpmeter_bisect(machine: Machine) -> int | None:
    result = search(SimulatedLine(machine), [RULE], lambda good, bad: None)
    return result.bad if result.ending == "found" and result.bad == result.good + 1 else None


def git_bisect(machine: Machine, repeats: int, paired: bool) -> int | None:
    """A commit is bad if its mean is beyond the rule, which lies halfway: the best threshold.

    The good end is timed once at the start, or else in turns with each commit.
    """
    good, bad = 0, COMMITS
    reference = [] if paired else [machine.time(0) for _ in range(repeats)]
    while left := [commit for commit in range(good + 1, bad) if commit != machine.broken]:
        commit = left[(len(left) - 1) // 2]
        order = in_turns([0, commit] if paired else [commit], repeats)
        times = np.array([machine.time(one) for one in order])
        own = np.array(order) == commit
        ratio = times[own].mean() / np.mean(times[~own] if paired else reference)
        good, bad = (good, commit) if ratio > 1 + RULE.percent / 100 else (commit, bad)
    return bad


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark bisection", description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--noise", type=float, default=0.02)
    parser.add_argument("--strays", type=float, default=0, help="the share of runs 20%% too slow")
    parser.add_argument("--slowdown", type=float, default=SLOWDOWN)
    asked = parser.parse_args(arguments)
    methods = {"warpmeter bisect": warpmeter_bisect}
    for paired, counts in ((False, (1, 5, 20, 50)), (True, (10, 20, 30))):
        for repeats in counts:
            name = f"git bisect, {repeats} a commit{', in turns with GOOD' * paired}"
            methods[name] = partial(git_bisect, repeats=repeats, paired=paired)
    print("| Method | Right | Wrong | None named | Runs | Builds |\n| --- |" + " ---: |" * 5)
    for name, method in methods.items():
        seeds = range(asked.seed, asked.seed + asked.trials)
        machines = [Machine(seed, asked.noise, asked.strays, asked.slowdown) for seed in seeds]
        named = [method(machine) for machine in machines]
        right = np.mean([one == m.culprit for one, m in zip(named, machines, strict=True)])
        none = np.mean([one is None for one in named])
        runs, builds = np.mean([(m.runs, len(m.built)) for m in machines], axis=0)
        shares = f"{right:.1%} | {abs(1 - right - none):.1%} | {none:.1%}"
        print(f"| {name} | {shares} | {runs:.0f} | {builds:.0f} |")
