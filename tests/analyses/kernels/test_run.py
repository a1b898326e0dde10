import pyarrow as pa
import pytest
from made_tables import US, run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows

RANGE_COLUMNS = ("range", "launch", "kernel", "range_name", "value")
BYTES, WRITTEN = "dram__bytes_read.sum", "dram__bytes_write.sum"


def with_columns(tables, view="launches", **columns):
    rows = tables[view].to_pylist()
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return tables | {view: from_rows(view, rows)}


def ranges(*counted):
    """Each range's name and size, and the mean and total of the second of two metrics."""
    tables = run(*[("k", US)] * 4)
    rows = [
        dict(zip(RANGE_COLUMNS, each, strict=True), metric=metric)
        for each in counted
        for metric in ("a.sum", "b.sum")
    ]
    views = views_of(tables | {"metrics": from_rows("metrics", rows)})
    sizes = {row["name"]: row["launches"] for row in views.rows("groups")}
    return [
        (row["name"], sizes[row["name"]], row["per_launch"], row["total"])
        for row in views.rows("group_metrics")
        if (row["kind"], row["metric"]) == ("range", "b.sum")
    ]


def test_a_named_range_of_one_kernel_counts_like_the_others():
    found = ranges((0, None, None, "step", 100), (1, 2, "k", "step", 200), (2, 3, "k", None, 9))
    assert found == [("step", 2, 150, 300)]


def test_ranges_without_values_keep_their_groups_from_looking_whole():
    measured = (0, None, None, "fwd", 100), (1, None, None, "bwd", 200)
    missing = [(None, None, None, name, None) for name in ("fwd", "bwd", "bwd")]
    assert ranges(*measured, *missing) == [("fwd", 2, 100, None), ("bwd", 3, 200, None)]


def test_kernels_that_the_timing_pass_never_saw_are_not_averaged_together():
    found = ranges((0, None, "b", None, 2), (1, None, "c", None, 4))
    assert found == [("b (untimed)", 1, 2, 2), ("c (untimed)", 1, 4, 4)]


def test_launches_out_of_scope_have_no_share():
    tables = run(("warm", 90 * US), ("a", 3 * US), ("b", US))
    views = views_of(with_columns(tables, in_scope=[False, True, True]))
    assert [(row["kernel"], row["share"]) for row in views.rows("kernels")] == [
        ("a", 0.75),
        ("b", 0.25),
    ]


def test_picked_launches_are_scaled_by_their_shape_and_marked():
    tables = run(*[("k", US)] * 5, counters={BYTES: [10, 0, 0, 1000, 0]})
    small, large, picked = [1, 1, 1], [100, 1, 1], [True, False, False, True, False]
    tables = with_columns(
        tables, grid=[small] * 3 + [large] * 2, selected=picked, in_scope=[True] * 5
    )
    views = views_of(tables | {"metrics": tables["metrics"].filter(pa.array(picked))})

    (kernel,), (metric,) = views.rows("kernels"), views.rows("kernel_metrics")
    assert (kernel["launches"], kernel["counted"], kernel["total_ns"]) == (5, 2, 5 * US)
    assert (metric["total"], metric["estimated"], metric["measured"]) == (2030, True, 2)


def test_a_count_that_went_missing_is_not_estimated():
    (metric,) = views_of(run(("k", 1), ("k", 1), counters={BYTES: [8, None]})).rows(
        "kernel_metrics"
    )
    assert (metric["total"], metric["reason"]) == (None, "the passes differ")


def test_a_kernels_bound_is_that_of_the_shape_with_most_of_its_time():
    # An H100 SXM moves 3.35 TB/s. The long launch moves 3 TB/s, and the short ones nothing.
    counters = {BYTES: [3e8, 0, 0], "dram__bytes_write.sum": [0, 0, 0]}
    tables = run(("k", 100 * US), ("k", US), ("k", US), counters=counters, gpu="H100 80GB HBM3")
    tables = with_columns(tables, grid=[[9999, 1, 1], [1, 1, 1], [1, 1, 1]])
    (kernel,) = views_of(tables).rows("kernels")
    assert (kernel["bound"], kernel["share_of_peak"]) == (
        "dram",
        pytest.approx(3 / 3.35 / 1.02, rel=0.01),
    )


def test_names_of_more_than_two_gibibytes_in_all_are_stored_once():
    launches, name = 1_100_000, "k" * 2000
    tables = run(run_id="r")
    kernel = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), launches), [name])
    columns = {"launch": range(launches), "kernel": kernel, "duration_ns": pa.repeat(2, launches)}
    (row,) = views_of(tables | {"launches": pa.table(columns)}).rows("kernels")
    assert (row["kernel"], row["total_ns"]) == (name, 2 * launches)


def by_name(views, view, key="kernel"):
    return {row[key]: row for row in views.rows(view)}


def tuned_loop(**more):
    """Two tuning kernels and a cold launch, and then steps of four kernels."""
    start_up = [("tune", 900 * US), ("a", 50 * US), ("try", 70 * US)]
    return run(*start_up, *[("a", 30 * US), ("b", 6 * US), ("c", 3 * US), ("d", US)] * 10, **more)


def test_the_table_is_of_the_steps_and_keeps_what_ran_outside():
    views = views_of(tuned_loop())
    names = ("kernel", "launches", "total_ns", "share", "mean_ns", "launches_outside", "outside_ns")
    assert [tuple(map(row.get, names)) for row in views.rows("kernels")] == [
        ("a", 10, 300 * US, 0.75, 30 * US, 1, 50 * US),
        ("b", 10, 60 * US, 0.15, 6 * US, 0, 0),
        ("c", 10, 30 * US, 0.075, 3 * US, 0, 0),
        ("d", 10, 10 * US, 0.025, US, 0, 0),
        ("tune", 0, 0, 0, 900 * US, 1, 900 * US),
        ("try", 0, 0, 0, 70 * US, 1, 70 * US),
    ]
    assert by_name(views, "kernels")["a"]["max_ns"] == 30 * US
    (cell,) = views.rows("cells")
    assert (cell["launches"], cell["median_ns"]) == (43, 1420 * US)


def test_counts_are_of_the_steps_too_and_none_outside_is_lost():
    views = views_of(tuned_loop(counters={BYTES: [7, 999, 5, *[30, 10, 0, 1] * 10]}))
    found = {
        row["kernel"]: (row["per_launch"], row["total"]) for row in views.rows("kernel_metrics")
    }
    assert found == {
        "a": (30, 300),
        "b": (10, 100),
        "c": (0, 0),
        "d": (1, 10),
        "tune": (7, 7),
        "try": (5, 5),
    }


def test_a_launch_that_was_picked_in_start_up_speaks_for_its_shape():
    picked = [True] * 3 + [False] * 40
    tables = with_columns(
        tuned_loop(counters={BYTES: [7, 40, 5, *[0] * 40]}), selected=picked, in_scope=[True] * 43
    )
    views = views_of(tables | {"metrics": tables["metrics"].filter(pa.array(picked))})
    metric = by_name(views, "kernel_metrics")["a"]
    assert (metric["total"], metric["estimated"], metric["launch_ns"]) == (400, True, 50 * US)


def sampled(times_us, read, written, **columns):
    tables = run(*[("k", us * US) for us in times_us], counters={BYTES: read, WRITTEN: written})
    tables = with_columns(tables, "metrics", method=["sampled"] * 2 * len(read))
    return by_name(views_of(with_columns(tables, **columns)), "kernel_metrics", "metric")


def test_a_value_says_which_launches_it_covers():
    grids = [[9, 1, 1]] * 3 + [[1, 1, 1]]
    found = sampled([20, 20, 20, 40], [0, 0, 0, None], [8e7] * 3 + [None], grid=grids)
    names = ("per_launch", "total", "covered", "coverage", "launch_ns")
    assert tuple(map(found[WRITTEN].get, names)) == (8e7, None, 3, 0.6, 20 * US)
    assert tuple(map(found["DRAM bandwidth"].get, names)) == (4e12, None, 3, 0.6, 20 * US)


def test_a_hole_in_the_samples_gets_its_shapes_rate_and_not_its_mean():
    # The mean of the long launches would make the kernel write 5.3 TB/s.
    written = sampled([20, 20, 5], [0, 0, None], [8e7, 8e7, None])[WRITTEN]
    assert (written["total"], written["launch_ns"], written["estimated"]) == (18e7, 15 * US, True)


def test_each_term_of_a_rate_is_over_the_time_of_its_own_launches():
    counters = {BYTES: [1e7, None], WRITTEN: [None, 6e7]}
    found = by_name(
        views_of(run(("k", 10 * US), ("k", 30 * US), counters=counters)), "kernel_metrics", "metric"
    )
    assert found["DRAM bandwidth"]["per_launch"] == pytest.approx(1e12 + 2e12)
    assert not found["DRAM bandwidth"]["complete"]


def test_a_kernel_names_who_launched_it_with_the_longest_first():
    tables = with_columns(
        run(*[("gemm", us * US) for us in (1, 2, 3, 4, 5, 5)], ("fill", US)),
        operator=["aten::mm"] * 2 + ["aten::addmm"] * 4 + [None],
        module=["Net.head"] * 4 + ["Net.layers.0.up", "Net.layers.1.up", None],
        python_file=["net.py"] * 6 + [None],
        python_line=[1, 2, 3, 4, 9, 9, None],
    )
    views = views_of(tables)
    gemm, fill = (
        [row[name] for name in ("operators", "modules", "lines")] for row in views.rows("kernels")
    )
    lines = "net.py:9, net.py:4, net.py:3, net.py:2, and 1 more"
    assert (gemm, fill) == (
        ["aten::addmm, aten::mm", "Net.head, Net.layers.N.up", lines],
        [None] * 3,
    )
    names = ("kernel", "operator", "module", "line", "launches", "share")
    first = tuple(map(views.rows("kernel_callers")[0].get, names))
    assert first == ("gemm", "aten::addmm", "Net.layers.N.up", "net.py:9", 2, 0.5)


def test_ranges_that_count_up_share_a_row_beyond_a_thousand():
    tables = run(*[(f"k{n % 7 * n % 5}", 1) for n in range(1200)])
    tables = with_columns(tables, nvtx=[f"request {n}" for n in range(1200)])
    sizes = [row["launches"] + row["launches_outside"] for row in views_of(tables).rows("groups")]
    assert sorted(sizes) == [1] * 1000 + [200]


def test_what_is_no_number_or_takes_no_time_gives_no_figure():
    counters = {BYTES: [1, 2], WRITTEN: [1, 2], "a.sum": [float("inf"), 5]}
    found = by_name(
        views_of(run(("k", 0), ("k", 0), counters=counters)), "kernel_metrics", "metric"
    )
    assert "DRAM bandwidth" not in found
    assert (found["a.sum"]["per_launch"], found["a.sum"]["complete"]) == (5, False)
