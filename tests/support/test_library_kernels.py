import re

import pytest

from warpmeter.support.library_kernels import is_kind, words_of

COMMUNICATION = [
    "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
    "ncclKernel_SendRecv",
    "ncclAllReduceRingLLKernel_sum_f32",
    "mscclKernel_Sum_hip_bfloat16_Simple",
    "deep_ep::internode::combine<false, 2, __nv_bfloat16, 8>",
    "_ZN7deep_ep9intranode15notify_dispatchILi8EEEvPKiPi",
    "deep_ep::internode_ll::dispatch<true, false, 7168>",
    "barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>",
    "nvshmemi_proxy_rma_entrypoint",
    "vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>",
    "sglang::cross_device_reduce_2stage<__nv_bfloat16, 8>",
    "tensorrt_llm::kernels::twoShotAllReduceKernel<__half, 8>",
    "tensorrt_llm::_v1::kernels::ar_fusion::allreduce_fusion_kernel_oneshot_lamport<1>",
    "tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>",
    "multimem_all_gather_kernel<16>",
    "userbuffers_fp16_sum_inplace_gpu_mc_rs<8>",
    "kuserbuffers_pushsend",
    "c10d::symmetric_memory::barrier_kernel",
    "uccl::internode::dispatch<8>",
    "mori::moe::EpCombineIntraNodeKernel<float>",
    "xla::gpu::MultiGpuBarrierKernelImpl",
    "ring_reduce_scatter_kernel<half>",
]
COMPUTE = [
    "at::native::reduce_kernel<512, 1>",
    "cub::DeviceReduceKernel<float>",
    "softmax<WarpAllReduce<float>>",
    "triton_poi_fused_one_shot_all_reduce_0",
    "triton_red_fused_add_all_gather_into_tensor_3",
    "deep_ep::layout::get_dispatch_layout<256, 4, 8>",
    "flash::flash_fwd_splitkv_combine_kernel<64>",
    "at::native::vectorized_gather_kernel<16, long>",
    None,
]


@pytest.mark.parametrize("name", COMMUNICATION + COMPUTE)
def test_communication_is_known_by_its_name(name):
    assert is_kind(name, "communication") == (name in COMMUNICATION)


def test_the_collector_can_find_every_word_in_a_mangled_symbol():
    assert all(
        re.fullmatch(r"\w+", word) for word in words_of("communication") + words_of("autotuner")
    )
