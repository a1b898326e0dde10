"""Needed work against values worked out on paper."""

import pytest

from warpmeter.analyses.operators.needs import need_of, retyped
from warpmeter.support.operator_inputs import UNKNOWN, Tensor


def half(*sizes, strides=None):
    return Tensor("bfloat16", sizes, strides)


def single(*sizes):
    return Tensor("float32", sizes)


def long(*sizes):
    return Tensor("int64", sizes)


X, W, Y = half(2, 4, 8, 8), half(6, 4, 3, 3), half(2, 6, 8, 8)
ONE, TWO, NONE = [1, 1], [2, 2], [0, 0]
Q, K = half(1, 4, 8, 16), half(1, 2, 8, 16)  # 8 tokens; two query heads to a key head
QT = half(1, 8, 4, 16)
PARAMETERS = [single(10), single(5, 6)]


def backward(wanted):
    return [Y, X, W, None, ONE, ONE, ONE, False, NONE, 1, wanted]


def flash(causal, lengths=None, window=None):
    return [QT, QT, QT, lengths, lengths, 8, 8, 0.0, causal, False, UNKNOWN, window]


@pytest.mark.parametrize(
    ("operator", "arguments", "flops", "moved"),
    [
        ("mm", [half(3, 5), half(5, 7)], 210, 2 * (15 + 35 + 21)),
        ("addmm", [half(7), half(3, 5), half(5, 7), 1, 1], 210, 2 * (7 + 15 + 35 + 21)),
        ("bmm", [half(2, 3, 5, strides=(0, 5, 1)), half(2, 5, 7)], 420, 2 * (15 + 70 + 42)),
        ("addmv_", [half(3), half(3, 5), half(5)], 30, 2 * (3 + 15 + 5 + 3)),
        ("cudnn_convolution", [X, W, ONE, ONE, ONE, 1], 2 * 768 * 36, 2 * (512 + 216 + 768)),
        # A dilated filter spans 5, which leaves 4 by 4 places.
        ("cudnn_convolution", [X, W, NONE, ONE, TWO, 1], 2 * 192 * 36, 2 * (512 + 216 + 192)),
        # It reads one pixel in four.
        ("cudnn_convolution", [X, half(6, 4, 1, 1), NONE, TWO, ONE, 1], 1536, 2 * (128 + 24 + 192)),
        ("cudnn_convolution", [X, half(4, 1, 3, 3), ONE, ONE, ONE, 4], 9216, 2 * (512 + 36 + 512)),
        (
            "cudnn_convolution_transpose",
            [X, half(4, 3, 4, 4), ONE, NONE, TWO, ONE, 1],
            2 * 512 * 48,
            2 * (512 + 192 + 2 * 3 * 16 * 16),
        ),
        ("convolution_backward", backward([True] * 3), 4 * 768 * 36, 2 * (768 + 1024 + 432)),
        ("convolution_backward", backward([False, True, False]), 2 * 768 * 36, 2 * 1496),
        # 64 scores a head, 36 of them on or below the diagonal, and 64 FLOPs for each.
        ("_flash_attention_forward", flash(False), 4 * 64 * 64, 2 * 4 * 512),
        ("_flash_attention_forward", flash(True), 4 * 36 * 64, 2 * 4 * 512),
        ("_flash_attention_forward", flash(True, window=2), 4 * 15 * 64, 2 * 4 * 512),
        ("_cudnn_attention_forward", [Q, K, K, *[None] * 7, False], 4 * 64 * 64, 2 * 1536),
        ("_cudnn_attention_backward", [Q, Q, K, K, *[None] * 10, True], 4 * 36 * 160, 4 * 1536),
        ("mul", [half(4, 1), single(5)], 20, 8 + 20 + 80),
        ("add", [half(20), Tensor("float64", ()), 1, half(20)], 20, 40 + 8 + 40),
        ("eq", [long(20), 1], 20, 160 + 20),
        ("copy_", [single(20), half(20, strides=(0,)), False], 0, 80 + 2),
        ("mean", [single(4, 5), [-1], True, None], 20, 80 + 16),
        ("native_dropout", [half(20), UNKNOWN, True], 20, 40 + 40 + 20),
        ("native_layer_norm_backward", [half(4, 5), half(4, 5), [5]], 200, 3 * 40),
        ("max_pool2d_with_indices", [X, TWO, [], NONE], 512, 1024 + 128 * (2 + 8)),
        ("index_select", [half(1000, 16), 0, long(3)], 0, 24 + 96),
        ("_fused_adamw_", [PARAMETERS] * 4 + [[], [single()] * 2], 480, 7 * 160),
        ("_foreach_mul_", [PARAMETERS, UNKNOWN], 40, 2 * 160),
    ],
)
def test_an_operator_needs_what_it_does_on_paper(operator, arguments, flops, moved):
    need = need_of(f"aten::{operator}", arguments)
    assert (need.flops, need.bytes) == (flops, moved)


@pytest.mark.parametrize(
    ("operator", "arguments", "reason"),
    [
        ("aten::nonzero", [X], "no-formula"),
        ("vllm::mm", [half(3, 5), half(5, 7)], "no-formula"),
        ("aten::_flash_attention_forward", flash(True, long(3)), "depends-on-data"),
        ("aten::_flash_attention_forward", flash(UNKNOWN), "no-shapes"),
        ("aten::_foreach_add_", [UNKNOWN, UNKNOWN, 1], "no-shapes"),
        ("aten::cat", [[Tensor(None, (4,))], 0], "no-shapes"),
        ("aten::mm", [], "no-shapes"),
    ],
)
def test_work_that_is_not_known_has_a_reason(operator, arguments, reason):
    assert need_of(operator, arguments) == reason


@pytest.mark.parametrize(
    ("kernel", "precision"),
    [
        ("sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_ffma_aligna4", "fp32"),
        ("ampere_sgemm_128x64_tn", "fp32"),
        ("sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x256x32", "tensor_tf32"),
        ("cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_128x128_32x3_tn_align4>", "tensor_tf32"),
    ],
)
def test_the_kernel_tells_how_float32_is_multiplied(kernel, precision):
    arguments = [single(3, 5), single(5, 7)]
    assert need_of("aten::mm", arguments, [kernel]).precision == precision
    halves = retyped(arguments, "float32", "float16")
    assert need_of("aten::mm", halves, [kernel]).precision == "tensor_fp16"


def test_a_traces_list_takes_its_type_from_the_kernel():
    kernel = "at::native::CatArrayBatchedCopy<at::native::OpaqueType<2u>, unsigned int, 4, 64, 64>"
    assert need_of("aten::cat", [[Tensor(None, (4,))] * 2, 0], [kernel]).bytes == 32


def test_a_compiled_kernel_needs_only_the_part_of_a_buffer_that_it_covers():
    arguments = [long(1), half(1000, 16), half(16), 1, 16]
    assert need_of("aten::embedding", arguments, ["triton_red_fused_embedding_0"]).bytes == 72
    assert need_of("aten::mm", arguments, ["triton_tem_fused_mm_0"]) == "no-formula"
