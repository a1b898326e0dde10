import re
import shlex
from os.path import expandvars
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from scipy.special import ndtri

from benchmarks.gate import RULE, simulated_gate
from warpmeter.experiment.file import given
from warpmeter.outputs.sql.query import run_sql
from warpmeter.store.results import Results
from warpmeter.support import shipped
from warpmeter.workflows import against, variants
from warpmeter.workflows.pipeline.launch import run_snakemake

# For the jobs that Snakemake starts.
SITE = """
import sys
if {"fetch", "collect"} & {*sys.orig_argv} and "-m" in sys.orig_argv:
    from pathlib import Path
    from warpmeter.collect import run
    from warpmeter.collect.machine import card_lock
    from warpmeter.hardware.gpus import Card, gpu_type
    run.cards = lambda: (Card(0, "GPU-0", "H100", "580.1", gpu_type("h100")),)
    run.collector = lambda cupti: Path(__file__)
    card_lock.LOCK_FOLDER = Path(__file__).parent
"""


def test_the_manuals_ci_job_fails_a_slower_branch(
    repository, collected, warpmeter, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(SITE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    in_process = variants.run_snakemake

    def rounds_by_snakemake(plan, profile, until, *rest):
        (run_snakemake if until == "collect" else in_process)(plan, profile, until, *rest)

    monkeypatch.setattr(variants, "run_snakemake", rounds_by_snakemake)
    base = repository.commit()
    repository.git("update-ref", "refs/remotes/origin/main", base)
    repository.set(b=(750, 32, 1000))
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    page = (shipped.DOCS / "revisions.md").read_text()
    experiment, workflow = map(yaml.safe_load, re.findall("```yaml\n(.*?)```", page, re.DOTALL))
    assert given(experiment, tmp_path).file.select.kill
    job = workflow["jobs"]["speed"]
    program, *words = map(expandvars, shlex.split(job["steps"][-1]["run"]))

    assert (program, warpmeter(*words)[0]) == ("warpmeter", 1)
    # The last launch ends 2,500 ns after the first begins, and then 2,750.
    assert "| 2.5 us | 2.75 us | +10.0% |" in summary.read_text()
    assert "The gate failed: 'step \\> 3%': 1 fail" in summary.read_text()
    query = "select revision from runs join experiments using (run_id) order by runs.created"
    order = run_sql(Results("results"), query)["revision"].to_pylist()
    assert order == [base, "working-tree", "working-tree", base] * 2


def test_a_baseline_that_cannot_run_is_refused(repository, collected, warpmeter):
    repository.git("commit", "--quiet", "--allow-empty", "--message=Empty")
    words = "--against=HEAD", "--fail-if=step>3%", "--max-runs=4"
    status, text = warpmeter("run", "speed.yaml", *words)
    assert (status, "nothing to compare" in text, "app.sh" in text) == (2, True, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--against=main", "no rule"),
        ("--fail-if=step>3%", "--against main"),
        ("--against=. --fail-if=step>3%", "its own baseline"),
        ("--against=main --fail-if=step>3% --until=build", "each round depends"),
        ("--against=main --fail-if=step>3% --recorded=.", "leave out --recorded"),
        ("--against=main --fail-if=step>3% --markdown=no/such.md", "cannot be written"),
    ],
)
def test_wrong_options_are_refused_before_anything_runs(repository, warpmeter, words, message):
    repository.commit()
    status, text = warpmeter("run", "speed.yaml", *words.split())
    assert (status, message in text) == (2, True)
    assert not (repository.root / "results").exists()


@pytest.mark.parametrize(
    ("noise", "slowdown", "budget", "status", "rounds"),
    [
        (0.001, 0, 64, "passed", [4]),
        (0.001, 0.1, 64, "failed", [4]),
        (0.03, 0.09, 64, "failed", [4, 4, 8]),
        (0.03, 0.09, 10, "unsettled", [4, 1]),
        (0.0001, 0.051, 64, "unsettled", [4, 4, 8]),
    ],
)
def test_it_repeats_until_the_gate_is_decided(monkeypatch, noise, slowdown, budget, status, rounds):
    made = []
    file = SimpleNamespace(programs=[None], settings_of=lambda _: SimpleNamespace(repeats=1))
    simulated = SimpleNamespace(loaded=SimpleNamespace(file=file), spent=lambda _: False)
    simulated.run = lambda _, runs: made.append(runs)
    simulated.require = simulated.cells = lambda _: None
    # Runs are a normal's quantiles. At 3%, the margins of 8 and 16 runs are about 6 and 3%.
    even = SimpleNamespace(normal=lambda m, s, n: m + s * ndtri((np.indices(n)[-1] + 0.5) / n[-1]))
    monkeypatch.setattr(
        against, "judge", lambda *_: simulated_gate(even, 1, noise, sum(made), slowdown)
    )
    gate = against.decide(simulated, "main", [RULE], variants.Budget(budget))
    assert (gate.status, made) == (status, rounds)
