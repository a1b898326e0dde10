"""The `regions` and `lines` views for reading in a terminal."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa

from warpmeter.outputs.terminal.layout import aligned, print_lines
from warpmeter.sources.capture.regions import counts, spread
from warpmeter.sources.capture.regions.work import INSTRUCTIONS
from warpmeter.support.rows import grouped

Row = Mapping[str, Any]
Metrics = Mapping[str, Row]

# More launches than this are for SQL. Each kernel's first launch is shown before any second one.
MOST_LAUNCHES = 6
TOP_CLASSES = 3
TOP_STALLS = 2
# A warp that was issuing when it was sampled was not stalled.
ISSUING = counts.STALL_PREFIX + "selected"
NOTHING = "-"
TAB_WIDTH = 4

LEGEND = (
    "avg, min and max are over SM sub-partitions. A region's min and max are derived from the",
    "kernel's, where all warps run it alike. threads: active of a warp's 32. sectors (global) and",
    "wavefronts (shared): times the ideal. time: share of the samples. A stall shows where a warp",
    "waited, often not where the load was issued.",
)


def print_regions(regions: pa.Table, shares: pa.Table) -> None:
    """Where some launches have regions, only those are shown."""
    launches = list(grouped(regions.to_pylist(), "run_id", "launch").values())
    marked = [rows for rows in launches if any(row["file"] for row in rows)]
    figures = {_place(row): row for row in shares.to_pylist()}
    body = partial(_region_tables, figures)
    _print_launches(marked or launches, body, "regions", LEGEND)


def _place(row: Row) -> tuple[object, ...]:
    return row["run_id"], row["launch"], row["region"], row["parent"]


def print_listing(lines: pa.Table) -> None:
    legend = ["inlined: instructions of the functions that were inlined on this line."]
    any_inlined = any(lines["inlined_inst_executed"].to_pylist())
    launches = list(grouped(lines.to_pylist(), "run_id", "launch").values())
    _print_launches(launches, _listing, "lines", legend if any_inlined else ())


def _print_launches(
    launches: Sequence[Sequence[Row]],
    body: Callable[[Sequence[Row]], list[str]],
    view: str,
    legend: Sequence[str],
) -> None:
    earlier: dict[str, list[int]] = defaultdict(list)
    ranks = []
    for index, (first, *_) in enumerate(launches):
        ranks.append((len(earlier[first["kernel"]]), index))
        earlier[first["kernel"]].append(index)
    shown = [launches[index] for index in sorted(i for _, i in sorted(ranks)[:MOST_LAUNCHES])]
    several_runs = len({rows[0]["run_id"] for rows in launches}) > 1

    lines: list[str] = []
    for rows in shown:
        first = rows[0]
        run = f" of run {first['run_id']}" if several_runs else ""
        origin = "" if first["origin"] == "measured" else f" ({first['origin']})"
        lines += [f"{first['kernel']}, launch {first['launch']}{run}{origin}", "", *body(rows), ""]
    if len(launches) > len(shown):
        more = len(launches) - len(shown)
        lines += [f'{more:,} more of the launches: warpmeter sql "select * from {view}"', ""]
    if lines:
        print_lines(lines[:-1], legend)


def _region_tables(figures: Mapping[tuple[object, ...], Row], rows: Sequence[Row]) -> list[str]:
    regions: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        regions[row["region"]][row["metric"]] = row

    amounts = [["region", "instructions", "share", "avg", "min", "max", ""]]
    details = [["region", "threads", "sectors", "wavefronts", "time", "samples", "stalls", "mix"]]
    for name, label in _indented(regions):
        metrics = regions[name]
        row = metrics[INSTRUCTIONS]
        reason = "" if row["reason"] in (None, spread.DERIVED, spread.NO_SPREAD) else row["reason"]
        rollups = [_number(row["avg"], decimals=1), _number(row["min"]), _number(row["max"])]
        own = figures[_place(row)]
        amounts.append([label, _number(row["sum"]), _share(own["share"]), *rollups])
        amounts[-1].append(reason)
        if name != counts.TOTAL and row["sum"]:
            details.append([label, *_details(metrics, own)])
    return [*aligned(amounts, left=(0, 6)), "", *aligned(details, left=(0, 6, 7))]


def _indented(regions: Mapping[str, Metrics]) -> list[tuple[str, str]]:
    """Each name with its label, a region below its parent."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for name, metrics in regions.items():
        children[metrics[INSTRUCTIONS]["parent"]].append(name)
    labelled = []
    pending = [(name, 0) for name in reversed(children[None])]
    while pending:
        name, depth = pending.pop()
        labelled.append((name, "  " * depth + name))
        pending += [(child, depth + 1) for child in reversed(children[name])]
    return labelled


def _details(metrics: Metrics, figures: Row) -> list[str]:
    def ratio(name: str, suffix: str = "") -> str:
        return NOTHING if figures[name] is None else f"{figures[name]:.1f}{suffix}"

    samples = _sum(metrics, counts.SAMPLES)
    return [
        ratio("threads"),
        ratio("sectors", "x"),
        ratio("wavefronts", "x"),
        _share(figures["time_share"]),
        _number(samples),
        _largest(metrics, counts.STALL_PREFIX, samples, TOP_STALLS),
        _largest(metrics, counts.MIX_PREFIX, _sum(metrics, INSTRUCTIONS), TOP_CLASSES),
    ]


def _largest(metrics: Metrics, prefix: str, whole: float | None, most: int) -> str:
    parts = [row for name, row in metrics.items() if name.startswith(prefix) and name != ISSUING]
    top = sorted(parts, key=lambda row: -row["sum"])[:most]
    shares = [(row["metric"].removeprefix(prefix), row["sum"] / whole) for row in top if whole]
    return ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= 0.01) or NOTHING


def _listing(rows: Sequence[Row]) -> list[str]:
    lines: list[str] = []
    any_inlined = any(row["inlined_inst_executed"] for row in rows)
    for file, in_file in groupby(rows, key=lambda row: row["file"]):
        table = [["instructions", "inlined" if any_inlined else "", "samples", "line", file]]
        previous = None
        for row in in_file:
            if previous is not None and row["line"] > previous + 1:
                table.append(["", "", "", "...", ""])
            previous = row["line"]
            executed, inlined = row["inst_executed"], row["inlined_inst_executed"]
            table.append(
                [
                    "" if executed is None or (inlined and not executed) else _number(executed),
                    _number(inlined) if inlined else "",
                    _number(row["samples"]) if row["samples"] else "",
                    str(row["line"]),
                    (row["source"] or "").expandtabs(TAB_WIDTH),
                ]
            )
        lines += [*aligned(table, left=(4,)), ""]
    return lines[:-1]


def _sum(metrics: Metrics, metric: str) -> float | None:
    value: float | None = metrics[metric]["sum"] if metric in metrics else None
    return value


def _number(value: float | None, decimals: int = 0) -> str:
    return NOTHING if value is None else f"{value:,.{decimals}f}"


def _share(share: float | None) -> str:
    if share is None:
        return NOTHING
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
