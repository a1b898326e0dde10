"""The summary's lines on what the host did while the GPU waited."""

from warpmeter.analyses.views import Views
from warpmeter.outputs.host_words import host_amount, host_heading, launching_words, leading_rows
from warpmeter.outputs.terminal.layout import GUTTER, aligned, wrapped


def host_lines(views: Views, run_id: str, width: int) -> list[str]:
    host_time, steps = views.rows("host_time", run_id), views.rows("step_verdicts", run_id)
    lines = []
    if leading := leading_rows(host_time, steps):
        rows = [[f"{r['share']:.0%}", host_amount(r), r["description"]] for r in leading]
        lines += [host_heading(host_time, steps), *aligned(rows, {2}, GUTTER)]
    return lines + wrapped(launching_words(views.rows("host_groups", run_id), steps), width)
