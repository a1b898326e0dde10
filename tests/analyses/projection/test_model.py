"""Expected times are worked out from the formulas in docs/projection.md."""

import math

import pytest
from made_kernels import BODY_NS, CARD, FLOOR_NS, IDLE, WATCHED, changed, kernel, projected

STREAM = IDLE | {"dram__bytes_read.sum": 1e9}
# 100 SMs x 4 warps a clock x 1e6 clocks.
PEAK_WARPS = 4e8
# One warp an SM that waits all the time, for 2,000 loads of 500 ns.
CHASE = IDLE | {
    "sm__warps_active.sum": 1e8,
    "smsp__warps_issue_stalled_long_scoreboard.sum": 1e8,
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum": 2e5,
}


def body(launch, *settings, floor=FLOOR_NS):
    """The projected time beyond the floor, as a share of the measured."""
    return pytest.approx(
        (projected(launch, changed(*settings))["projected_ns"] - floor) / BODY_NS, rel=3e-3
    )


def test_a_saturated_memory_halves_with_twice_the_bandwidth():
    assert body(kernel(STREAM), "dram_bandwidth=2x") == 0.5


def test_a_saturated_memory_ignores_the_sms():
    assert body(kernel(STREAM), "sm_count=2x", "sm_clock=2x") == 1


def test_a_busy_memory_and_waiting_add_as_squares():
    launch = kernel(CHASE | {"dram__bytes_read.sum": 0.6e9})
    assert body(launch, "dram_bandwidth=2x") == math.hypot(0.3, 0.8)


@pytest.mark.parametrize(
    ("pipe", "figure", "warps_per_clock"),
    [("fp64", "fp64", 2), ("fma", "fp32", 4), ("alu", "integer", 2), ("xu", "special", 0.5)],
)
def test_a_full_pipe_follows_its_width_and_not_the_memory(pipe, figure, warps_per_clock):
    launch = kernel(IDLE | {f"sm__inst_executed_pipe_{pipe}.sum": 1e8 * warps_per_clock})
    assert body(launch, f"{figure}_per_clock=0.25x", "dram_bandwidth=2x") == 4
    assert projected(launch, CARD)["bound"] == figure


def test_a_pipe_that_fills_the_issue_slots_is_the_bound():
    counts = {"smsp__inst_executed.sum": 3.8e8, "sm__inst_executed_pipe_fma.sum": 3.6e8}
    assert projected(kernel(IDLE | counts), CARD)["bound"] == "fp32"


def test_the_bound_moves_when_another_resource_takes_over():
    launch = kernel(STREAM | {"smsp__inst_executed.sum": PEAK_WARPS / 2})
    row = projected(launch, changed("dram_bandwidth=10x"))
    assert (row["source_bound"], row["bound"]) == ("dram", "issue")
    assert 0.5 < (row["projected_ns"] - FLOOR_NS) / BODY_NS < 0.65


def test_a_pointer_chase_follows_latency_and_not_bandwidth():
    launch = kernel(WATCHED | CHASE, grid=[50, 1, 1], block=[32, 1, 1])
    assert body(launch, "dram_bandwidth=0.1x") == 1
    assert body(launch, "dram_latency=2x", floor=3_000) == 2
    assert projected(launch, CARD)["bound"] == "latency"


def test_waits_far_beyond_the_latency_follow_the_rate_of_scattered_accesses():
    few_loads = {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum": 1, "dram__bytes_read.sum": 1e7}
    assert body(kernel(CHASE | few_loads), "dram_scatter_efficiency=0.5x") == 2


def test_lower_occupancy_takes_more_waves():
    assert body(kernel(CHASE, grid=[8000, 1, 1]), "warps_per_sm=32") == 2


def test_a_small_grid_gains_nothing_from_more_sms():
    launch = kernel(IDLE | {"smsp__inst_executed.sum": PEAK_WARPS / 10}, grid=[10, 1, 1])
    assert body(launch, "sm_count=2x") == 1
    assert body(launch, "sm_count=5") == 2


def test_a_grid_that_was_sized_for_the_card_grows_with_the_target():
    launch = kernel(IDLE | {"smsp__inst_executed.sum": PEAK_WARPS}, grid=[100, 1, 1])
    assert body(launch, "sm_count=125") == 0.8


def test_tiny_blocks_are_bound_by_their_dispatch():
    launch = kernel(grid=[1_000_000, 1, 1], block=[32, 1, 1])
    assert projected(launch, CARD)["bound"] == "launch"
    assert body(launch, "sm_count=2x", "dram_bandwidth=2x") == 1


def test_more_slices_help_spread_requests_and_not_a_contended_address():
    spread = kernel(IDLE | {"lts__t_tag_requests.sum": 1e8, "lts__t_tag_requests.max": 1e6})
    contended = kernel(IDLE | {"lts__t_tag_requests.sum": 1e6, "lts__t_tag_requests.max": 1e6})
    assert body(spread, "l2_slices=2x") == 0.5
    assert body(contended, "l2_slices=2x") == 1


def test_a_smaller_l2_turns_hits_into_dram_reads():
    # From 64 MiB to 8 is half the way to 1 MiB in orders of magnitude: half of 2 GB of hits.
    launch = kernel(STREAM | {"lts__t_sectors_srcunit_tex_op_read.sum": 3e9 / 32})
    assert body(launch, "l2_size=8MiB") == 2


def test_a_larger_l2_keeps_more_of_the_writes():
    stores = {
        "dram__bytes_write.sum": 1e9,
        "lts__t_sectors_srcunit_tex.sum": 1.03e9 / 32,
        "lts__t_sectors_srcunit_tex_op_read.sum": 0,
    }
    assert body(kernel(IDLE | stores), "l2_size=2x") == 0.97


def test_a_missing_tensor_type_runs_on_the_ordinary_pipe():
    # 2,048 operations a clock, against 128 multiply-adds.
    launch = kernel(IDLE | {"sm__ops_path_tensor_src_tf32_dst_fp32.sum": 2048e8})
    assert body(launch, "tensor_tf32_per_clock=0") == 8


def test_a_power_limit_slows_tensor_work_and_not_a_stream():
    tensor = kernel(IDLE | {"sm__ops_path_tensor_src_fp16.sum": 4096e8})
    assert body(tensor, "tensor_clock_share=0.5") == 2
    assert body(kernel(STREAM), "tensor_clock_share=0.5") == 1


def test_one_warp_tensor_instructions_do_not_lose_what_they_never_reached():
    counters = {
        "sm__ops_path_tensor_src_fp16.sum": 4096e8,
        "sm__inst_executed_pipe_tensor_op_gmma.sum": 0,
    }
    ampere = ("tensor_fp16_per_clock=0.5x", "warp_mma_share=1")
    assert body(kernel(IDLE | counters), *ampere) == 4 / 3


def test_an_empty_kernel_is_all_floor():
    row = projected(kernel(duration_ns=1_500), changed("launch_floor=3us", "dram_bandwidth=9x"))
    assert (row["projected_ns"], row["bound"]) == (3_000, "launch")


def test_a_kernel_that_moves_few_bytes_is_not_waiting_for_dram():
    launch = kernel({"dram__bytes.sum": 1e3}, grid=[1, 1, 1])
    assert body(launch, "dram_latency=2x", floor=3_000) == 1
    assert body(launch, "sm_clock=2x", "sm_count=2x") == 0.5


def test_one_warp_that_fetches_a_line_every_500_ns_is_waiting_for_dram():
    launch = kernel({"dram__bytes.sum": 2004 * 128}, grid=[1, 1, 1], block=[32, 1, 1])
    assert body(launch, "dram_latency=2x", floor=3_000) == 2


def test_the_interval_of_an_unknown_grid_holds_a_small_one():
    row = projected(kernel({"dram__bytes.sum": 1e3}, grid=None), changed("sm_count=4x"))
    assert row["projected_ns"] < BODY_NS / 2 < BODY_NS < row["high_ns"]


def test_the_counters_own_start_and_stop_take_as_long_on_any_card():
    launch = kernel(IDLE | {"gpu__time_duration.sum": 2_850}, duration_ns=2_850)
    assert projected(launch, changed("launch_floor=2us", "sm_clock=9x"))["projected_ns"] == 3_850


def test_the_interval_after_a_locked_clock_holds_the_target_at_its_full_one():
    locked = IDLE | {
        "smsp__inst_executed.sum": PEAK_WARPS / 2,
        "sm__cycles_elapsed.avg.per_second": 5e8,
    }
    row = projected(kernel(locked), changed("dram_bandwidth=2x"))
    assert row["low_ns"] < 0.51 * BODY_NS < BODY_NS < row["projected_ns"]
