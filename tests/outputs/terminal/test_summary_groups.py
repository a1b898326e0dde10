from made_tables import US, run
from stored_tables import views_of

from warpmeter.outputs.groups import Groups
from warpmeter.outputs.terminal.summary_groups import group_lines
from warpmeter.store.schemas import from_rows

READ, WRITTEN = "dram__bytes_read.sum", "dram__bytes_write.sum"
LOOP = [("tune", 900 * US), *[("a", 30 * US), ("b", 6 * US), ("c", 3 * US), ("d", US)] * 10]


def table(tables):
    views = views_of(tables)
    groups = Groups(views, "kernel"), Groups(views, "range")
    return [" ".join(line.split()) for line in group_lines(*views.rows("cells"), *groups, 200)]


def test_what_ran_outside_the_steps_is_left_out_and_named():
    _, a, _, c, _, note = table(run(*LOOP))
    assert (a, c) == ("1 a 10 300 us 75.0% 30 us", "3 c 10 30 us 7.5% 3 us")
    assert note.startswith(
        "In all: 400 us, in 40 launches. Left out: 900 us in 1 launch outside the 10 steady steps."
    )


def test_what_was_counted_there_keeps_its_row():
    assert (
        table(run(*LOOP, counters={"x.sum": [7] + [1] * 40}))[5]
        == "5 tune 1 900 us outside 900 us 7"
    )


def two_shapes(method):
    """The short launch moves 80% of an H100's 3.35 TB/s, and the long one has no values."""
    counters = {READ: [0, None], WRITTEN: [2.68e7, None]}
    tables = run(("k", 10 * US), ("k", 90 * US), counters=counters, gpu="H100 80GB HBM3")
    launches = [
        row | {"grid": [9999 + row["launch"], 1, 1]} for row in tables["launches"].to_pylist()
    ]
    metrics = [row | {"method": method} for row in tables["metrics"].to_pylist()]
    return tables | {
        "launches": from_rows("launches", launches),
        "metrics": from_rows("metrics", metrics),
    }


def test_a_sampled_figure_is_marked_with_the_time_that_it_covers():
    lines = table(two_shapes("sampled"))
    assert lines[1].endswith("dram 80% [10%] 2.68 TB/s [10%]")
    assert "A figure with [N%] is of only the launches that take N% of its row's time." in lines


def test_a_count_of_some_launches_comes_with_their_own_time():
    said = "The value is of 1 of 2 launches, which take 10% of the time and 10 us each."
    assert any(line.endswith(said) for line in table(two_shapes("counted")))
