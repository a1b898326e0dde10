from made_tables import US, run
from stored_tables import views_of


def test_figures_are_medians_of_the_repeats_that_have_them_whole():
    repeats = [(1, 8, 10), (2, 9, 30), (9, 1, None), (None, 7, 20)]
    views = views_of(
        *(
            run(("a", a and a * US), ("b", b * US), counters={"x.sum": [1, count]}, repeat=number)
            for number, (a, b, count) in enumerate(repeats)
        )
    )
    names = ("kernel", "total_ns", "runs", "share")
    assert [tuple(map(row.get, names)) for row in views.rows("kernels")] == [
        ("b", 7.5 * US, 4, 7.5 / 9.5),
        ("a", 2 * US, 3, 2 / 9.5),
    ]
    (metric,) = (row for row in views.rows("kernel_metrics") if row["kernel"] == "b")
    assert (metric["per_launch"], metric["runs"], metric["reason"]) == (20, 3, None)
