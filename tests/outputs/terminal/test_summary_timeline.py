from made_tables import MS, run
from stored_tables import views_of

from warpmeter.outputs.html import write_report
from warpmeter.outputs.terminal.summary_timeline import timeline_lines


def lines(views):
    return timeline_lines(views, views.experiment.run_ids[0], 500)


def test_the_largest_cause_and_its_line_follow_the_busy_figure(capture_tables):
    headline, titles, first, *_ = lines(views_of(capture_tables("idle/item")))
    assert headline.startswith("GPU 0: busy") and titles.split()[-1] == "cause"
    assert first.endswith("synchronization (cuStreamSynchronize) at samples/idle/item.py:17")


def test_the_terminal_and_the_page_call_tracings_share_an_estimate():
    """19 launches follow the first."""
    views = views_of(run(*[("add", MS, MS)] * 20, tracing_ns_per_launch=2500.0))
    assert "not measured, perhaps 47.5 us." in lines(views)[0]
    page = write_report(views.results, views.experiment).read_text()
    assert "not measured, perhaps 47.5 us." in page


def test_what_is_not_known_is_not_listed():
    text = " ".join(lines(views_of(run(*[("add", MS, MS)] * 20))))
    assert "tracing" not in text and "cause" not in text
