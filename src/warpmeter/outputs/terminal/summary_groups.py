"""The summary's table of kernels or other groups, and the metrics of each."""

from collections.abc import Callable, Sequence

from warpmeter.analyses.resources import bound_notes
from warpmeter.analyses.views import Row
from warpmeter.outputs.groups import (
    NO_VALUE,
    Groups,
    coverage_mark,
    coverage_text,
    described,
    outside_text,
    short_labels,
    value_text,
)
from warpmeter.outputs.leading_metrics import leading_metrics
from warpmeter.outputs.terminal.layout import GUTTER, aligned, room_beside, wrapped
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import count_text, number_text, time_text

# A screen or two. The rest is a query away.
LISTED_GROUPS = 20
METRIC_LINES = 100
HEADINGS = {"nvtx": "NVTX range", "line": "Python line"}
# What samples tell of each kernel fits in the table.
SAMPLED_COLUMNS = {
    "DRAM": "DRAM bandwidth",
    "tensor": "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
    "issue": "smsp__inst_executed.avg.pct_of_peak_sustained_elapsed",
}
ESTIMATE = "~"
OUTSIDE = "outside"
NO_LAUNCHES = "No launches were measured."
NONE_NAMED = {
    "nvtx": "No launch is in an NVTX range.",
    "operator": "No launch has an operator. Profile a PyTorch program with --python.",
    "module": "No launch has a module. Profile a PyTorch program with --python.",
    "line": "No launch has a Python line. Profile with --python.",
}

Column = tuple[str, list[str]]


def group_lines(cell: Row, groups: Groups, ranges: Groups, width: int) -> list[str]:
    every, named = groups.of_cell(cell), ranges.of_cell(cell)
    if not every and not named:
        return [NONE_NAMED.get(groups.kind, NO_LAUNCHES) if cell["launches"] else NO_LAUNCHES]
    # What somebody had counted is shown wherever it ran.
    shown = [group for group in every if group["launches"] or group["method"] == "counted"]
    listed = shown[:LISTED_GROUPS]
    values = [groups.metrics(group) for group in listed]
    columns, inline = _metric_columns(values)
    columns = _floors(listed) + columns
    views = (
        ("kernels", "kernel_metrics") if groups.kind == "kernel" else ("groups", "group_metrics")
    )
    lines = _table(listed, groups.kind, columns, width) if listed else []
    if rest := len(shown) - len(listed):
        lines.append(f"and {rest:,} more, in the {views[0]} view")
    notes = [_in_all(cell, groups.stretch(cell), len(shown)), *_notes(cell, listed, values)]
    if any(cell.endswith("]") for _, cells in (*_bounds(listed), *columns) for cell in cells):
        notes.append("A figure with [N%] is of only the launches that take N% of its row's time.")
    lines += [line for note in notes for line in wrapped(note, width)]

    blocks = [
        (f"{number}  ", "launch", group, [one for one in own if one["metric"] not in inline])
        for number, (group, own) in enumerate(zip(listed, values, strict=True), 1)
    ]
    blocks += [("range ", "range", one, ranges.metrics(one)) for one in named[:METRIC_LINES]]
    blocks = [block for block in blocks if block[3]]
    limit = len(lines) + METRIC_LINES
    for label, member, group, own in blocks:
        if len(lines) >= limit:
            return [*lines, "", f"The metrics of the others are in the {views[1]} view."]
        lines += ["", label + short_name(group["name"], width - len(label))]
        lines += _metric_block(group, own, member, width)
    return lines


def _metric_columns(values: Sequence[Sequence[Row]]) -> tuple[list[Column], set[str]]:
    """The metrics that stand in the table, and those that then need no block."""
    by_name = [{one["metric"]: one for one in own} for own in values]

    def cells(metric: str, show: Callable[[Row], str]) -> list[str]:
        found = (own.get(metric) for own in by_name)
        return [show(one) if one and one["per_launch"] is not None else NO_VALUE for one in found]

    def brief(one: Row) -> str:
        text = value_text(one) if one["source"] == "ratio" else f"{one['per_launch']:.0f}%"
        return text + coverage_mark(one)

    if sampled := {one["metric"] for own in values for one in own if one["method"] == "sampled"}:
        shown = {title: name for title, name in SAMPLED_COLUMNS.items() if name in sampled}
        return [(title, cells(name, brief)) for title, name in shown.items()], sampled
    if values and all(len(own) == 1 and own[0]["complete"] for own in values):
        name = values[0][0]["metric"]
        own = cells(name, lambda one: ESTIMATE * one["estimated"] + value_text(one))
        return [(f"{name} per launch", own)], {name}
    return [], set()


def _table(groups: Sequence[Row], kind: str, more: Sequence[Column], width: int) -> list[str]:
    def cells(number: int, group: Row) -> list[str]:
        launches, total = described(group)
        share = NO_VALUE if group["share"] is None else f"{group['share']:.1%}"
        time, mean = (NO_VALUE if ns is None else time_text(ns) for ns in (total, group["mean_ns"]))
        return [str(number), f"{launches:,}", time, share if group["launches"] else OUTSIDE, mean]

    figures = zip(*(cells(*one) for one in enumerate(groups, 1)), strict=True)
    columns = [*zip(("#", "launches", "time", "share", "mean"), figures, strict=True)]
    rows = list(
        zip(*([title, *cells] for title, cells in (*columns, *_bounds(groups), *more)), strict=True)
    )
    short = short_labels((group["name"] for group in groups), kind, room_beside(rows, width))
    names = [HEADINGS.get(kind, kind), *(short[group["name"]] for group in groups)]
    return aligned([[row[0], name, *row[1:]] for row, name in zip(rows, names, strict=True)], {1})


def _bounds(groups: Sequence[Row]) -> list[Column]:
    if not any(group["bound"] for group in groups):
        return []
    bounds = [group["bound"] or NO_VALUE for group in groups]
    return [("bound", bounds), ("of peak", list(map(_of_peak, groups)))]


def _floors(groups: Sequence[Row]) -> list[Column]:
    def cell(group: Row, name: str, show: Callable[[float], str]) -> str:
        mark = coverage_mark({"coverage": group["floor_coverage"]}) * (name == "over_floor")
        return NO_VALUE if group[name] is None else show(group[name]) + mark

    return [
        (title, [cell(group, name, show) for group in groups])
        for title, name, show in (
            ("floor", "floor_ns", time_text),
            ("over", "over_floor", "{:.2f}x".format),
            ("moved", "over_bytes", "{:.2f}x".format),
        )
        if any(group.get(name) is not None for group in groups)
    ]


def _of_peak(group: Row) -> str:
    if group["share_of_peak"] is None:
        return NO_VALUE
    other = "" if group["resource"] == group["bound"] else f"{group['resource']} "
    return f"{other}{group['share_of_peak']:.0%}{coverage_mark(group)}"


def _in_all(cell: Row, stretch: Row, rows: int) -> str:
    if outside := outside_text(stretch):
        launches = count_text(stretch["launches"], "launch")
        return f"In all: {time_text(stretch['kernels_ns'])}, in {launches}. {outside}"
    if cell["median_ns"] is None or rows < 2:
        return ""
    launches = count_text(cell["launches"], "launch")
    kernels = count_text(cell["kernels"], "kernel")
    return f"In all: {time_text(cell['median_ns'])}, in {launches} of {kernels}."


def _notes(cell: Row, groups: Sequence[Row], values: Sequence[Sequence[Row]]) -> list[str]:
    notes = []
    if not all(group["launches"] for group in groups):
        notes.append(f"`{OUTSIDE}` marks what was counted, but ran only there.")
    notes += bound_notes(groups)
    if any(group.get("floor_ns") for group in groups):
        moved = any(group["over_bytes"] is not None for group in groups)
        notes.append(
            "`over` is the time over the floor, the least that the work takes on this card. "
            + "`moved` is DRAM traffic over the bytes needed. " * moved
            + "Each shape is in the operators view."
        )
    if any(group["timed"] < group["launches"] for group in groups):
        notes.append("Times leave out the launches without one.")
    every = [one for own in values for one in own]
    if any(one["method"] == "sampled" for one in every):
        notes.append("Counters are sampled, not counted. kernel_metrics has each one's interval.")
    elif any(one["estimated"] for one in every):
        notes.append(
            f"{ESTIMATE} marks an estimate: {cell['counted']:,} of {cell['launches']:,} launches "
            "were counted, and each of the others is given the mean of its kernel and shape."
        )
    return notes


def _metric_block(group: Row, metrics: Sequence[Row], member: str, width: int) -> list[str]:
    count = described(group)[0]
    leading = leading_metrics([one["metric"] for one in metrics])
    metrics, left_out = (
        [one for one in metrics if one["metric"] in leading],
        len(metrics) - len(leading),
    )
    totals = count > 1 and any(one["total"] is not None for one in metrics)
    rows = [["metric", f"per {member}", "", f"total of {count:,}" if totals else ""]]
    doubts: dict[str, list[str]] = {}
    for one in metrics:
        value, _, unit = value_text(one).partition(" ")
        mark = ESTIMATE * one["estimated"]
        total = mark + number_text(one["total"]) if totals and one["total"] is not None else ""
        rows.append([one["metric"], mark + value, unit, total])
        if doubt := _doubt(one, group):
            doubts.setdefault(doubt, []).append(one["metric"])
    lines = aligned(rows, {0, 2}, 2 * GUTTER)
    notes = [f"and {left_out:,} more"] if left_out else []
    for doubt, names in doubts.items():
        notes.append(
            doubt.replace("{}", names[0] if len(names) == 1 else f"{len(names)} metrics", 1)
        )
    room = width - 2 * len(GUTTER)
    return lines + [2 * GUTTER + line for note in notes for line in wrapped(note, room)]


def _doubt(metric: Row, group: Row) -> str:
    """With `{}` for the metrics that share it."""
    count, covers = described(group)[0], coverage_text(metric, group)
    if metric["complete"] or metric["source"] != "counter":
        return covers and f"For {{}}, the value is {covers}."
    missing = f"{count - metric['covered']:,} of {count:,}: {metric['reason'] or 'not collected'}"
    return f"No value for {{}} in {missing}" + (covers and f". The value is {covers}.")
