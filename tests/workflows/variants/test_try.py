"""`warpmeter try`, from its command to its answer, on a job whose costs are known."""

import random
import sys
from math import exp, hypot, sqrt

import pytest
from places import TESTS

from warpmeter.analyses.trials import savings
from warpmeter.analyses.views import Views
from warpmeter.collect.manifest import Conditions
from warpmeter.collect.trial import room, run
from warpmeter.collect.trial.fixes import split
from warpmeter.collect.trial.report import Offer, Report
from warpmeter.collect.trial.turns import Outcome
from warpmeter.outputs.html.content import gather
from warpmeter.outputs.kernel_pages import saving_text
from warpmeter.outputs.tried_advice import with_trials
from warpmeter.store.results import Results
from warpmeter.workflows.pipeline.planner import Options, make_plan

FITTING = ("autocast", "tf32", "loader", "fused_optimizer", "sdpa", "compile", "no_checkpointing")
OFFERS = (
    *(Offer(fix=fix, lines=(f"add {fix}",)) for fix in FITTING[1:] if fix != "loader"),
    Offer(fix="loader", lines=("add loader",), advice=("host-work",)),
    Offer(fix="autocast", lines=("add autocast",), replaces=("tf32",), changes="precision"),
    Offer(fix="channels_last", unfit="there is no convolution"),
)


def report(fixes, repeat):
    """The loader's 100 ms hide the GPU's 80. Autocast halves those, and sdpa gives a wrong loss."""
    if "no_checkpointing" in fixes:
        return Report(error="OutOfMemoryError: CUDA out of memory")
    gpu_ms = 40 if "autocast" in fixes else 60 if "tf32" in fixes else 80
    step_ms = 10 if "sdpa" in fixes else max(gpu_ms, 20 if "loader" in fixes else 100)
    loss = 2.2 if "sdpa" in fixes else 2.001 if "autocast" in fixes or (repeat and not fixes) else 2
    return Report(
        step="one update by SGD",
        steps=32,
        durations_ns=[step_ms * 1e6 * (1, 1.002, 0.998)[repeat % 3]] * 23 + [5e9],
        compared="loss",
        inputs=[[1]] * 5,
        values=[[loss]] * 24,
        offers=() if fixes else OFFERS,
        missed=["compile: PyTorch compiled no graph"] * ("compile" in fixes),
        startup_ns=10**9 * (4 if "loader" in fixes else 1),
        startup_cached="compile" in fixes and len(fixes) > 1,
        peak_memory_bytes=10**9,
        wall_ns=12 * 10**9,
    )


@pytest.fixture
def groups(collected, tmp_path, monkeypatch):
    """Lists the trials that were started together."""
    found = []

    def take_turns(trials, cards):
        found.append([request.cell.fixes for request, _ in trials])
        return [Outcome(report(split(x.cell.fixes), x.repeat), {}) for x, _ in trials]

    monkeypatch.setattr(run, "take_turns", take_turns)
    monkeypatch.setattr(room, "cache_root", lambda: tmp_path)
    monkeypatch.setattr(room, "CORES_A_TRIAL", 0.01)
    monkeypatch.setattr(room, "COMPILER_BYTES", 1)
    monkeypatch.setattr("warpmeter.hardware.gpus.cards", run.ordinary.cards)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text(
        f"echo x > mine; {sys.executable} -S {TESTS}/stand_in.py a b"
    )
    return found


def test_it_finds_the_fix_that_another_hid_and_rejects_the_wrong_one(groups, warpmeter, tmp_path):
    status, printed = warpmeter("try", "--", "sh", "train.py")
    results = Results(tmp_path / "results")
    views = Views(results, results.experiment())
    trials = {row["fixes"]: row for row in views.rows("trials")}

    assert status == 0
    assert {fix: trials[fix]["status"] for fix in FITTING} == {
        **dict.fromkeys(("autocast", "tf32", "fused_optimizer"), "no-gain"),
        "loader": "faster",
        "sdpa": "wrong",
        "compile": "no-effect",
        "no_checkpointing": "out-of-memory",
    }
    assert trials["sdpa"]["saving"] is None
    (best,) = (row for row in trials.values() if row["best"])
    assert best["patch"] == "add autocast\nadd loader"
    assert best["low"] < 0.6 < best["high"] < 0.62
    assert best["added_startup_ns"] == 3e9
    for words in (
        "not tried: channels_last, since there is no convolution",
        "for about 12 s each",
        "sdpa: it moves the loss by 10%",
        "fused_optimizer, tf32: it does nothing that shows",
        "2.50 times as fast",
        "1 GB +3 s, cached",
        "less precision",
    ):
        assert words in printed
    # The first shows how much room one needs, and one that lacked memory gets the card to itself.
    assert [len(group) for group in groups[:3]] == [1, 8, 1]
    assert groups[2] == ["no_checkpointing"]

    # The baseline is profiled once, behind the shield.
    assert [(x["fixes"], x["kernels"]) for x in views.rows("cells") if x["kernels"]] == [
        ("none", 2)
    ]
    assert not (tmp_path / "mine").exists()
    assert "2.50 times as fast" in warpmeter("summary")[1]
    assert warpmeter("advise", "--format", "json")[0] == 0

    estimate = {"run_id": views.rows("runs")[0]["run_id"], "code": "host-work", "kernel": None}
    (advice,) = with_trials(views, [estimate | {"saving": 0.9, "fix": "Set num_workers."}])
    assert saving_text(advice).startswith("20% (")
    page = gather(results, results.experiment()).sections
    assert len(page["trials"].rows) == len(trials)
    assert page["cards"][0].figure == "2.50x"


def test_past_its_time_it_confirms_the_best_and_drops_no_more_lines(groups, warpmeter, monkeypatch):
    monkeypatch.setattr("warpmeter.workflows.trying.TRIMMING_S", 0)
    fixes = "autocast,loader,fused_optimizer"
    printed = warpmeter("try", "--fix", fixes, "--", "sh", "train.py")[1]
    best = "autocast+fused_optimizer+loader"
    assert groups[3:] == [["none", best, best, "none"]]
    assert "2.50 times as fast" in printed


def test_a_neighbour_on_the_card_is_named_and_hides_no_saving(groups, warpmeter, monkeypatch):
    monkeypatch.setattr(run.Watch, "conditions", lambda *_: Conditions(other_processes=1))
    printed = warpmeter("try", "--fix", "loader", "--", "sh", "train.py")[1]
    assert "1.25 times as fast" in printed
    assert printed.count("figures are for a shared card") == 1


def test_a_host_that_drifts_between_rounds_moves_no_saving(groups, warpmeter, monkeypatch):
    steady = run.take_turns

    def drifting(trials, cards):
        outcomes = steady(trials, cards)
        slower = 1.5 if len(groups) <= 2 else 1
        times = ([ns * slower for ns in one.report.durations_ns] for one in outcomes)
        return [
            Outcome(one.report.model_copy(update={"durations_ns": tuple(own)}), {})
            for one, own in zip(outcomes, times, strict=True)
        ]

    monkeypatch.setattr(run, "take_turns", drifting)
    printed = warpmeter("try", "--fix", "loader,autocast", "--", "sh", "train.py")[1]
    assert "loader faster 120 ms 20% " in printed
    assert "autocast no-gain 150 ms 0% " in printed
    assert "which is 2.50 times" in printed
    assert " ms to 150 ms in different rounds" in printed


def test_it_claims_nothing_where_nothing_helps(groups, warpmeter):
    status, printed = warpmeter("try", "--fix", "tf32", "--fix", "A=1,2", "--", "sh", "train.py")
    assert status == 0
    assert "No fix was shown to make it faster. A step takes 100 ms." in printed
    assert {fix for group in groups for fix in group} == {"none", "tf32", "A=1,2"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--fix", "tf23", "--", "sh"), "Did you mean 'tf32'?"),
        (("--without", "mine.py", "--", "sh"), "no such file"),
        (("--fix", "HF_TOKEN=abcd1234efgh5678", "--", "sh"), "looks like a secret"),
        (("--", "docker", "run", "image"), "nor protect your files"),
    ],
)
def test_what_it_cannot_try_is_refused_before_anything_runs(groups, warpmeter, words, cause):
    status, printed = warpmeter("try", *words)
    assert (status, groups) == (2, [])
    assert cause in printed


def test_a_changed_fix_is_another_run_of_an_experiment(groups, warpmeter, tmp_path):
    (tmp_path / "e.yaml").write_text(
        "programs: [{command: sh train.py}]\nmatrix: {fixes: [none, tf32+mine.py]}"
    )
    keys = []
    for text in ("a = 1", "a = 2"):
        (tmp_path / "mine.py").write_text(text)
        keys.append(make_plan(Options(tmp_path / "e.yaml")).keys)
    assert [a == b for a, b in zip(*keys, strict=True)] == [True, False]


def test_noise_alone_seldom_puts_any_of_ten_intervals_above_zero():
    draw = random.Random(1)

    def job():
        drifts = {name: draw.gauss(0, 0.2) for name in "abc"}

        def runs(**counts):
            return {
                name: [draw.lognormvariate(drifts[name], 0.04) for _ in range(count)]
                for name, count in counts.items()
            }

        singles = [runs(**{name: 1}) for name in "aaaaabbbb"]
        return savings.intervals(runs(a=3, b=2, c=2), [*singles, runs(b=1, c=2)])

    assert sum(any(low > 0 for low, _ in job()) for _ in range(400)) <= 400 * 0.05


def test_an_interval_on_paper():
    """The baselines' logarithms are 0.1 apart in each round: a variance of 0.005, of 2 degrees.

    One run against two has 1.5 times that, and Student's t is 4.303.
    """
    baseline = {"a": [100 * exp(-0.05), 100 * exp(0.05)], "b": [10 * exp(-0.05), 10 * exp(0.05)]}
    margin = hypot(4.303 * sqrt(0.0075), 0.01)
    assert savings.intervals(baseline, [{"a": [50]}]) == [
        pytest.approx((1 - 0.5 * exp(margin), 1 - 0.5 * exp(-margin)), abs=1e-4)
    ]
