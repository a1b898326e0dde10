"""Traces of real models. `scripts/benchmark savings` scores all of them."""

import pytest

from benchmarks.savings import KEPT_JOBS, advice_on, read_jobs

JOBS = {job.name: job for job in read_jobs(KEPT_JOBS)}


@pytest.mark.parametrize(
    "name", ["electra-serve", "resnext", "mistral-foreach", "mixer-fp32", "qwen-checkpoints"]
)
def test_the_first_advice_is_the_known_fix_with_its_measured_saving(name, tmp_path):
    first, *_ = advice_on(KEPT_JOBS / f"{name}.xz", tmp_path)
    assert first["code"] == JOBS[name].cause
    assert first["low"] <= JOBS[name].saving <= first["high"] < first["low"] + 0.25
