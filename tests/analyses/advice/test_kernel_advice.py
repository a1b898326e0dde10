import pytest

from warpmeter.analyses.advice.diagnosis import Diagnosis
from warpmeter.analyses.advice.wording import fix_of

SPILLS = Diagnosis(0, "local-memory", "", 0.5, "")


@pytest.mark.parametrize(
    ("kernel", "symbol", "file", "start"),
    [
        ("stencil", "_Z7stencilPf", None, "Keep the values in registers"),
        ("stencil", None, None, "Keep the values in registers"),
        ("stencil", "stencil", "stencil.cu", "Keep the values in registers"),
        ("softmax_kernel", "softmax_kernel", "kernels.py", "Hold less in each thread"),
        ("softmax_kernel", "softmax_kernel", None, "In Triton: Hold less"),
        ("triton_red_fused_sum_3", None, "cabc.py", "This kernel's code is a library's"),
        ("at::native::reduce_kernel<512, 1>", None, None, "This kernel's code is a library's"),
        ("ampere_sgemm_128x64_nn", None, None, "This kernel's code is a library's"),
    ],
)
def test_a_fix_is_in_the_terms_of_whoever_wrote_the_kernel(kernel, symbol, file, start):
    shape = {"kernel": kernel, "symbol": symbol, "block": [128, 1, 1], "static_shared_bytes": 0}
    fix = fix_of(SPILLS, shape, file)
    assert fix.startswith(start)
    assert "nvcc" not in fix and "maxrregcount" not in fix
