"""Each GPU's busy and idle time in the stretch, its causes, and the longest gaps."""

from collections.abc import Sequence

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.step_words import stretch_words, tracing_words
from warpmeter.outputs.terminal.layout import GUTTER, aligned, room_beside, wrapped
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import LEAST_SHARE, count_text, time_text

CAUSES_SHOWN = 4
# Of more devices, one gets its causes and gaps: that which sets the pace, or else the least busy.
DEVICES_IN_FULL = 2
DEVICES_SHOWN = 8


def timeline_lines(views: Views, run_id: str, width: int) -> list[str]:
    lines: list[str] = []
    causes, gaps = views.rows("idle_causes", run_id), views.rows("longest_gaps", run_id)
    shown = devices = views.rows("activity", run_id)
    if len(devices) > DEVICES_IN_FULL:
        pace = [row["device"] for row in views.rows("step_verdicts", run_id)[:1]]
        shown = [row for row in devices if row["device"] in pace]
        shown = shown or sorted(devices, key=lambda row: row["busy_share"])[:DEVICES_SHOWN]
    for activity in shown:
        device, (stretch,) = activity["device"], views.rows("stretch", run_id)
        lines += wrapped(_headline(activity, stretch), width)
        if len(devices) <= DEVICES_IN_FULL or activity is shown[0]:
            lines += _cause_lines([row for row in causes if row["device"] == device])
            lines += _gap_lines([row for row in gaps if row["device"] == device], width)
    rest = len(devices) - len(shown)
    return lines + [f"and {count_text(rest, 'more GPU')}, in the activity view"] * (rest > 0)


def _headline(activity: Row, stretch: Row) -> str:
    times = {name: activity[f"{name}_ns"] for name in ("busy", "idle", "unseen")}
    whole = max(sum(times.values()), 1)
    shares = ", ".join(
        f"{name} {ns / whole:.1%} ({time_text(ns)})"
        for name, ns in times.items()
        if ns or name != "unseen"
    )
    sentences = [
        f"GPU {activity['device'] or 0}: {shares} {stretch_words(stretch, activity)}.",
        "The run is host-bound." * activity["host_bound"],
        tracing_words(activity),
    ]
    return " ".join(filter(None, sentences))


def _cause_lines(causes: Sequence[Row]) -> list[str]:
    if all(row["cause"] == "unknown" for row in causes):
        return []
    rows = [
        [time_text(row["idle_ns"]), f"{row['share']:.0%}", row["description"]]
        for row in causes[:CAUSES_SHOWN]
        if row["share"] >= LEAST_SHARE
    ]
    return aligned([["idle time", "share", "cause"], *rows], {2}, GUTTER)


def _gap_lines(gaps: Sequence[Row], width: int) -> list[str]:
    if not gaps:
        return []
    times = [["longest gaps", "until"]]
    for gap in gaps:
        times += [[time_text(gap["duration_ns"]), time_text(gap["start_ns"] + gap["duration_ns"])]]
    room = room_beside(times, width - 2 * len(GUTTER)) // 2
    sides = [["previous kernel", "next kernel"]]
    sides += [[_side(gap, side, room) for side in ("previous", "next")] for gap in gaps]
    return aligned([a + b for a, b in zip(times, sides, strict=True)], {2, 3}, GUTTER)


def _side(gap: Row, side: str, width: int) -> str:
    nvtx = gap[f"{side}_nvtx"]
    where = f" [{short_name(nvtx, width // 2)}]" if nvtx else ""
    return short_name(gap[side], width - len(where)) + where
