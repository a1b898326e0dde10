"""The report as a user meets it: in a real browser."""

import pytest
from made_tables import US, run, store

from warpmeter.outputs.html import write_report
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows
from warpmeter.workflows.projecting.project import project

H100 = "NVIDIA H100 80GB HBM3"
HOSTILE = "</script><img src=x onerror=alert(1)>{{7*7}}"
ROWS = "#table-kernels tr[data-row]"


def names(page):
    return page.locator(f"{ROWS} td.name").all_inner_texts()


def traces(page, chart):
    page.wait_for_selector(f"#chart-{chart} .point")
    return {t["name"]: t for t in page.eval_on_selector(f"#chart-{chart} .plot", "p => p.data")}


def counted(*kernels, **columns):
    """Each launch moves 200 MB and runs a million warp-wide multiply-adds."""
    values = {
        "dram__bytes_read.sum": 1e8,
        "dram__bytes_write.sum": 1e8,
        "smsp__inst_executed.sum": 2e6,
        "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": 32e6,
    }
    counters = {metric: [value] * len(kernels) for metric, value in values.items()}
    return run(*kernels, counters=counters, gpu=H100, **columns)


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path)


def test_the_kernel_table_sorts_filters_and_opens(results, open_page):
    kernels = [("slow", 2000 * US), ("often", 300 * US), ("often", 300 * US), ("tiny", 90 * US)]
    counters = {"smsp__inst_executed.sum": [2e6] * 4}
    tables = run(*kernels, counters=counters, launch_columns={"registers": 40})
    page = open_page(write_report(results, store(results, tables)))
    assert names(page) == ["slow", "often", "tiny"]
    page.get_by_role("button", name="Launches").click()
    assert names(page)[0] == "often"
    for _ in range(2):
        page.get_by_role("button", name="Mean").click()
    assert names(page) == ["tiny", "often", "slow"]
    page.locator("#table-kernels input").fill("OFT")
    assert names(page) == ["often"]
    page.locator(ROWS).click()
    details = " ".join(page.locator(".details").inner_text().split())
    assert "Registers a thread 40" in details
    assert "smsp__inst_executed.sum 2,000,000 4,000,000" in details


def test_the_roofline_has_source_and_target_and_a_point_opens_its_row(results, open_page):
    experiment = store(results, counted(("copy", 80 * US)))
    project(results, experiment, ["h200", "t4"])
    page = open_page(write_report(results, experiment))
    assert "host time is not modelled" in page.locator("#projection").inner_text()
    page.get_by_label("Devices").select_option("h100 to t4")
    drawn = traces(page, "roofline")
    assert (drawn["h100"]["x"], drawn["h100"]["y"]) == ([0.32], [pytest.approx(8e11)])
    # A T4 has a tenth of an H100's bandwidth.
    assert 5 < drawn["h100"]["y"][0] / drawn["t4, projected"]["y"][0] < 15
    assert {"h100 roofs", "t4 roofs"} < drawn.keys()
    page.locator("#chart-roofline .scatterlayer .point").first.click(force=True, delay=100)
    assert page.locator(".details .whole-name").inner_text() == "copy"


def test_a_sweep_names_its_best_cell_and_plots_any_quantity(results, open_page):
    runs = [
        counted((f"gemm<{tile}>", (time + noise) * US), params={"TILE": tile})
        for tile, time in {8: 300, 16: 200, 32: 100}.items()
        for noise in (-1, 0, 1)
    ]
    failed = run(params={"TILE": 64}, status="failed", reason="too many threads", gpu=H100)
    page = open_page(write_report(results, store(results, *runs, failed)))
    assert page.locator(".card.result b").all_inner_texts() == ["TILE=32"]
    assert "too many threads" in page.locator("#table-ranking").inner_text()
    line = traces(page, "sweep")["gemm"]
    assert line["x"] == ["8", "16", "32", "64"]
    assert line["y"] == pytest.approx([300e-6, 200e-6, 100e-6, None])
    assert line["error_y"]["array"][0] == pytest.approx(2.484e-6, rel=1e-3)
    page.locator("#chart-sweep").get_by_label("Quantity").select_option("dram__bytes_read.sum")
    assert traces(page, "sweep")["gemm"]["y"] == [1e8, 1e8, 1e8, None]


def test_the_history_follows_one_name_and_all_names_stay_text(results, open_page):
    store(results, run((HOSTILE, 70 * US), params={"P": "plain"}, cuda="12.6"), name=HOSTILE)
    store(results, run((HOSTILE, 99 * US)), name="other")
    runs = [counted((HOSTILE, 80 * US), params={"P": value}) for value in (HOSTILE, "plain")]
    for tables in runs:
        line = {"launch": 0, "kernel": HOSTILE, "file": HOSTILE, "line": 1, "source": HOSTILE}
        tables["lines"] = from_rows("lines", [{**line, "inst_executed": 5}])
    page = open_page(write_report(results, store(results, *runs, name=HOSTILE)))
    assert names(page) == [HOSTILE, HOSTILE]
    assert page.locator("#source .code").first.inner_text() == HOSTILE
    assert HOSTILE in page.locator("#chart-sweep .xtick").all_text_contents()
    lines = traces(page, "history").values()
    (line,) = (one for one in lines if "P=plain" in one["name"])
    assert (line["x"], line["y"]) == (["e001", "e003"], pytest.approx([70e-6, 80e-6]))
    assert page.locator("main img, main script").count() == 0


def test_real_captures_fill_the_source_and_shared_memory_sections(
    results, open_page, capture_tables
):
    captures = (capture_tables(name) for name in ("regions/two_loops", "shared_memory/wgmma"))
    page = open_page(write_report(results, store(results, *captures)))
    # 32 warps, each of which multiplies 100,000 times.
    loop = (
        page.locator("#source .row", has_text="value *= shrink").locator("span").nth(2).inner_text()
    )
    assert int(loop.replace(",", "")) == pytest.approx(3_200_000, rel=0.01)
    assert traces(page, "shared")["wgmma"]["x"] == [256_000]


def test_a_figure_says_how_many_launches_it_is_of(results, open_page):
    kernels = [("fill", 10 * US)] * 3 + [("fill", 70 * US)]
    shapes = {"grid": [[1, 1, 1]] * 3 + [[9, 1, 1]]}
    tables = run(*kernels, counters={"dram__bytes_write.sum": [1e7] * 3 + [None]})
    place = tables["launches"].schema.get_field_index("grid")
    tables["launches"] = tables["launches"].set_column(place, "grid", [shapes["grid"]])
    report = write_report(results, store(results, tables))
    page = open_page(report)
    page.locator(ROWS).click()
    row = page.locator(".details tr", has_text="dram__bytes_write.sum").locator("td")
    assert row.all_inner_texts()[1:] == [
        *("10,000,000", ""),
        "of 3 of 4 launches, which take 30% of the time and 10 us each; the passes differ",
    ]
