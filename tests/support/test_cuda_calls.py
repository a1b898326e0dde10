import pytest

from warpmeter.support.cuda_calls import call_kind, plain_name

KINDS = {
    "synchronization": "cudaDeviceSynchronize cuStreamSynchronize hipEventSynchronize",
    "copy": "cudaMemcpyAsync cuMemcpyDtoHAsync_v2 hipMemcpyWithStream",
    "allocation": "cudaMalloc cuMemAlloc_v2 cudaFreeHost cuMemHostRegister_v2 cuMemMap",
    "loading": "cuModuleLoadData cuLibraryLoadData cuLinkComplete cudaGraphInstantiate",
    "launch": "cudaLaunchKernel cuGraphLaunch cudaMemsetAsync",
    "other": "cudaEventQuery cudaGraphAddMemcpyNode cuMemGetAllocationGranularity",
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_call_has_one_kind_in_the_runtime_and_the_driver(kind):
    assert {call_kind(name) for name in KINDS[kind].split()} == {kind}


def test_a_name_loses_its_version_and_stream_suffixes():
    assert plain_name("cudaMemcpyAsync_ptsz_v7000") == "cudaMemcpyAsync"
