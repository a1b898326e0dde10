"""Savings from floors and from the host's pace, on made-up steps with answers on paper."""

import json

import pytest
from made_tables import US, run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows

PRODUCT, SGEMM = "nvjet_sm90_tst_128x128_64x6_2x1_v_bz_NNT", "ampere_sgemm_128x64_nn"
LOOP = "at::native::vectorized_elementwise_kernel<8, at::native::CUDAFunctor_add<float> >"
SOFTMAX = "softmax_warp_forward<float, float, float, 9, false, false>"
BACKWARD = "softmax_warp_backward<float, float, float, 9, false, false>"
FOREACH = "at::native::multi_tensor_apply_kernel<TensorListMetadata<3>, {}>"
STEPS = 16


def advice(*step, host_us=1, inputs=(), **more):
    """Of steps of (kernel, microseconds, columns). The host launches one every `host_us`."""
    tables, rows, free = run(gpu="NVIDIA H100 80GB HBM3", compute_capability="9.0"), [], 0
    for number, (kernel, us, *columns) in enumerate(step * STEPS):
        called = number * host_us * US
        row = {"launch": number, "operator_call": number, "kernel": kernel, **dict(*columns)}
        row |= {"call_start_ns": called, "call_duration_ns": US // 2}
        rows.append(row | {"start_ns": max(free, called + US), "duration_ns": us * US})
        free = rows[-1]["start_ns"] + us * US
    tables["launches"] = from_rows("launches", rows, device=0, process=0, thread=1)
    tables["operator_inputs"] = from_rows("operator_inputs", inputs)
    return {row["code"]: row for row in views_of(tables | more).rows("advice")}


def matrices(*sizes):
    arguments = [{"type": "bfloat16", "sizes": each} for each in sizes]
    return [{"inputs": 0, "shapes": "its shapes", "arguments": json.dumps(arguments)}]


@pytest.mark.parametrize(("host_us", "saving"), [(1, 0.3), (270, 0.19), (400, 0.0)])
def test_needless_kernels_save_their_time_only_down_to_the_hosts_pace(host_us, saving):
    """The GPU needs 1,000 us a step, and then 700. The host launches three, and then two."""
    step = [("a", 300), ("a", 300, {"phase": "recompute"}), ("b", 400)]
    found = advice(*step, host_us=host_us)["recomputation"]
    before, after = max(1000, 3 * host_us), max(700, 2 * host_us)
    assert found["saving"] == pytest.approx(1 - after / before, abs=0.02)


@pytest.mark.parametrize(("host_us", "saving"), [(400, 0.2), (450, 0.1), (600, None)])
def test_faster_kernels_gain_only_what_the_host_is_ahead(host_us, saving):
    found = advice((SGEMM, 900), ("b", 100), host_us=host_us).get("fp32-matmul")
    assert (found and found["saving"]) == (saving and pytest.approx(saving, abs=0.01))
    assert not found or "The host's pace limits" in found["evidence"]


def test_a_graph_saves_the_wait_of_the_step_with_tracing_off():
    """A traced step takes 400 us, an untraced one 200, and its kernels 100."""
    untraced = from_rows(
        "untraced_steps", [{"duration_ns": 200 * US, "launch_calls": 4}] * 9, process=0
    )
    found = advice(*((name, 25) for name in "abcd"), host_us=100, untraced_steps=untraced)
    assert found["launch-bound"]["high"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("before", "between", "after", "operator", "share"),
    [
        (1, [SOFTMAX, LOOP], 1, "aten::bmm", "40%"),
        (1, [SOFTMAX, LOOP], 1, None, "40%"),
        (2, [LOOP, BACKWARD], 2, "aten::bmm", "60%"),
        (1, [SOFTMAX, LOOP], 1, "aten::mm", None),
        (1, [SOFTMAX.replace("9, false", "9, true"), LOOP], 1, None, None),
        (1, [SOFTMAX, "at::native::sbtopk::gatherTopK<float>"], 1, None, None),
    ],
)
def test_attention_is_a_softmax_between_batched_products(before, between, after, operator, share):
    """A loss has the softmax's logarithm, and a router of experts picks its largest values."""
    batched, linear = ((PRODUCT, 100, {"operator": name}) for name in (operator, "aten::mm"))
    step = [batched] * before + [(kernel, 100) for kernel in between] + [batched] * after
    found = advice(*step, *[linear] * (10 - len(step))).get("unfused-attention")
    assert bool(found) == bool(share)
    assert not found or f"{share} of the kernels' time" in found["evidence"]
    assert not found or "rule of thumb" in found["evidence"]


def test_a_fused_adam_keeps_seven_of_twenty_passes():
    last = FOREACH.format("PointwiseOpScalarListFunctor<float, 3, 3, 0>, std::divides<float>")
    step = [("a", 2000), (FOREACH.format("BinaryOpScalarFunctor"), 1600), (last, 400)]
    (found,) = advice(*step).values()
    assert found["code"] == "unfused-optimizer" and "fused=True" in found["fix"]
    assert found["low"] < 1300 / 4000 <= found["high"] < 1500 / 4000
    assert advice(("a", 2000), (FOREACH.format("FusedAdamMathFunctor<float>"), 700)) == {}


def test_an_odd_size_is_named_with_its_module_and_saves_down_to_its_floor():
    """632 GFLOP take 0.64 ms at the data sheet's 989 TFLOP/s, and 1.3 ms at half of that."""
    kernel = "cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1>"
    head = {"operator": "aten::mm", "module": "GPT.lm_head", "inputs": 0}
    inputs = matrices([8192, 768], [768, 50257])
    found = advice((kernel, 6000, head), ("a", 4000), inputs=inputs)["unaligned-sizes"]
    assert (6 - 1.3) / 10 < found["saving"] < (6 - 0.64) / 10
    assert all(part in found["evidence"] for part in ("`GPT.lm_head`", "50,257", "50,304"))
    assert "rule of thumb" not in found["evidence"]
