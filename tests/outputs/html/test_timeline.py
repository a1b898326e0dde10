"""The timeline and the tree of modules, driven in a real browser."""

import pytest
from made_host import Program
from made_tables import MS, US, run, samples, store
from made_traces import pytorch_trace

from warpmeter.outputs.html import write_report
from warpmeter.outputs.html.timeline import counters, section
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows
from warpmeter.workflows.importing import import_files

HOSTILE = "</script><img src=x onerror=alert(1)>{{7*7}}"
# The canvas's margin for titles, and the middle of a device's first stream when it has no ranges.
LEFT, STREAM_Y, ROW, STEPS = 104, 56, 22, 18
PHONE_LEFT = 76
FILLED = """(canvas, [x, y]) =>
  canvas.getContext("2d").getImageData(x, y, 1, 20).data
    .reduce((sum, value, i) => sum + (i % 4 === 3) * value, 0) / 255 / 20"""


class Timeline:
    def __init__(self, page):
        self.page = page
        self.canvas = page.locator("#timeline canvas:visible")
        page.wait_for_selector("#timeline canvas[data-to]:visible")
        self.canvas.scroll_into_view_if_needed()

    def shown(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return tuple(float(self.canvas.get_attribute(f"data-{end}")) for end in ("from", "to"))

    def press(self, name):
        self.page.locator("#timeline").get_by_role("button", name=name, exact=True).click()
        return self.shown()

    def at(self, ns, y):
        opens, closes = self.shown()
        width = self.canvas.bounding_box()["width"] - LEFT
        return {"x": LEFT + width * (ns - opens) / (closes - opens), "y": y}

    def details(self, ns, y):
        self.canvas.hover(position=self.at(ns, y))
        return self.tip()

    def tip(self):
        return self.page.locator("#timeline [role=status] .tip:visible div").all_inner_texts()

    def type(self, *keys):
        for key in keys:
            self.canvas.press(key)
        return self.tip()

    def swipe(self, *fingers):
        """Each finger goes from one x to another, on the first stream."""
        box, session = self.canvas.bounding_box(), self.page.context.new_cdp_session(self.page)
        for kind, end in (("touchStart", 0), ("touchMove", 1)):
            points = [{"x": box["x"] + one[end], "y": box["y"] + STREAM_Y} for one in fingers]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return self.shown()


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results")


@pytest.fixture
def timeline(results, open_page):
    def opened(*runs, **screen):
        return Timeline(open_page(write_report(results, store(results, *runs)), **screen))

    return opened


@pytest.fixture
def traced(results, open_page, tmp_path):
    experiment = import_files([pytorch_trace(tmp_path / "step.json")], results)
    return Timeline(open_page(write_report(results, experiment)))


def test_the_pointer_names_a_kernel_and_a_gap_as_plain_text(timeline):
    view = timeline(run(("first", 2 * MS), (HOSTILE, MS, 3 * MS)))
    assert view.details(MS, STREAM_Y) == ["first", "2 ms at 0 us"]
    assert view.details(5.5 * MS, STREAM_Y) == [HOSTILE, "1 ms at 5.000 ms"]
    assert view.details(3 * MS, STREAM_Y + ROW) == ["idle: unknown", "3 ms at 2.000 ms"]
    assert view.details(3 * MS, STREAM_Y) == []


def test_buttons_keys_the_wheel_and_dragging_move_the_view(timeline):
    view = timeline(run(("first", 2 * MS), ("second", 2 * MS, 4 * MS)))
    near = lambda *ms: pytest.approx([each * MS for each in ms], abs=20 * US)  # noqa: E731
    assert view.press("Zoom in") == near(2, 6)
    view.canvas.press("ArrowRight")
    assert view.shown() == near(2.8, 6.8)
    view.canvas.drag_to(
        view.canvas, source_position=view.at(4 * MS, 10), target_position=view.at(5 * MS, 10)
    )
    assert view.shown() == near(1.8, 5.8)
    assert view.press("Reset") == near(0, 8)
    view.canvas.click(position=view.at(6 * MS, 10))
    view.page.mouse.wheel(0, -200)
    view.page.wait_for_function("() => document.querySelector('#timeline canvas').dataset.from > 1")
    assert view.shown() == near(3, 7)
    view.canvas.dblclick(position=view.at(5 * MS, STREAM_Y + ROW))
    assert view.shown() == near(0, 8)
    assert view.press("kernel") == near(0, 4)


def test_the_keyboard_alone_reaches_every_span(timeline):
    view = timeline(run(("first", 3 * MS), ("second", MS, MS), ("third", MS, 100 * MS)))
    assert view.type("ArrowDown") == ["second", "1 ms at 4.000 ms"]
    assert view.type("ArrowLeft", "ArrowLeft")[0] == "first"
    assert view.type("ArrowDown") == ["idle: unknown", "1 ms at 3.000 ms"]
    view.type("Enter")
    assert view.shown() == (2.5 * MS, 4.5 * MS)
    assert view.type("ArrowUp", "ArrowRight")[0] == "third"
    assert view.shown() == (104 * MS, 106 * MS)
    assert view.type("Escape") == []


def test_a_finger_that_slips_still_names_a_span_and_two_fingers_zoom(timeline):
    view = timeline(run(("first", MS), ("second", US, 4 * MS), ("third", MS, 4 * MS)), phone=True)
    middle = (PHONE_LEFT + view.canvas.bounding_box()["width"]) / 2
    whole = view.shown()
    assert view.swipe((middle + 3, middle + 9)) == whole
    assert view.tip() == ["second", "1 us at 5.000 ms"]
    view.page.get_by_role("button", name="Next span").tap()
    assert view.tip()[0] == "third"
    opens, closes = view.swipe((middle - 40, middle - 80), (middle + 40, middle + 80))
    assert closes - opens == pytest.approx(5 * MS, rel=0.01)


def test_among_many_launches_a_pixel_shows_its_busy_share_and_each_can_be_found(timeline):
    kernels = [("tiny", US, 3 * US)] * 25_000
    view = timeline(run(*kernels, ("needle", 2 * US, 3 * US), *kernels))
    view.press("All")
    y = STREAM_Y + STEPS
    assert view.canvas.evaluate(FILLED, [LEFT + 7, y - 10]) == pytest.approx(0.25, abs=0.02)
    view.press("kernel")
    assert view.details(100_004 * US, y) == ["needle", "2 us at 100.003 ms"]


def test_a_traced_step_has_ranges_modules_and_causes(traced):
    below_ranges = STREAM_Y + 3 * 18
    assert traced.details(50 * US, below_ranges) == [
        *("gemm<16>", "100.3 us at 0 us", "ProfilerStep", "aten::addmm", "Net_0.Linear_0"),
        *("forward", "model.py:30"),
    ]
    assert traced.details(150 * US, below_ranges + ROW)[0] == "idle: launching"
    assert "launching too slowly" in traced.page.locator(".idle-causes").inner_text()
    rows = traced.page.locator("#modules :is(summary, .leaf)").all_inner_texts()
    assert [" ".join(row.split()) for row in rows] == [
        "Net_0 300.2 us 96.8% 200 us 2",
        "Linear_0 300.2 us 96.8% 300.2 us 200 us 2",
        "(no module) 10 us 3.2% 10 us 1",
    ]


def test_what_the_host_did_has_a_section_and_a_row(timeline):
    """Between two kernels of 5 ms, it loads data for 40 ms."""
    program = Program()
    for name in ("first", "second"):
        program.launch(5 * MS, name)
        program.now += 45 * MS
    sample = {"helper": False, "thread": 1, "stands_for_ns": MS, "stack": 0, "state": "python"}
    program.rows["host_samples"] = [sample | {"time_ns": ms * MS} for ms in range(1, 50)]
    tables = {view: from_rows(view, rows, process=0) for view, rows in program.rows.items()}
    frame = {"stack": 0, "function": "load", "file": "data.py", "line": 4, "owner": "user"}
    view = timeline(run() | tables | {"host_stacks": from_rows("host_stacks", [frame])})
    amount, share, _, words = view.page.locator("#host .parts > *").all_inner_texts()
    assert (amount, share) == ("40 ms", "80%")
    assert "load" in words and "data.py:4" in words
    assert "load" in view.type(*["ArrowDown"] * 3)[0]


def test_it_fits_a_phone_and_follows_the_colour_scheme(traced):
    page = traced.page
    page.set_viewport_size({"width": 400, "height": 800})
    for name in ("#timeline", "#modules"):
        assert page.eval_on_selector(name, "e => e.scrollWidth <= e.clientWidth")
    traced.shown(), traced.shown()
    light = traced.canvas.evaluate("canvas => canvas.toDataURL()")
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(
        "light => document.querySelector('#timeline canvas').toDataURL() != light", arg=light
    )


def test_counters_are_rates_and_a_merged_sample_never_hides_a_lost_one(timeline, monkeypatch):
    monkeypatch.setattr(counters, "MOST_SAMPLES", 3)
    read = samples("dram__bytes_read.sum", MS, [1e9, 2e9, 5e8, None, 3e9, 3e9], run_id="r")
    view = timeline(run(("copy", 6 * MS), run_id="r") | {"counter_samples": read})
    assert view.details(0.5 * MS, STREAM_Y + ROW)[:2] == ["1500 GB/s, sampled", "2 ms at 0 us"]
    assert view.details(2.5 * MS, STREAM_Y + ROW)[0] == "500 GB/s, sampled"
    assert view.details(3.5 * MS, STREAM_Y + ROW) == []


def test_each_cell_has_its_own(timeline):
    view = timeline(run(("a", MS), params={"N": 1}), run(("b", 9 * MS), params={"N": 2}))
    view.page.get_by_label("Cell of the timeline").select_option(index=1)
    assert Timeline(view.page).details(5 * MS, STREAM_Y)[0] == "b"


@pytest.mark.parametrize(("limit", "value"), [("PAGE_SPANS", 1000), ("PAGE_BYTES", 3000)])
def test_a_run_that_does_not_fit_is_cut_and_says_so(timeline, monkeypatch, limit, value):
    monkeypatch.setattr(section, limit, value)
    view = timeline(run(*[("k", 1000 + n**3 % 997, 1000 + n**2 % 991) for n in range(4000)]))
    opens, closes = view.press("All")
    assert closes - opens < 6 * MS
    assert "room for part of this run" in view.page.locator("#timeline").inner_text()


def test_steps_are_marked_and_ranges_of_one_name_stay_apart(timeline, capture_tables):
    view = timeline(capture_tables("idle/item"))
    opens, closes = view.shown()
    halves = [opens + at * (closes - opens) for at in (0.25, 0.75)]
    first, second = (view.details(at, STREAM_Y) for at in halves)
    assert int(second[0].removeprefix("step ")) == int(first[0].removeprefix("step ")) + 1
    assert first[-1] == second[-1] == "steady"
    first, second = (view.details(at, STREAM_Y + STEPS) for at in halves)
    assert first[0] == second[0] == "step"
    assert first[1] != second[1]
