"""The report leads with the answer: in a real browser, at both widths and in a frame."""

import random
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from made_host import Program
from made_tables import MS, US, run, store

from benchmarks.advice_pairs import KEPT, peer_files, replay
from warpmeter.outputs.html import write_report
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows
from warpmeter.support.findings import finding
from warpmeter.workflows.importing import import_files

ROWS = "#table-kernels tr[data-row]"
# As MLflow shows an artifact.
FRAME = """html => {
  const frame = Object.assign(document.createElement("iframe"), { width: 1100, height: 600 });
  frame.sandbox = "allow-scripts";
  frame.src = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  document.body.replaceChildren(frame);
}"""


@pytest.fixture(scope="module")
def ladder(tmp_path_factory):
    views = replay(KEPT / "sgemm.zip", Results(tmp_path_factory.mktemp("ladder")))
    return write_report(views.results, views.experiment)


@pytest.fixture(scope="module")
def alone(ladder, open_shared_page, tmp_path_factory):
    """Without the files beside it."""
    return open_shared_page(Path(shutil.copy(ladder, tmp_path_factory.mktemp("alone"))))


@pytest.fixture
def page(alone):
    alone.evaluate("document.querySelectorAll('[aria-expanded=true]').forEach(row => row.click())")
    return alone


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    runs = [run(("k", US), cupti="13.0.85", ranges=2)]
    for api in ("range", "legacy"):
        failing = {"status": "empty", "reason": "no-push-pop", "ranges": 0, "cell_id": api}
        empty = run(("k", US), cupti="12.6.80", api=api, **failing)
        found = asdict(finding("no-push-pop", "2 kernels")) | {"fix": f"Mend the {api} calls."}
        run_id = empty["runs"]["run_id"][0].as_py()
        runs.append(empty | {"findings": from_rows("findings", [found], run_id=run_id)})
    results = Results(tmp_path_factory.mktemp("matrix"))
    return write_report(results, store(results, *runs))


def sections(page):
    return page.locator("section h2").all_inner_texts()


def in_view(element):
    return element.evaluate(
        "e => { const { top } = e.getBoundingClientRect(); return 0 <= top && top < innerHeight }"
    )


def test_the_matrix_comes_first_and_a_red_cell_leads_to_its_fix(matrix, open_page):
    page = open_page(matrix)
    assert sections(page)[:2] == ["Matrix", "Findings"]
    assert page.locator(".card b").first.inner_text() == "1 of 3"
    assert finding("no-push-pop", "").message in page.locator("#matrix").inner_text()
    assert sorted(page.locator("#matrix td .badge").all_inner_texts()) == [
        *["0 ranges"] * 2,
        "2 ranges",
    ]
    for api in ("range", "legacy"):
        page.locator(".matrix tr", has=page.get_by_text(api, exact=True)).locator("a").click()
        assert f"Mend the {api} calls." in page.locator(".finding:target").inner_text()
    assert "app cupti=12.6.80 api=range" in page.locator("#findings").inner_text()
    page.set_viewport_size({"width": 400, "height": 800})
    assert_fits_a_phone(page)


def test_advice_comes_first_and_leads_to_the_kernels_page(page):
    assert sections(page)[0] == "Advice"
    assert page.locator(".card b").first.inner_text() == "uncoalesced-access"
    page.locator("#advice").get_by_role("link", name="sgemm_shared_tiles").click()
    details = page.locator(".details")
    assert in_view(details)
    for part in ("repeated-shared-loads", "FLOP/byte", "TFLOP/s", "Occupancy", "A warp's time"):
        assert part in details.inner_text()
    line = details.locator("details", has_text="sum += float(left[y][k])")
    line.locator("summary").click()
    assert "LDS" in line.inner_text()


def test_a_training_run_leads_with_its_step_and_says_who_launched_a_kernel(tmp_path, open_page):
    views = replay(KEPT.parent / "pytorch" / "resnet.zip", Results(tmp_path))
    page = open_page(write_report(views.results, views.experiment))
    assert sections(page)[:4] == ["Step", "Advice", "Operators", "Python lines"]
    # The program printed 38.46 ms a step.
    step_ms = re.search(r"takes ([\d.]+) ms", page.locator("#step b").inner_text())[1]
    assert float(step_ms) == pytest.approx(38.46, rel=0.05)
    assert "as sampled" in page.locator("#step").inner_text()
    assert page.locator("#operators td.place").first.inner_text() == "aten::convolution_backward"
    assert "resnet50.py:" in page.locator("#python-lines td.place").first.inner_text()
    page.get_by_role("button", name="step left out").click()
    assert "left out of the mean step" in page.locator("#timeline .tip").inner_text()
    notes = page.locator("#kernels .note").all_inner_texts()
    assert any(note.startswith("unwatched: ") and "Not ruled out" in note for note in notes)
    assert any(note.startswith("Left out: ") for note in notes)

    # The residual sums are in each of the numbered blocks.
    page.locator("#table-kernels input").fill("aten::add_")
    page.locator(ROWS).first.click()
    caller = page.locator(".callers tbody tr").first.locator("td").all_inner_texts()
    assert caller[0] == "aten::add_"
    assert re.fullmatch(r"ResNet\.layer\d\.N.*", caller[1])
    assert caller[2] == "samples/pytorch/resnet50.py:23"
    page.set_viewport_size({"width": 400, "height": 800})
    assert_fits_a_phone(page)


def test_a_server_has_its_kinds_of_steps_and_its_slow_one(open_page):
    program, chance = Program(scope="for 1 s"), random.Random(1)
    for number in range(200):
        program.call("cudaMalloc", 40 * MS if number == 60 else 100 * US, line=9)
        names, ns = chance.choice([("flash gemm", 300 * US), *[("paged gemv", 30 * US)] * 3])
        for kernel in ("embed", *f"norm {names} add norm mlp silu".split() * 4, "head", "argmax"):
            program.launch(ns, kernel, in_graph=ns < 100 * US)
        program.synchronize()
    views = program.views()
    page = open_page(write_report(views.results, views.experiment))
    assert page.locator("#step tbody tr").count() == 2
    assert re.search(r"took 4\d\.\d+ ms against the usual", page.locator("#step").inner_text())


def test_space_opens_a_row_without_scrolling(page):
    page.locator(ROWS).first.focus()
    before = page.evaluate("scrollY")
    page.keyboard.press("Space")
    assert page.locator(".whole-name").inner_text() == "sgemm_naive"
    assert page.evaluate("scrollY") == before


def test_a_row_leads_to_its_point_and_each_roof_has_its_own_label(page):
    page.locator(ROWS, has_text="sgemm_coalesced").click()
    page.get_by_role("link", name="Show its point").click()
    labels = page.locator("#chart-roofline .annotation-text")
    assert in_view(labels.filter(has_text="sgemm_coalesced"))
    # The data sheet of an H100 SXM has 34 TFLOP/s in FP64, and 67 in FP32.
    for name, peak in (("FP64", 34e12), ("FP32", 67e12)):
        height = page.eval_on_selector(
            "#chart-roofline .plot",
            """(plot, peak) => plot.getBoundingClientRect().top
              + plot._fullLayout.yaxis._offset + plot._fullLayout.yaxis.d2p(peak)""",
            peak,
        )
        box = labels.filter(has_text=name).bounding_box()
        assert box["y"] + box["height"] / 2 == pytest.approx(height, abs=3)


def test_an_imported_kernel_lists_none_of_nsight_computes_scratch_values(tmp_path):
    results = Results(tmp_path / "results")
    experiment = import_files([peer_files(KEPT, tmp_path) / "pairs.raw.csv"], results)
    first = write_report(results, experiment).read_text().partition("</template>")[0]
    listed = re.findall(r"<tr><td><code>(.*?)</code>", first)
    assert "dram__bytes_read.sum" in listed
    assert [name for name in listed if "_" in name and "__" not in name] == []


def assert_fits_a_phone(page):
    page.locator(f"{ROWS}[aria-expanded=false]").first.click()
    page.wait_for_function("() => document.documentElement.scrollWidth <= 400")
    too_wide = page.locator(".scroll").evaluate_all(
        "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
    )
    assert too_wide == 0


def test_on_a_phone_source_shows_the_code_and_a_chart_keeps_most_of_the_width(ladder, open_page):
    page = open_page(ladder, phone=True)
    assert_fits_a_phone(page)
    line = page.locator("#source .row:visible", has_text="sum += float(")
    code, count = (line.locator(part).first.bounding_box() for part in (".code", "[data-label]"))
    assert code["width"] > 280 and code["x"] + code["width"] <= 400
    assert count["y"] >= code["y"] + code["height"]
    page.wait_for_function(
        """() => { const width = document.querySelector(".plot")._fullLayout?.xaxis._length;
                   return 260 < width && width < 400 }"""
    )


def test_passed_on_alone_the_page_gives_its_tables_and_no_link_is_dead(ladder, page):
    page.locator(ROWS).first.click()
    targets = page.locator("a[href]").evaluate_all(
        "links => links.map(link => document.querySelector(link.getAttribute('href')))"
    )
    assert len(targets) > 5 and all(targets)
    files = sorted(path.name for path in ladder.parent.glob("*.csv"))
    assert sorted(page.locator("footer button").all_inner_texts()) == files
    with page.expect_download() as saved:
        page.locator("#kernels").get_by_role("button", name="kernels.csv").click()
    assert saved.value.suggested_filename == "kernels.csv"
    assert saved.value.path().read_bytes() == ladder.with_name("kernels.csv").read_bytes()


def test_dark_mode_follows_the_system_and_the_button_and_reaches_the_charts(page):
    paper = "color => document.querySelector('.plot').layout?.paper_bgcolor === color"
    page.wait_for_function(paper, arg="#fff")
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(paper, arg="#1a2029")
    page.get_by_role("button", name="Dark mode").click()
    page.wait_for_function(paper, arg="#fff")


def test_in_a_sandboxed_frame_links_scroll_and_none_leads_nowhere(matrix, browser):
    page = browser.new_page()
    page.route("**/*", lambda route: route.fulfill(body="<body>", content_type="text/html"))
    page.goto("http://localhost/")
    page.evaluate(FRAME, matrix.read_text(encoding="utf-8"))
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Runs", exact=True).click()
    assert in_view(frame.locator("#runs"))
    assert frame.get_by_role("button", name="kernels.csv").first.is_disabled()
    page.close()
