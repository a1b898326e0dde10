"""A library's kernels, on a card whose tensor cores are four times as fast."""

import pytest
from made_kernels import BODY_NS, CARD, FLOOR_NS, IDLE, changed, kernel, projected, run_of

from warpmeter.analyses.projection.work import read_work

FASTER = changed("tensor_fp16_per_clock=4x")
NEXT = FASTER.model_copy(update={"compute_capability": "10.0"})
# Tensor cores that are 70% busy, behind a full L1.
PRODUCT = IDLE | {
    "sm__ops_path_tensor_src_fp16.sum": 0.7 * 4096e8,
    "l1tex__data_pipe_lsu_wavefronts.sum": 1e8,
}
GEMM = "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_nn"


def share(row, column="projected_ns"):
    return (row[column] - FLOOR_NS) / BODY_NS


def test_a_library_s_product_follows_the_tensor_cores_and_not_its_own_tiles():
    assert share(projected(kernel(PRODUCT, kernel=GEMM), NEXT)) == pytest.approx(0.25, rel=0.02)


def test_it_runs_at_the_target_s_efficiency():
    half = NEXT.model_copy(update={"library_efficiency": CARD.library_efficiency / 2})
    assert share(projected(kernel(PRODUCT, kernel=GEMM), half)) == pytest.approx(0.5, rel=0.02)


def test_one_s_own_kernel_and_the_same_architecture_keep_the_code():
    for row in (projected(kernel(PRODUCT), NEXT), projected(kernel(PRODUCT, kernel=GEMM), FASTER)):
        assert (share(row), row["bound"]) == (pytest.approx(1, rel=0.03), "l1")


def test_a_product_that_streams_its_weights_follows_dram():
    skinny = IDLE | {"dram__bytes_read.sum": 0.9e9, "sm__ops_path_tensor_src_fp16.sum": 4096e6}
    assert share(projected(kernel(skinny, kernel=GEMM), NEXT)) == pytest.approx(1, rel=0.01)


def test_the_interval_of_a_template_also_holds_the_code_as_it_is():
    ours, theirs = (projected(kernel(PRODUCT, kernel=n), NEXT) for n in ("flash_fwd_kernel", GEMM))
    assert ours["projected_ns"] == theirs["projected_ns"]
    assert share(theirs, "high_ns") < 1 < share(ours, "high_ns")


def test_with_only_a_time_the_interval_runs_from_tensor_bound_to_dram_bound():
    row = projected(kernel({}, kernel=GEMM), NEXT)
    assert share(row, "low_ns") < 0.25 < share(row) < 1 < share(row, "high_ns")


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("nvjet_sm90_tst_64x8_64x16_4x1_v_bz_TNT", "retuned tensor"),
        ("Kernel2<cutlass_80_tensorop_s16816gemm_f16_128x64_64x3_nn_align8>", "retuned tensor"),
        ("cutlass::Kernel2<cutlass_80_simt_sgemm_128x32_8x5_nn_align1>", "retuned"),
        ("sm80_xmma_fprop_implicit_gemm_f32f32_f32f32_f32_nchwkcrs_nchw_ffma", "retuned"),
        ("sm90_xmma_dgrad_implicit_gemm_bf16bf16_bf16f32_f32_warpgroupsize1x1x1", "retuned tensor"),
        ("cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16", "retuned tensor"),
        ("ampere_sgemm_128x64_nn", "retuned"),
        ("pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64>>", "maybe_retuned tensor"),
        ("flash::flash_fwd_splitkv_combine_kernel<Traits<64, cutlass::half_t>>", ""),
        ("scale<cutlass::half_t>", ""),
        ("cudnn::bn_fw_tr_1C11_kernel_NCHW<float>", ""),
        ("gemm_wmma_t<128, 128, 3>", ""),
    ],
)
def test_names(name, kinds):
    run = run_of(kernel(kernel=name))
    work = read_work(run["launches"], run["metrics"], CARD)
    found = work.retuned, work.maybe_retuned & ~work.retuned, work.for_tensors
    assert [flags[0] for flags in found] == [
        kind in kinds.split() for kind in ("retuned", "maybe_retuned", "tensor")
    ]
