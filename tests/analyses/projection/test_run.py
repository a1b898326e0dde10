import pytest
from made_kernels import (
    BODY_NS,
    CARD,
    FLOOR_NS,
    IDLE,
    WATCHED,
    changed,
    kernel,
    projected,
    run_of,
    sampled,
)

from benchmarks.in_memory import project_run
from warpmeter.analyses.projection import subject
from warpmeter.hardware.devices.lookup import find_device

STREAM = IDLE | {"dram__bytes_read.sum": 1e9}
FASTER = changed("dram_bandwidth=2x")
H100, H200, A100 = map(find_device, ("h100", "h200", "a100-sxm-80gb"))


def findings(launch, source, target):
    rows = project_run(run_of(launch), source, target)["findings"].to_pylist()
    return {row["code"]: row["evidence"] for row in rows}


def width(row):
    return (row["high_ns"] - row["low_ns"]) / row["projected_ns"]


def test_fewer_counters_give_a_wider_interval():
    bare = {"dram__bytes.sum": 1e9, "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": 1e6}
    rows = [projected(kernel(counters), FASTER) for counters in (STREAM, bare, {})]
    assert [row["basis"] for row in rows] == ["low", "partial", "time"]
    assert width(rows[0]) < width(rows[1]) < width(rows[2])
    assert rows[1]["projected_ns"] == pytest.approx(FLOOR_NS + BODY_NS / 2, rel=1e-3)


def test_time_alone_has_no_bound_and_says_so():
    assert projected(kernel({}), FASTER)["bound"] is None
    assert "1 launch of k" in findings(kernel({}), CARD, FASTER)["projection-time-only"]


def test_an_idle_memory_alone_does_not_prove_a_latency_bound():
    assert projected(kernel({"dram__bytes.sum": 1e6}), FASTER)["bound"] == "unwatched"
    assert projected(kernel(WATCHED), FASTER)["bound"] == "latency"


def test_a_launch_without_a_time_has_no_projection():
    row = projected(kernel(STREAM, duration_ns=None), FASTER)
    assert [row[name] for name in ("projected_ns", "low_ns", "high_ns", "bound")] == [None] * 4


def test_an_uncounted_launch_borrows_from_its_own_kernel_and_shape_only():
    twice = 2 * (FLOOR_NS + BODY_NS)
    run = run_of(kernel(STREAM), kernel({}, duration_ns=twice), kernel({}, grid=[9, 1, 1]))
    counted, same, other = project_run(run, CARD, FASTER)["projections"].to_pylist()
    assert (same["basis"], same["bound"], other["basis"]) == ("similar", "dram", "time")
    assert same["projected_ns"] == pytest.approx(2 * counted["projected_ns"])


def test_samples_give_the_same_time_a_wider_interval_and_no_validation():
    counted, guessed = (
        project_run(run, H100, H200)["projections"].to_pylist()[0]
        for run in (run_of(kernel(STREAM)), sampled(run_of(kernel(STREAM))))
    )
    assert (counted["validated"], guessed["validated"], guessed["basis"]) == (
        True,
        False,
        "sampled",
    )
    assert guessed["projected_ns"] == counted["projected_ns"]
    assert width(guessed) > width(counted)


def test_a_long_run_is_projected_like_its_launches_one_by_one(monkeypatch):
    """One shape moves ten amounts of data, each in times that differ by up to 1%."""
    launches = [
        kernel(IDLE | {"dram__bytes_read.sum": size * 1e8}, duration_ns=FLOOR_NS + size * slower)
        for slower in range(100_000, 101_000, 100)
        for size in range(1, 11)
    ]

    def times():
        return project_run(run_of(*launches), CARD, FASTER)["projections"][
            "projected_ns"
        ].to_pylist()

    one_by_one = times()
    monkeypatch.setattr(subject, "MOST_MODELLED", 50)
    assert times() != one_by_one
    assert times() == pytest.approx(one_by_one, rel=0.025)


def test_wgmma_is_flagged_on_ampere_and_not_on_hopper():
    launch = kernel(IDLE | {"sm__inst_executed_pipe_tensor_op_gmma.sum": 5})
    assert "has no wgmma" in findings(launch, H100, A100)["projection-instructions"]
    assert projected(launch, A100, H100)["flags"] == ["projection-instructions"]
    assert width(projected(launch, A100, H100)) > width(projected(kernel(), A100, H100))
    assert findings(launch, H100, H200) == {}


def test_shared_memory_is_flagged_from_the_first_byte_too_many():
    def flags(size):
        return projected(kernel(dynamic_shared_bytes=size), A100, H100)["flags"]

    assert (flags(163 * 1024), flags(163 * 1024 + 1)) == ([], ["projection-shared-memory"])


def test_a_library_kernel_is_flagged_only_across_architectures():
    launch = kernel(kernel="nvjet_sm90_tst_256x128")
    assert "projection-library" in findings(launch, H100, A100)
    assert "projection-library" not in findings(launch, H100, H200)


def test_tensor_work_of_unknown_type_is_flagged():
    busy = {"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed": 80}
    assert "projection-tensor-type" in findings(kernel(IDLE | busy), H100, A100)


def test_a_locked_clock_is_named():
    launch = kernel(IDLE | {"sm__cycles_elapsed.avg.per_second": 1.1e9})
    assert "1100 of 1980 MHz" in findings(launch, H100, H200)["projection-slow-clock"]


@pytest.mark.parametrize(
    ("target", "validated"), [("h200", True), ("b200", False), ("h200[sm_count=2x]", False)]
)
def test_only_checked_pairs_of_unchanged_devices_count_as_validated(target, validated):
    assert projected(kernel(), find_device(target), H100)["validated"] is validated
    notes = findings(kernel(), H100, find_device(target))
    assert ("projection-unvalidated" not in notes) is validated


def test_a_pair_checked_on_streams_validates_no_other_bound():
    t4 = find_device("t4")
    assert projected(kernel(IDLE | {"dram__bytes_read.sum": 3e9}), t4, H100)["validated"]
    assert not projected(kernel(), t4, H100)["validated"]


def test_the_parts_explain_the_time():
    parts = project_run(run_of(kernel(STREAM)), CARD, FASTER)["projection_parts"].to_pylist()
    assert {row["part"]: (row["source_ns"], row["target_ns"]) for row in parts} == {
        "dram": (BODY_NS, BODY_NS / 2),
        "dispatch": (800, 800),
        "floor": (FLOOR_NS, FLOOR_NS),
    }
