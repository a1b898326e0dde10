import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.gate import shares
from warpmeter.analyses.comparison.statistics import Differences, launch_jitter


def difference(before, after, **options):
    return Differences(np.array([before], float), np.array([after], float), **options).each()[0]


def test_the_margin_of_repeats_is_welchs():
    before, after = [98, 100, 102], [90, 95, 100, 105, 110]
    low, high = stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    found = difference(before, after, exact=True)
    assert math.log(found.high / 100) == pytest.approx((high - low) / 2 / 100)


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("kernels", [1, 3, 10, 30])
def test_an_unchanged_program_fails_at_most_one_gate_in_twenty(kernels, repeats):
    assert shares(kernels, 0.05, repeats, trials=150)["failed"] <= 0.05


def test_two_hundred_noisy_kernels_pass_nine_times_in_ten():
    assert shares(200, 0.03, 1, trials=100)["passed"] >= 0.9


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_lone_value_at_twice_the_limit_passes_at_most_one_time_in_twenty(repeats):
    assert shares(1, 0.01, repeats, slowdown=0.1, trials=100)["passed"] <= 0.05


def test_one_kernel_a_third_slower_among_two_hundred_is_caught():
    assert shares(200, 0.03, 1, slowdown=0.35, trials=40)["failed"] >= 0.95


def test_a_change_that_all_kernels_share_is_not_taken_for_noise():
    before = np.full((50, 1), 100.0)
    after = np.random.default_rng(0).normal(120, 1, (50, 1))
    assert min(found.percent(-1) for found in Differences(before, after).each()) > 10


def test_many_changed_kernels_do_not_hide_each_other():
    after = np.random.default_rng(0).normal(100, 1, (100, 1))
    after[:20] *= 1.3
    found = Differences(np.full((100, 1), 100.0), after).each()
    assert [one.percent(-1) > 5 for one in found] == [True] * 20 + [False] * 80
    assert found[0].noise == "learned"


def test_kernels_that_all_changed_are_not_taken_for_noise():
    after = np.geomspace(25, 400, 30)[:, None]
    assert Differences(np.full((30, 1), 100.0), after).each()[-1].percent(-1) > 100


def test_one_run_a_side_has_an_assumed_margin_unless_it_is_exact():
    timed, counted = difference([100], [101]), difference([32], [40], exact=True)
    assert (timed.noise, timed.percent(-1) < 0 < timed.percent(1)) == ("assumed", True)
    assert (counted.noise, counted.percent(-1), counted.percent(1)) == ("exact", 25, 25)


def test_any_growth_from_nothing_is_infinite():
    assert difference([0], [16], exact=True).percent() == math.inf
    assert difference([0], [0]).percent() == 0


def test_inputs_of_different_sizes_are_not_jitter_but_an_outlier_is():
    mixed = np.array([10.0, 1000.0] * 10)
    assert launch_jitter(mixed, 1.1 * mixed) == pytest.approx(0, abs=1e-9)
    # One launch in 20 that is 200 longer moves the mean by 10, with a standard error of 10.
    assert launch_jitter(np.full(20, 50.0), np.array([250.0] + [50.0] * 19)) == pytest.approx(
        10 * 2.093, rel=1e-3
    )
