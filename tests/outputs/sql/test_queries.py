import duckdb
import numpy as np
import pytest
from made_tables import run, store
from scipy import stats

from warpmeter.outputs.sql.connection import connect
from warpmeter.outputs.sql.queries import FOLDER, QUERIES, create_views
from warpmeter.store.results import Results


def rows(results, query):
    return connect(results).sql(query).fetchall()


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 7, 10, 31, 200])
def test_intervals_and_spread_agree_with_scipy(count):
    values = np.random.default_rng(count).normal(100, 5, count)
    connection = duckdb.connect()
    create_views(connection)
    interval, spread = connection.execute(
        "select median_interval(xs), spread(xs) from (select ? as xs)", [values.tolist()]
    ).fetchone()
    test = stats.quantile_test(values) if count >= 6 else stats.ttest_1samp(values, 0)
    assert [interval["low"], interval["high"]] == pytest.approx(list(test.confidence_interval()))
    assert spread == pytest.approx(stats.iqr(values))


def test_every_query_is_listed_and_runs_on_an_empty_folder(tmp_path):
    assert {path.stem for path in FOLDER.glob("*.sql")} == {*QUERIES, "macros"}
    assert [rows(Results(tmp_path), f"from {name}") for name in QUERIES] == [[]] * len(QUERIES)


def test_slowest_kernels_adds_launches_and_takes_the_median_of_repeats(tmp_path):
    results = Results(tmp_path)
    store(results, *(run(("a", 25), ("b", t), ("b", t), ("b", t)) for t in (24, 25, 90)))
    found = rows(results, "select kernel, launches, total_ns, share from slowest_kernels")
    assert found == [("b", 3, 75, 0.75), ("a", 1, 25, 0.25)]


def test_a_kernels_median_is_no_mean_and_many_launches_of_one_run_give_no_interval(tmp_path):
    results = Results(tmp_path)
    store(results, run(*[("k", 10), ("k", 10), ("k", 40)] * 30))
    found = rows(results, "select runs, median_ns, mean_ns, low_ns from kernel_times")
    assert found == [(1, 10, 20, None)]


def test_cuda_changes_puts_versions_in_numeric_order(tmp_path):
    def built(cuda, registers, spilled, instructions, time):
        columns = {"registers": registers, "local_bytes": spilled}
        counters = {"smsp__inst_executed.sum": [instructions]}
        return run(("k", time), cuda=cuda, counters=counters, launch_columns=columns)

    results = Results(tmp_path)
    store(results, built("12.10", 40, 16, 1100, 125), built("12.6", 32, 0, 1000, 100))
    query = (
        "select cuda_before, cuda, registers - registers_before, local_bytes - local_bytes_before, "
        "instructions - instructions_before, duration_change_pct from cuda_changes"
    )
    assert rows(results, query) == [("12.6", "12.10", 8, 16, 100, 25)]
