"""The summary's lines on what the host did while the GPU waited."""

from warpmeter.analyses.views import Views
from warpmeter.outputs.host_words import host_amount, host_heading, launching_words, leading_rows
from warpmeter.outputs.terminal.layout import GUTTER, aligned, wrapped


def host_lines(views: Views, run_id: str, width: int) -> list[str]:
    lines, host_time = [], views.rows("host_time", run_id)
    if leading := leading_rows(host_time):
        rows = [[f"{r['share']:.0%}", host_amount(r), r["description"]] for r in leading]
        lines += [host_heading(host_time), *aligned(rows, {2}, GUTTER)]
    causes = [row for row in views.rows("idle_causes", run_id) if row["cause"] == "launching"]
    waiting = {row["device"] for row in views.rows("activity", run_id) if row["host_bound"]}
    if any(row["device"] in waiting and row["share"] >= 1 / 4 for row in causes):
        lines += wrapped(launching_words(views.rows("host_groups", run_id)), width)
    return lines
