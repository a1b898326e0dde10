"""A comparison for people: in the terminal, or as Markdown for a pull request."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from warpmeter.analyses.comparison import Change, Comparison, Gate, Outcome, Status
from warpmeter.outputs.groups import short_labels
from warpmeter.outputs.leading_metrics import leading_metrics
from warpmeter.outputs.terminal.layout import GUTTER, aligned, printable, room_beside, wrapped
from warpmeter.support.quantities import number_text, time_text
from warpmeter.support.quantity_names import DURATION, STEP, TIMES, UNMATCHED, WHOLE_PROGRAM

HEADINGS = ("before", "after", "change", "95% interval", "verdict")
ADVICE_HEADINGS = ("advice", "in", "now", "predicted", "interval", "saved")
GATE_WORDS: dict[Status, str] = {
    "passed": "passed",
    "unsettled": "is unsettled",
    "failed": "failed",
}
FLAGS: dict[Outcome | None, str] = {"fail": ", FAILS", "unsettled": ", UNSETTLED"}
# Enough to explain a change. `--format csv` has them all.
COUNTERS_SHOWN = 6
# Beyond this many kernels in a cell, those that did not change are only counted.
KERNELS_SHOWN = 12
UNCLEAR_SHOWN = 5
# Exact counts of library kernels wander by a few in a million, which explains nothing.
SMALLEST_MOVE_PERCENT = 0.1
MARKDOWN_NAME_WIDTH = 80
ADVICE_NAME_WIDTH = 36
# `--advice --format csv` has it all.
ADVICE_SHOWN = 12
NOISE_REMARKS = {
    "learned": "A side has one run, so noise is learned from how the {}s scatter.",
    "assumed": "A side has one run, so run-to-run noise is assumed and not measured.",
}


@dataclass(frozen=True)
class _Line:
    name: str
    cells: tuple[str, ...]
    is_counter: bool


def terminal_text(title: str, comparison: Comparison, gate: Gate | None, width: int) -> list[str]:
    text = [title]
    for cell, (lines, rest) in _cells(comparison, gate).items():
        rows = [HEADINGS, *(line.cells for line in lines)]
        counters = (len(GUTTER + line.name) for line in lines if line.is_counter)
        room = max([room_beside(rows, width), *counters])
        short = short_labels((line.name for line in lines), comparison.by, room)
        names = [GUTTER + line.name if line.is_counter else short[line.name] for line in lines]
        table = [[name, *row] for name, row in zip([comparison.by, *names], rows, strict=True)]
        text += ["", cell, *aligned(table, {0, 5})]
        text += [part for sentence in rest for part in wrapped(sentence, width)]
        if advice := _advice(comparison, cell, ADVICE_NAME_WIDTH):
            text += ["", *aligned([ADVICE_HEADINGS, *advice], {0, 1, 2})]
    remarks = _remarks(comparison, gate)
    return text + [""] * bool(remarks) + [part for r in remarks for part in wrapped(r, width)]


def markdown_text(title: str, comparison: Comparison, gate: Gate | None) -> list[str]:
    text = [f"### {_escaped(title)}"]
    for cell, (lines, rest) in _cells(comparison, gate).items():
        headings = comparison.by, *HEADINGS
        text += ["", _code(cell), "", _row(headings), _row(["---", *["---:"] * 4, "---"])]
        short = short_labels((line.name for line in lines), comparison.by, MARKDOWN_NAME_WIDTH)
        for line in lines:
            name = _code(short[line.name]).replace("|", "\\|")
            text.append(_row(["↳ " * line.is_counter + name, *map(_escaped, line.cells)]))
        text += ["", _escaped(" ".join(rest))] if rest else []
        if advice := _advice(comparison, cell, MARKDOWN_NAME_WIDTH):
            text += ["", _row(ADVICE_HEADINGS), _row([*["---"] * 3, *["---:"] * 3])]
            for code, name, *figures in advice:
                text.append(_row([code, _code(name).replace("|", "\\|"), *figures]))
    return [*text, "", *(f"- {_escaped(remark)}" for remark in _remarks(comparison, gate))]


def gate_text(gate: Gate) -> list[str]:
    verdict = f"The gate {GATE_WORDS[gate.status]}: {'; '.join(gate.reasons)}"
    return [verdict, *[f"To settle it: {'; '.join(gate.remedies)}."] * bool(gate.remedies)]


def _advice(comparison: Comparison, cell: str, width: int) -> list[list[str]]:
    """Nothing unless some of it came or went, which it does in few runs of a gate."""
    own = [one for one in comparison.advice if one.cell == cell]
    if all(one.status in ("remains", "kernel-gone") for one in own):
        return []
    shown = own[:ADVICE_SHOWN]
    short = short_labels((one.kernel for one in shown if one.kernel), "kernel", width)
    rows = [
        [
            *(one.code, short[one.kernel] if one.kernel else WHOLE_PROGRAM, one.status),
            *(f"{one.predicted:.0%}", f"{one.low:.0%} to {one.high:.0%}"),
            "" if one.saved is None else f"{one.saved:.0%}",
        ]
        for one in shown
    ]
    rest = len(own) - len(shown)
    return rows + [[f"and {rest:,} more", "--advice --format csv", "", "", "", ""]] * (rest > 0)


def _cells(comparison: Comparison, gate: Gate | None) -> dict[str, tuple[list[_Line], list[str]]]:
    """Each cell's totals, its lines by their change in time, and the sentences under them."""
    outcomes = gate.outcomes if gate else [None] * len(comparison.changes)
    cells: defaultdict[str, defaultdict[str, list[tuple[Change, Outcome | None]]]]
    cells = defaultdict(lambda: defaultdict(list))
    for change, outcome in zip(comparison.changes, outcomes, strict=True):
        cells[change.cell][change.kernel].append((change, outcome))
    result = {}
    for cell, kernels in cells.items():
        groups = sorted(kernels.values(), key=_order)
        totals = [_kernel_lines(group) for group in groups if _is_total(group)]
        blocks = [_kernel_lines(group) for group in groups if not _is_total(group)]
        shown, rest = _worth_showing(blocks)
        rest += [group[0][0].remark for group in groups if group[0][0].remark]
        result[cell] = [line for block in totals + shown for line in block], rest
    return result


def _worth_showing(blocks: list[list[_Line]]) -> tuple[list[list[_Line]], list[str]]:
    if len(blocks) < KERNELS_SHOWN:
        return blocks, []
    shown: list[list[_Line]] = []
    same = unclear = 0
    for block in blocks:
        verdicts = [line.cells[-1] for line in block]
        is_unclear = set(verdicts) == {"unclear"}
        if verdicts == ["same"]:
            same += 1
        elif is_unclear and len(shown) >= UNCLEAR_SHOWN:
            unclear += 1
        else:
            shown.append(block)
    parts = {f"{same:,} more did not change.": same, f"{unclear:,} more are unclear.": unclear}
    return shown, [text for text, count in parts.items() if count]


def _is_total(changes: list[tuple[Change, Outcome | None]]) -> bool:
    return any(change.metric in TIMES and change.metric != DURATION for change, _ in changes)


def _order(changes: list[tuple[Change, Outcome | None]]) -> float:
    times = [change for change, _ in changes if change.metric == DURATION]
    return -sum(abs((change.after or 0) - (change.before or 0)) for change in times)


def _kernel_lines(changes: list[tuple[Change, Outcome | None]]) -> list[_Line]:
    time = next((pair for pair in changes if pair[0].metric in TIMES), None)
    first = changes[0][0]
    name = f"{first.kernel_before} → {first.kernel}" if first.kernel_before else first.kernel
    explains = time is None or time[0].verdict != "same"
    gated = [pair for pair in changes if pair is not time and pair[1] in FLAGS]
    leading = leading_metrics([change.metric.removeprefix(UNMATCHED) for change, _ in changes])
    moved = [
        pair
        for pair in changes
        if pair[0].metric.removeprefix(UNMATCHED) in leading
        if pair not in (time, *gated) and _moved(pair[0], explains)
    ]
    moved.sort(key=lambda pair: (not _is_exact(pair[0]), -_size(pair[0])))
    head = _Line(name, _cells_of(*time) if time else ("",) * 5, False)
    counters = gated + moved[:COUNTERS_SHOWN]
    lines = (_Line(c.metric.removeprefix(UNMATCHED), _cells_of(c, o), True) for c, o in counters)
    return [head, *lines]


def _moved(change: Change, time_changed: bool) -> bool:
    beyond_noise = change.verdict in ("higher", "lower") and _size(change) >= SMALLEST_MOVE_PERCENT
    return beyond_noise and (time_changed or _is_exact(change))


def _is_exact(change: Change) -> bool:
    return change.difference is not None and change.difference.noise == "exact"


def _size(change: Change) -> float:
    return abs(change.difference.percent()) if change.difference else 0.0


def _cells_of(change: Change, outcome: Outcome | None) -> tuple[str, ...]:
    show = time_text if change.metric in TIMES else number_text
    values = ["" if value is None else show(value) for value in (change.before, change.after)]
    percent = interval = ""
    if (found := change.difference) and math.isfinite(found.percent()):
        percent = f"{found.percent():+.1f}%"
        if found.low < found.high:
            interval = f"{found.percent(-1):+.1f} to {found.percent(1):+.1f}%"
    return (*values, percent, interval, change.verdict + FLAGS.get(outcome, ""))


def _remarks(comparison: Comparison, gate: Gate | None) -> list[str]:
    changes = comparison.changes
    remarks = [
        f"The {side} side is {origin}, not measured here."
        for side, origins in zip(("first", "second"), comparison.origins, strict=True)
        for origin in sorted(origins - {"measured"})
    ]
    sides = [side for side, own in zip(("first", "second"), comparison.sampled, strict=True) if own]
    remarks += [f"The {side} side's counters are sampled, not counted." for side in sides]
    remarks += comparison.notes
    doubts: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for change in changes:
        if change.doubt:
            doubts[change.cell, change.doubt.reason][change.metric.removeprefix(UNMATCHED)] = None
    for (cell, reason), metrics in doubts.items():
        first, *others = sorted(metrics, key=lambda metric: metric not in TIMES)
        if {DURATION, STEP} <= {first, *others}:
            remarks.append(f"{cell} is unclear: {reason}")
        else:
            more = f" and {len(others)} more" if others else ""
            remarks.append(f"{cell} is unclear for {first}{more}: {reason}")
    noises = {c.difference.noise for c in changes if c.difference and c.metric == DURATION}
    if noise := next((noise for noise in NOISE_REMARKS if noise in noises), None):
        group = "kernel" if comparison.by == "kernel" else "group"
        remarks.append(f"{NOISE_REMARKS[noise].format(group)} Repeats measure it.")
    if not any(c.metric == DURATION and c.verdict not in ("added", "gone") for c in changes):
        remarks.append("No kernel was matched. If all were renamed, try --by nvtx or module.")
    return remarks + (gate_text(gate) if gate else [f"Now broken: {c}" for c in comparison.broken])


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#@$!]", r"\\\g<0>", printable(text))


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"
