"""Projections of real kernels, against their real times on the other card."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

BOTH_WAYS = pytest.mark.parametrize("pair", [("h100", "h200"), ("h200", "h100")], ids="-to-".join)

benchmark = SimpleNamespace(
    **runpy.run_path(Path(__file__).parents[3] / "benchmarks/projection.py")
)


def assert_on_target(score):
    assert score.errors.mean() <= 3
    assert score.errors.max() <= 10
    assert score.inside >= 80
    assert score.width < 8


@BOTH_WAYS
def test_pytorch_kernels_are_within_the_target_and_beat_every_simple_ratio(pair):
    trial = benchmark.pytorch_trial(*pair)
    score = trial.model()
    assert len(score.true) == 16
    assert_on_target(score)
    assert all(score.errors.mean() < other.errors.mean() for other in trial.baselines().values())


def test_the_trimmed_exports_project_as_the_whole_ones_do(shared):
    whole = benchmark.pytorch_trial("h100", "h200", shared / "projection").model()
    assert benchmark.pytorch_trial("h100", "h200").model().projected == pytest.approx(
        whole.projected
    )


def test_time_dram_bytes_and_flops_alone_give_wider_intervals_that_still_hold():
    trial = benchmark.pytorch_trial("h100", "h200")
    bare = trial.bare().model()
    assert bare.width > trial.model().width
    assert bare.inside >= 80


def test_other_architectures_are_within_ten_percent_of_the_published_times(shared):
    trials = benchmark.neusight_trials(shared / "projection" / "neusight")
    errors = {trial.target: trial.model().errors.mean() for trial in trials}
    assert set(errors) == {"v100-pcie", "t4", "a100-pcie-40gb", "a100-pcie-80gb", "l4"}
    assert max(errors.values()) <= 10


def test_shapes_without_counters_carry_published_times_to_an_h100(shared):
    trials = benchmark.shapes_trials(shared / "projection" / "neusight")
    scores = {trial.source().name: trial.model() for trial in trials}
    assert scores["a100-pcie-40gb"].errors.mean() < 10
    assert all(score.errors.mean() < 15 and score.inside > 90 for score in scores.values())


@BOTH_WAYS
@pytest.mark.parametrize("accuracy", ["low", "medium", "high"])
def test_kernels_for_every_bound_keep_the_documented_error(pair, accuracy):
    trial = benchmark.bounds_trial(*pair).at(accuracy)
    score = trial.model()
    missed = {name for name, error in zip(score.names, score.errors, strict=True) if error > 10}
    assert len(score.names) == 32
    assert missed <= {"normalize_rows", "gather<64>"}
    assert score.errors.mean() < 3.2
    assert (score.inside >= 80, score.width < 8) == (True, True)


def test_matrix_products_between_hopper_and_blackwell_lie_inside_their_intervals(shared):
    trials = benchmark.blackwell_trials(shared / "projection" / "blackwell")
    scores = {name: trial.model() for name, trial in trials.items()}
    assert [score.inside for score in scores.values()] == [100] * 4
    assert all(s.errors.max() < (10 if "wmma" in name else 20) for name, s in scores.items())
