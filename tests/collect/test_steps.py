"""--steps and --duration steer the real collector. A step is 26 launches and 260 ms, on paper."""

import shlex

import pytest
from collect.mocked import CUPTI

import warpmeter
from warpmeter.collect.window import steering, untraced


def profile(job, *arguments, **options):
    return warpmeter.profile([*job, *arguments], cupti=CUPTI, **options)


def column(results, view, name):
    return results.table(view)[name].to_pylist()


def test_the_steps_are_those_of_the_loop_that_lasts_and_are_timed_with_tracing_off(job):
    results = profile(job, "tune", "1000000", steps=5, kill=True)
    assert set(column(results, "launches", "kernel")) == {"embed", "norm", "attend", "mix", "loss"}
    (step,) = results.table("step_verdicts").to_pylist()
    assert (step["steps"], step["launches"]) == (5, 26)
    assert step["untraced_ns"] == pytest.approx(260e6)
    assert column(results, "runs", "status") == ["ok"]
    assert column(results, "runs", "scope") == ["5 steady steps"]


def test_xlas_autotuner_is_not_believed_however_long_it_lasts(job, monkeypatch):
    monkeypatch.setattr(steering, "BELIEVED_NS", 0.3e9)
    results = profile(job, "xla", "1000000", steps=5, kill=True)
    assert set(column(results, "launches", "kernel")) == {"embed", "norm", "attend", "mix", "loss"}


def test_each_rank_has_its_steps(job):
    ranks = " & ".join(f"RANK={rank} {shlex.join(job)} 1000000" for rank in (0, 1))
    results = profile(["sh", "-c", f"{ranks}; wait"], steps=4, kill=True)
    steps = results.sql("select rank, steps, untraced_ns from step_verdicts order by rank")
    assert steps.fetchall() == [(rank, 4, pytest.approx(260e6)) for rank in (0, 1)]


def test_a_program_that_ends_too_soon_is_recorded_whole_and_says_so(job):
    results = profile(job, "10", steps=50)
    assert column(results, "runs", "launches") == [260]
    assert "steps-not-reached" in column(results, "findings", "code")
    assert column(results, "step_verdicts", "untraced_ns") == [None]


def test_the_steps_after_a_duration_are_timed_with_tracing_off(job):
    results = profile(job, "1000000", duration=0.3, kill=True)
    assert column(results, "step_verdicts", "untraced_ns") == [pytest.approx(260e6)]
    assert None not in column(results, "launches", "duration_ns")


def test_each_graph_of_a_server_is_timed_with_tracing_off(job, monkeypatch):
    monkeypatch.setattr(untraced, "GRAPHS_NS", 20e9)
    results = profile(job, "serve", duration=0.6, kill=True)
    kinds = results.sql("select launches, untraced_ns from step_kinds order by all").fetchall()
    assert kinds == [(22, pytest.approx(220e6)), (28, None), (32, pytest.approx(320e6))]
    assert column(results, "step_verdicts", "untraced_ns") == [None]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"duration": 1}, "--steps and --duration both say when"),
        ({"metrics": "instructions"}, "exact counters run the program again"),
    ],
)
def test_what_contradicts_steps_is_refused(job, options, cause):
    with pytest.raises(warpmeter.InputError, match=cause):
        profile(job, "1", steps=3, **options)
