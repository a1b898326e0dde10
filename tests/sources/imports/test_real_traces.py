"""Other people's traces. The right values were summed with Python's `json` and `sqlite3`."""

import math

import pytest

from warpmeter.support.operator_inputs import Tensor, parse

RIGHT = {
    "alexnet.json.gz": (79, 10_692_000),
    "sampled_rank-0.json.gz": (1154, 606_519_000),
    "sampled_rank-1.json.gz": (1104, 651_026_000),
    "triton_example.json.gz": (1, 1760),
    "range_profiler.json.gz": (0, 0),
    "amd_mi250.json.gz": (14, 110_881),
    "three_kernels.sqlite": (3, 3840),
    "power_iteration.sqlite": (3689, 1_131_742_684),
}


@pytest.mark.parametrize("name", RIGHT)
def test_the_kernels_and_their_time(read, shared, name):
    times = [time for (time,) in read(shared / "traces" / name)("launches", "duration_ns")]
    assert (len(times), sum(times)) == RIGHT[name]


def test_time_by_operator(read, shared):
    rows = read(shared / "traces" / "alexnet.json.gz")("launches", "operator duration_ns")
    for operator, right in {"aten::cudnn_convolution": 5_371_000, "aten::addmm": 2_660_000}.items():
        assert sum(time for name, time in rows if name == operator) == right


def test_the_shapes_give_the_products_and_their_flops(read, shared):
    rows = read(shared / "traces" / "qwen_shapes.json.gz")
    inputs = {key: parse(text) for key, text in rows("operator_inputs", "inputs arguments")}
    calls = set(rows("launches", "operator operator_call inputs"))
    products = [
        [each.sizes for each in inputs[key] if isinstance(each, Tensor)][-2:]
        for name, _, key in calls
        if name in ("aten::mm", "aten::addmm", "aten::bmm")
    ]
    flops = sum(2 * math.prod(left) * right[-1] for left, right in products)
    assert (len(products), flops) == (169, 5_514_536_717_248)


def test_two_ranks_are_one_run(read, shared):
    rows = read(*shared.glob("traces/sampled_rank-*"))
    collectives = [rank for rank, name in rows("launches", "rank kernel") if "nccl" in name]
    assert (rows("runs", "launches"), collectives) == ([(2258,)], [0] * 10 + [1] * 10)


def test_counters_are_kept_without_their_made_up_times(read, shared):
    rows = read(shared / "traces" / "range_profiler.json.gz")
    assert {launch for (launch,) in rows("metrics", "launch")} == {None}
    assert len(set(rows("metrics", "range"))) == 77


def test_an_amd_card_is_not_taken_for_an_h100(read, shared):
    rows = read(shared / "traces" / "amd_mi250.json.gz")
    assert rows("runs", "gpu compute_capability chip") == [("AMD Radeon Graphics", None, None)]


def test_a_blocking_copy_is_why_the_power_iteration_idles_through_its_output(read, shared):
    """Its ranges say that it copies a vector, writes it to a file, and only then launches."""
    rows = read(shared / "traces" / "power_iteration.sqlite")
    assert rows("idle_causes", "cause call")[0] == ("synchronization", "cudaMemcpyAsync")


def test_each_rank_has_its_steps_and_its_time_in_collectives(read, shared):
    rows = read(*shared.glob("traces/sampled_rank-*"))
    kernels = rows("launches", "rank kernel duration_ns")
    verdicts = rows("step_verdicts", "rank steps communication_ns")
    assert sorted(verdicts) == [
        (
            rank,
            2,
            pytest.approx(sum(t for r, k, t in kernels if r == rank and "nccl" in k) / 2, 0.01),
        )
        for rank in (0, 1)
    ]
