"""The summary's lines on a job's ranks: their spread, who is late, and their collectives."""

from collections.abc import Sequence

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs import rank_words as words
from warpmeter.outputs.terminal.layout import GUTTER, aligned, wrapped
from warpmeter.support.labels import rank_label
from warpmeter.support.quantities import time_text

# More ranks are shown by their spread.
RANKS_SHOWN = 8


def rank_lines(views: Views, run_id: str, verdicts: Sequence[Row], width: int) -> list[str]:
    if len(verdicts) == 1 and not verdicts[0]["communication_ns"]:
        return []
    if len(verdicts) > RANKS_SHOWN:
        lines = aligned(words.spread_cells(views.rows("rank_spread", run_id)), {0, 3, 5}, GUTTER)
    else:
        rows = [["", "step", "kernels", "communication", "hidden"]]
        for one in verdicts:
            times = (time_text(one[f"{name}_ns"]) for name in ("mean", "kernels", "communication"))
            hidden = "" if one["overlap"] is None else f"{one['overlap']:.0%}"
            rows.append([rank_label(one), *times, hidden])
        lines = aligned(rows, {0}, GUTTER)
    for sentence in words.straggler_sentences(views.rows("stragglers", run_id), verdicts):
        lines += wrapped(sentence, width)
    if totals := views.rows("collective_totals", run_id):
        lines += aligned(words.collective_cells(totals), {0, 7}, GUTTER)
    return ["", *lines, *wrapped(words.clock_sentence(views.rows("clocks", run_id)), width)]
