"""A quantity against a swept parameter, and across the experiments of one name."""

from collections.abc import Iterator, Sequence
from typing import Any

from warpmeter.analyses.views import Row
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell, report_cells
from warpmeter.outputs.html.kernels import RESOURCES
from warpmeter.outputs.html.passed_on import PassedOnViews
from warpmeter.outputs.leading_metrics import leading_metrics
from warpmeter.store.results import Experiment, Results
from warpmeter.support.kernel_names import kernel_keys, short_names
from warpmeter.support.labels import PARAM, axes_of, cell_label, varying_axes
from warpmeter.support.quantity_names import ALL_KERNELS, DURATION, LAUNCHES, TOTAL

# The kernels of a cell that get a line, by time. More lines cannot be told apart.
KERNELS_PLOTTED = 8
# The history goes back this many experiments, or as far as this many other runs reach.
HISTORY_EXPERIMENTS = 30
HISTORY_RUNS = 500

Point = dict[str, Any]


def sweep_chart(cells: Sequence[ReportCell]) -> list[dict[str, Any]]:
    """A chart for each program and each of its parameters that has several values."""
    charts = []
    for program in dict.fromkeys(cell.row["program"] for cell in cells):
        own = [cell for cell in cells if cell.row["program"] == program]
        places = [axes_of(cell.row) for cell in own]
        axes = varying_axes(places)
        swept = [axis for axis in axes if axis.startswith(PARAM)]
        values = [list(_points(cell)) for cell in own] if swept else []
        for axis in swept:
            others = [other for other in axes if other != axis]
            points = [
                {**point, "x": str(place[axis]), "cell": cell_label(place, others)}
                for place, points in zip(places, values, strict=True)
                for point in points
                if axis in place
            ]
            ticks = {place[axis] for place in places if axis in place}
            order = sorted(ticks, key=lambda tick: (isinstance(tick, str), tick))
            name = axis.removeprefix(PARAM)
            charts.append(_chart(f"{program}: {name}", name, order, points))
    return [chart for chart in charts if chart["points"]]


def history_chart(
    results: Results, experiment: Experiment, cells: Sequence[ReportCell]
) -> list[dict[str, Any]]:
    earlier = [one for one in results.experiments() if one.name == experiment.name]
    earlier = earlier[: [one.number for one in earlier].index(experiment.number)]
    history, known = {experiment.number: cells}, set(experiment.run_ids)
    for one in earlier[::-1][: HISTORY_EXPERIMENTS - 1]:
        known.update(one.run_ids)
        if len(known) > len(experiment.run_ids) + HISTORY_RUNS:
            break
        history[one.number] = report_cells(PassedOnViews(results, one))
    if len(history) < 2:
        return []
    # An axis that changed only from one experiment to the next, such as CUDA, continues the line.
    varying = (varying_axes([axes_of(cell.row) for cell in own]) for own in history.values())
    axes = dict.fromkeys(axis for own in varying for axis in own)
    points = [
        {**point, "x": number, "cell": cell_label(axes_of(cell.row), axes)}
        for number, own in history.items()
        for cell in own
        for point in _points(cell)
    ]
    return [_chart(experiment.name, "experiment", list(history)[::-1], points)] if points else []


def _points(cell: ReportCell) -> Iterator[Point]:
    """A failed cell has no point. A doubtful one has, with the reason."""
    row = cell.row
    if row["failure"]:
        return
    keys = kernel_keys([kernel["name"] for kernel in cell.kernels])
    short = short_names(keys.values(), t.NAME_WIDTH)
    note = ", ".join(filter(None, [row["doubt"], row["origin"] != "measured" and row["origin"]]))

    def point(kernel: str, metric: str, y: float, runs: int, *ends: float | None) -> Point:
        interval = (
            dict(zip(("low", "high"), ends, strict=True)) if ends and None not in ends else {}
        )
        return {"kernel": kernel, "metric": metric, "y": y, "runs": runs, "note": note, **interval}

    def over_runs(one: Row) -> tuple[Any, ...]:
        return one["runs"], one["runs_low"], one["runs_high"]

    runs = len(row["used_run_ids"])
    if row["median_ns"] is not None:
        yield point(ALL_KERNELS, TOTAL, row["median_ns"], runs, row["low_ns"], row["high_ns"])
    for kernel in cell.kernels[:KERNELS_PLOTTED]:
        name = short[keys[kernel["name"]]]
        if kernel["timed"] == kernel["launches"]:
            yield point(name, DURATION, kernel["mean_ns"], *over_runs(kernel))
        for figure in (LAUNCHES, *RESOURCES):
            if kernel[figure] is not None:
                yield point(name, figure, kernel[figure], runs)
        values = [
            one for one in cell.groups.metrics(kernel, "counter", "derived") if one["complete"]
        ]
        leading = leading_metrics([one["metric"] for one in values])
        for one in values:
            if one["metric"] in leading:
                yield point(name, one["metric"], one["per_launch"], *over_runs(one))


def _chart(title: str, axis: str, ticks: Sequence[Any], points: list[Point]) -> dict[str, Any]:
    metrics = {point["metric"] for point in points}
    return {
        "title": title,
        "axis": axis,
        "ticks": list(map(str, ticks)),
        "metrics": sorted(
            metrics, key=lambda metric: (metric != DURATION, metric != TOTAL, metric)
        ),
        "points": points,
    }
