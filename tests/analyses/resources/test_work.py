"""Other chips' counters, against what they mean on paper."""

import math

import pytest
from made_kernels import IDLE, kernel, run_of

from warpmeter.analyses.resources.operations import counted_flops, tensor_operations
from warpmeter.analyses.resources.work import read_work
from warpmeter.hardware.devices.lookup import find_device

NS = 1_000_000
PIPE = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"


def work_of(counters, card):
    run = run_of(kernel(counters, duration_ns=NS))
    return read_work(run["launches"], run["metrics"], find_device(card))


def share(counters, card, resource):
    return pytest.approx(work_of(counters, card).busy_ns[resource][0] / NS)


@pytest.mark.parametrize("counter", [PIPE, PIPE.replace("active.", "active_v2.")])
@pytest.mark.parametrize(
    ("card", "reading", "busy"),
    [
        ("rtx-4060", 47.4, 0.948),
        ("rtx-4060", 86.9, 0.869),
        ("rtx-3080", 49, 0.98),
        ("l4", 47, 0.47),
    ],
)
def test_a_geforce_tensor_pipe_is_full_at_half(counter, card, reading, busy):
    assert share(IDLE | {counter: reading}, card, "tensor") == busy


def test_counted_operations_tell_a_geforce_s_accumulators_apart():
    # 128 SMs x 2.52e6 clocks x 512 operations.
    slowed_peak = 128 * 2.52e6 * 512
    for accumulator, busy in (("fp32", 0.9), ("fp16", 0.45)):
        counted = {f"sm__ops_path_tensor_src_fp16_dst_{accumulator}.sum": 0.9 * slowed_peak}
        assert share(counted | {PIPE: 45}, "rtx-4090", "tensor") == busy


@pytest.mark.parametrize(
    ("counter", "kind"),
    [
        ("fp4_dst_fp32", "tensor_fp4"),
        ("fp4_fp6_dst_fp32", "tensor_fp8"),
        ("fp4_fp6_dst_fp16", "tensor_fp8"),
        ("int4", "tensor_int4"),
    ],
)
def test_narrow_types_are_counted(counter, kind):
    work = work_of({f"sm__ops_path_tensor_src_{counter}.sum": 7e9}, "rtx-5090")
    assert tensor_operations(work.counters)[kind][0] == 7e9


def test_fp4_runs_at_four_times_the_rate_of_fp16():
    peak = 148 * 1.965e6 * 4 * 8192
    assert share({"sm__ops_path_tensor_src_fp4_dst_fp32.sum": peak}, "b200", "tensor") == 1


def test_packed_instructions_work_on_two_values():
    counts = {"ffma": 1, "ffma2": 10, "fadd2": 100, "fmul2": 1000}
    counters = {
        f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum": n for op, n in counts.items()
    }
    assert counted_flops(work_of(counters, "b200").counters, "fp32")[0] == 2 + 40 + 200 + 2000


def test_packed_instructions_fill_the_pipe_with_half_as_many():
    counters = {
        "sm__inst_executed_pipe_fma.sum": 148 * 1.965e6 * 2,
        "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed": 100,
    }
    assert share(counters, "b200", "fp32") == 1


def test_an_integrated_gpu_s_traffic_is_the_l2_s_fills_and_the_writes_it_cannot_keep():
    def traffic(written, card="gb10"):
        sectors = {
            "lts__d_sectors_fill_sysmem.sum": 1e6,
            "lts__t_sectors_op_write.sum": written / 32,
        }
        return work_of(sectors, card).dram_bytes[0]

    assert (traffic(1 << 20), traffic(100 << 20)) == (32e6, 32e6 + (88 << 20))
    assert math.isnan(traffic(1 << 20, "h100"))
