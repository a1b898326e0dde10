"""Steps that were timed with tracing off on an H200, against each bare program's own clock."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("job", "bare_ms", "launches", "within"),
    [("resnet", 32.35, 737, 0.03), ("loader", 190.7, 974, 0.1)],
)
def test_the_untraced_step_is_the_bare_programs(capture_tables, job, bare_ms, launches, within):
    steps = capture_tables(f"jobs/{job}")["untraced_steps"]
    assert set(steps["launch_calls"].to_pylist()) == {launches}
    assert np.mean(steps["duration_ns"]) / 1e6 == pytest.approx(bare_ms, rel=within)
