"""What `run --against` and `bisect` share: their options, and the way they end."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from warpmeter.analyses.comparison.rules import parse_rule
from warpmeter.cli.run_progress import progress
from warpmeter.cli.run_summary import say_outcome
from warpmeter.experiment.file import load_experiment
from warpmeter.outputs.terminal.output import say
from warpmeter.outputs.terminal.run_findings import print_run_findings
from warpmeter.store.results import Results
from warpmeter.support.columns import equals
from warpmeter.support.errors import InputError
from warpmeter.workflows.pipeline.plan import Stage
from warpmeter.workflows.pipeline.planner import Options
from warpmeter.workflows.variants import Budget, Variants


@dataclass
class Asking:
    options: Options
    profile: Path
    snakemake: Sequence[str]
    until: Stage
    fail_if: Sequence[str]
    runs: int
    minutes: float | None

    def __post_init__(self) -> None:
        self.rules = [parse_rule(text) for text in self.fail_if]
        if not self.rules:
            raise InputError("no rule says what to look for", "Add one: --fail-if 'step > 3%'")
        if self.until in ("build", "collect"):
            cause = "each round depends on the results of the last"
            raise InputError(cause, "Use --until tables, or no --until.")
        self.loaded = load_experiment(self.options.experiment)
        self.budget = Budget(self.runs, math.inf if self.minutes is None else 60 * self.minutes)

    def variants(self, axis: str, question: object, *, afresh: bool = False) -> Variants:
        options = replace(self.options, again=self.options.again or afresh)
        return Variants(
            self.loaded, axis, options, self.profile, question, self.snakemake, progress
        )

    @contextmanager
    def ending(self, variants: Variants) -> Iterator[None]:
        """Around the answer: what went wrong in the runs, and where they are."""
        runs = (run for value in dict.fromkeys(variants.turns) for run in variants.stored(value))
        findings = pa.concat_tables(run.read("findings") for run in runs)
        print_run_findings(findings.filter(~equals(findings, "severity", "notice")))
        say("")
        yield
        plan, experiment = variants.publish(self.until), variants.experiment()
        runs_table = Results(plan.results).read("runs", experiment.run_ids)
        say_outcome(runs_table, experiment, plan.results, self.until)
