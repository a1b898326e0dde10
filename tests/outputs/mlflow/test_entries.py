import pytest
from made_tables import MS, US, run, store

from warpmeter.analyses.views import Views
from warpmeter.outputs.mlflow import values as module
from warpmeter.outputs.mlflow.entries import entries
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows


@pytest.fixture
def mirror(tmp_path):
    results = Results(tmp_path)

    def entries_of(*runs):
        experiment = store(results, *runs, name="tiles")
        return entries(Views(results, experiment), experiment)

    return entries_of


def tile(size, time_us, **columns):
    return run((f"gemm<{size}>", time_us * US), params={"TILE": size}, program="gemm", **columns)


def test_a_sweep_shares_keys_and_names_its_best(mirror):
    parent, cells = mirror(tile(16, 200), tile(32, 100), tile(64, 1, status="failed", gpu=None))

    assert [cell.name for cell in cells] == ["gemm TILE=16", "gemm TILE=32 (best)", "gemm TILE=64"]
    assert [cell.params["TILE"] for cell in cells] == ["16", "32", "64"]
    assert [cell.metrics.get("gemm/duration_ns") for cell in cells] == [200_000, 100_000, None]
    assert [cell.metrics.get("rank") for cell in cells] == [2, 1, None]
    assert [cell.failed for cell in cells] == [False, False, True]
    assert cells[0].tags["template/gemm"] == cells[0].tags["kernel/gemm_16"] == "gemm<16>"
    assert (parent.name, parent.tags["best/gemm"]) == ("e001 tiles", "TILE=32")


def test_a_lone_cell_is_the_experiments_run_and_leads_with_its_step(mirror, stepping):
    cell, children = mirror(stepping(4))

    assert (cell.name, cell.params["program"], children) == ("e001 tiles", "app", [])
    assert next(iter(cell.metrics)) == "step_ns"
    figures = [cell.metrics[key] for key in ("step_ns", "step/kernels_ns", "step/idle_ns")]
    assert figures == [4 * MS, 3 * MS, 1 * MS]
    assert cell.metrics["busy_share"] == pytest.approx(0.75)
    assert "step/untraced_ns" not in cell.metrics


def test_a_kernel_has_one_key_whatever_else_ran(mirror):
    add, scale, fill = (f"at::each<4, at::{name}<float const*>>" for name in ("add", "mul", "fill"))
    jobs = [add], [add, scale], [add, scale, fill, "at::each<4, at::add<float const>>"]

    cells = [mirror(run(*((name, 5) for name in kernels)))[0] for kernels in jobs]

    keys = [{name: tag for tag, name in cell.tags.items() if "kernel/" in tag} for cell in cells]
    assert keys[0].items() < keys[1].items() < keys[2].items()
    assert len(set(keys[2].values())) == 4


def test_a_disturbed_cell_cannot_sort_to_the_top(mirror):
    _, (quick, _) = mirror(tile(16, 1, disturbed=True), tile(32, 100))

    assert "time_ns" not in quick.metrics
    assert (quick.tags["verdict"], quick.tags["reason"]) == ("excluded", "disturbed")


def test_names_hold_only_the_axes_that_vary(mirror):
    _, cells = mirror(
        run(("k", 9 * US), cell_id="a", cupti="12.6.80", api="range", boundary="none"),
        run(("k", 5 * US), cell_id="b", cupti="13.0.85", api="range", boundary="push_pop"),
    )

    assert [cell.name for cell in cells] == [
        "app cupti=12.6.80 boundary=none",
        "app cupti=13.0.85 boundary=push_pop",
    ]


def test_a_value_is_the_median_over_repeats_of_the_mean_over_launches(mirror):
    repeats = [run(("k", 1), ("k", 3), counters={"c.sum": [n, n + 2]}) for n in (10, 20, 90)]

    cell, _ = mirror(*repeats)

    assert (cell.metrics["k/c.sum"], cell.metrics["k/duration_ns"]) == (21, 2)
    assert len(cell.run_ids) == 3


def test_a_value_that_some_launch_lacks_is_left_out(mirror):
    cell, _ = mirror(run(("k", 1), ("k", 1), counters={"a": [5, None], "b": [0, 0]}))

    assert ("k/a" in cell.metrics, cell.metrics["k/b"]) == (False, 0)


def test_an_imported_summary_row_counts_for_all_its_launches(mirror):
    tables = run(("k", 10), ("k", 50), counters={"c": [1, 5]})
    rows = tables["launches"].to_pylist()
    tables["launches"] = from_rows("launches", [rows[0] | {"invocations": 3}, rows[1]])

    cell, _ = mirror(tables)

    assert [cell.metrics[f"k/{name}"] for name in ("launches", "duration_ns", "c")] == [4, 20, 2]


def test_every_analysis_reaches_its_key(mirror):
    def rows(view, *some):
        return {view: from_rows(view, some, run_id="r", launch=0, kernel="k")}

    tables = run(
        ("k", 10), run_id="r", origin="recorded", params={"gpu": 1}, compute_capability="9.0"
    )
    tables |= rows("regions", {"region": "loop 1", "metric": "inst_executed", "sum": 7})
    tables |= rows("projections", {"target": "h200", "projected_ns": 8})
    tables |= rows("derived", {"metric": "ipc", "value": 1.5})
    wgmma = {"launch": 0, "metric": "sm__sass_data_bytes_mem_shared_op_gmma.sum", "value": 64}
    step = {"range_name": "step", "metric": "c", "value": 3}
    tables["metrics"] = from_rows("metrics", [wgmma, step], run_id="r")
    tables["findings"] = from_rows("findings", [{"code": "host-bound"}], run_id="r")

    cell, _ = mirror(tables)

    assert cell.metrics.items() >= {
        ("k/regions/loop 1/inst_executed", 7),
        ("k/shared_memory/total_bytes", 64),
        ("k/shared_memory/complete", 0),
        ("k/projected/h200/duration_ns", 8),
        ("projected/h200/time_ns", 8),
        ("k/derived/ipc", 1.5),
        ("ranges/step/c", 3),
    }
    assert (cell.params["origin"], cell.tags["findings"][:10]) == ("recorded", "host-bound")
    assert (cell.params["param/gpu"], cell.params["gpu"]) == ("1", "NVIDIA H100")
    assert cell.name == "e001 tiles (recorded)"


def test_past_the_limit_the_slowest_kernels_are_kept_and_the_rest_counted(mirror, monkeypatch):
    monkeypatch.setattr(module, "MOST_KERNELS", 2)

    cell, _ = mirror(run(("a", 5), ("b", 4), ("b", 4), ("c", 6)))

    assert {key for key in cell.metrics if "duration" in key} == {"b/duration_ns", "c/duration_ns"}
    assert cell.tags["kernels_left_out"] == "1"
