"""What holds for any counters, even impossible ones, and any pair of devices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_kernels import kernel, run_of

from benchmarks.in_memory import project_run
from warpmeter.hardware.catalog.metric_sets import metric_set
from warpmeter.hardware.devices.device import FIGURES
from warpmeter.hardware.devices.lookup import shipped_devices
from warpmeter.support.columns import reals

LOWER_IS_BETTER = {"dram_latency", "l2_latency", "launch_floor"}
COUNTERS = [
    spellings[0]
    for name in ("roofline", "survey", "characterize", "operations")
    for spellings in metric_set(name).metrics + metric_set(name).optional
]
NAMES = ["nvjet_sm90_tst", "flash_fwd_kernel", "ampere_sgemm_128x64_nn", *"abcdef"]
LAUNCHES = 60

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
devices = st.sampled_from(shipped_devices())


@st.composite
def runs(draw):
    """Amounts are spread over orders of magnitude, so that every resource gets to be the bound."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))

    def launch():
        duration = int(10 ** random.uniform(2, 8))
        known = random.choice([0, 0.3, 0.9, 1])
        counters = {
            name: duration * 10 ** random.uniform(-3, 3.5) * (random.random() > 0.2)
            for name in COUNTERS
            if random.random() < known
        }
        return kernel(
            counters,
            kernel=str(random.choice(NAMES)),
            duration_ns=duration,
            grid=[int(random.choice([1, 80, 132, 264, 1000, 100_000])), 1, 1],
            block=[int(random.choice([1, 32, 256, 1024])), 1, 1],
            registers=int(random.integers(16, 65)),
            static_shared_bytes=int(random.choice([0, 4096, 48_000])),
        )

    return run_of(*(launch() for _ in range(LAUNCHES)))


def times(run, source, target):
    return reals(project_run(run, source, target)["projections"], "projected_ns")


@seeded
@given(runs(), devices)
def test_the_source_itself_gives_the_measured_time(run, source):
    rows = project_run(run, source, source)["projections"]
    for column in ("projected_ns", "low_ns", "high_ns"):
        assert reals(rows, column) == pytest.approx(reals(run["launches"], "duration_ns"))


@seeded
@given(runs(), devices, devices)
def test_a_projection_is_positive_and_inside_its_interval(run, source, target):
    rows = project_run(run, source, target)["projections"]
    low, central, high = (reals(rows, f"{name}_ns") for name in ("low", "projected", "high"))
    assert ((low > 0) & (low <= central) & (central <= high) & np.isfinite(high)).all()


@pytest.mark.parametrize("figure", FIGURES)
@settings(seeded, max_examples=3)
@given(runs(), devices, devices, st.floats(1.01, 8))
def test_a_better_device_is_never_slower(figure, run, source, target, factor):
    was = target.figure(figure)
    value = was / factor if figure in LOWER_IS_BETTER else (was or 1) * factor
    better = target.model_copy(update={figure: min(value, FIGURES[figure].most)})
    assert (times(run, source, better) <= times(run, source, target) * (1 + 1e-9)).all()


@seeded
@given(runs(), devices, devices)
def test_names_other_than_a_library_s_change_no_number(run, source, target):
    launches = run["launches"]
    names = [
        name if len(name) > 1 else f"gemm_wmma_{name}" for name in launches["kernel"].to_pylist()
    ]
    column = launches.schema.get_field_index("kernel")
    renamed = {**run, "launches": launches.set_column(column, "kernel", [names])}
    ours, theirs = (project_run(one, source, target)["projections"] for one in (run, renamed))
    for column in ("projected_ns", "high_ns"):
        assert (reals(ours, column) == reals(theirs, column)).all()
