import pyarrow as pa
import pytest
from made_tables import US, run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows

RANGE_COLUMNS = ("range", "launch", "kernel", "range_name", "value")
BYTES = "dram__bytes_read.sum"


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
