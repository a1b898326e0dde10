import pytest
from made_tables import US, run
from stored_tables import views_of

MIB = 1 << 20


def details(views, kernel):
    return next(row for row in views.rows("kernel_details") if row["kernel"] == kernel)


def test_useful_bytes_stand_beside_the_moved_ones(faulty):
    # 4 Mi threads read 4 bytes of a sector each, and write 4 bytes side by side.
    row = details(faulty, "struct_field<8>")
    assert (row["useful_bytes"], row["l1_bytes"]) == (32 * MIB, (128 + 16) * MIB)
    # DRAM also takes back lines that earlier kernels wrote.
    assert row["dram_bytes"] == pytest.approx(144 * MIB, rel=0.15)


@pytest.mark.parametrize(
    ("kernel", "warps", "limiter"),
    [
        ("reserving_add<96>", 2 * 4, "shared memory"),
        ("register_hungry<160>", 1 * 8, "registers"),
        ("single_warp_blocks", 32 * 1, "the SM's blocks"),
        ("few_blocks_copy<32>", 64, "the grid"),
    ],
)
def test_occupancy_names_its_limiter(faulty, kernel, warps, limiter):
    row = details(faulty, kernel)
    assert (row["possible_warps"], row["limiter"]) == (warps, limiter)


def test_a_busy_unit_is_named_and_not_taken_for_the_least_work(faulty):
    row = details(faulty, "double_scale")
    assert row["verdict"] == "near-roof"
    assert "of the peak of DRAM. That shows what is busy, not that" in row["summary"]


def test_repeated_reads_are_ruled_out_only_where_the_sizes_are_known(faulty, capture_tables):
    assert details(faulty, "double_scale")["summary"].endswith("sizes: repeated-reads.")
    sized = views_of(capture_tables("advice/tiles/cuda"))
    assert "Not checked" not in details(sized, "moments_apart_fixed")["summary"]


def test_a_busy_unit_is_no_praise_where_its_work_is_waste(faulty):
    row = details(faulty, "table_walk<16>")
    assert row["verdict"] == "advised"
    assert "L1 and shared memory" in row["summary"]
    assert "bank-conflicts costs it most" in row["summary"]


@pytest.mark.parametrize(
    ("columns", "command"),
    [
        ({"command": ["python", "my train.py"]}, "warpmeter advise -- python 'my train.py'"),
        ({"nvcc": "13.0.88"}, "warpmeter advise app.cu"),
        ({"origin": "imported", "gpu": "Unheard-of"}, "ncu --set full --page raw --csv"),
    ],
)
def test_too_few_counters_give_a_command_and_no_figure(columns, command):
    views = views_of(run(("k", 50 * US), counters={"smsp__inst_executed.sum": [9]}, **columns))
    row = details(views, "k")
    assert command in row["command"]
    assert (row["verdict"], row["useful_bytes"]) == ("too-few-counters", None)
    assert views.rows("advice") == []
