"""The summary's verdict on a program's step: where its time goes, and what it achieves."""

from collections.abc import Sequence

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs import step_words as words
from warpmeter.outputs.step_words import achievements, headline, of_step, visible_parts
from warpmeter.outputs.terminal.layout import GUTTER, aligned, wrapped
from warpmeter.outputs.terminal.summary_ranks import rank_lines
from warpmeter.support.quantities import time_text

KINDS_SHOWN = 10


def step_lines(views: Views, run_id: str, width: int) -> list[str]:
    """The parts are those of the process that sets the pace."""
    verdicts = views.rows("step_verdicts", run_id)
    if not verdicts:
        return []
    first = verdicts[0]
    parts = [
        [time_text(part["time_ns"]), words.part_share(part), part["description"]]
        for part in visible_parts(views.rows("step_parts", run_id), first)
    ]
    slow = words.slow_sentences(views.rows("slow_steps", run_id), first)
    return [
        *wrapped(headline(first, is_alone=len(verdicts) == 1), width),
        *aligned(parts, {2}, GUTTER),
        *wrapped(" ".join(achievements(first)), width),
        *_kind_lines(of_step(views.rows("step_kinds", run_id), first)),
        *(line for sentence in slow for line in wrapped(sentence, width)),
        *rank_lines(views, run_id, verdicts, width),
    ]


def _kind_lines(kinds: Sequence[Row]) -> list[str]:
    if len(kinds) < 2:
        return []
    is_timed = any(one["untraced_ns"] for one in kinds[:KINDS_SHOWN])
    names = ["untraced"] * is_timed + ["median", "p99", "kernels", "idle"]
    rows = [["kind", "steps", "share", *names, "launches", ""]]
    for one in kinds[:KINDS_SHOWN]:
        times = ("" if (ns := one[f"{name}_ns"]) is None else time_text(ns) for name in names)
        counts = str(one["kind"]), f"{one['steps']:,}", f"{one['share']:.0%}"
        rows.append([*counts, *times, f"{one['launches']:,.0f}", one["description"]])
    rest = len(kinds) - KINDS_SHOWN
    return [
        "Steps by what they launch, with the mean time of kernels and of idling:",
        *aligned(rows, {len(rows[0]) - 1}, GUTTER),
        *["Untraced is the median of later steps, with tracing off."] * is_timed,
        *[f"and {rest:,} more, in step_kinds"] * (rest > 0),
    ]
