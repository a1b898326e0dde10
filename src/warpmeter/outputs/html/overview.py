"""What the report opens and closes with: headline figures, the ranking, runs and findings."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import get_args

import pyarrow as pa

from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell
from warpmeter.outputs.step_words import stretch_words, tracing_words
from warpmeter.support.findings import Severity
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import count_text, time_text
from warpmeter.support.rows import grouped

# Beyond this many of one kind, figures stand in their table alone.
CARDS_OF_A_KIND = 3
DEVICES_SHOWN = 2
SHORT_COMMIT = 10
_RANKING = (
    *("program", "params", "rank", "best", "verdict", "median_ns", "spread_ns", "low_ns"),
    *("high_ns", "runs", "gpu", "cuda", "origin", "cell_id", "reason"),
)


@dataclass(frozen=True)
class Card:
    label: str
    figure: str
    detail: str
    is_result: bool = False


@dataclass(frozen=True)
class FindingGroup:
    """Findings that differ in their cell and evidence alone."""

    first: t.Row
    evidence: dict[str, list[str]]
    """The cells that gave each piece."""
    run_ids: set[str]


def cards(
    cells: Sequence[ReportCell],
    runs: t.Table,
    speedups: t.Table,
    ranking: t.Table,
    answers: Sequence[Card],
) -> list[Card]:
    found = [
        Card(
            f"Projected on {row['target']}",
            t.factor_text(row["speedup"]),
            (f"{row['cell']}: " if len(cells) > 1 else "")
            + f"kernels take {time_text(row['low_ns'])} to {time_text(row['high_ns'])}",
            is_result=True,
        )
        for row in speedups.rows
        if row["speedup"] and len(speedups.rows) <= CARDS_OF_A_KIND
    ]
    found += [*_best(ranking), *answers]
    timed = [cell for cell in cells if any(kernel["total_ns"] for kernel in cell.kernels)]
    if len(timed) == 1:
        found += _single_cell(timed[0])
    elif timed:
        firsts = [(cell.kernels[0], cell) for cell in timed]
        longest, cell = max(firsts, key=lambda pair: pair[0]["total_ns"])
        where = f"{short_name(longest['name'], t.NAME_WIDTH)} in {cell.label}"
        found.append(Card("Longest kernel", time_text(longest["total_ns"]), where))
    statuses = Counter(run["status"] for run in runs.rows)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    tally = Card("Runs", f"{statuses.total():,}", f"{counts}, in {count_text(len(cells), 'cell')}")
    return [*found, tally]


def ranking_table(cells: Sequence[ReportCell]) -> t.Table:
    """Of the programs that were run with different parameters or CUDA versions."""
    variants: dict[str, set[tuple[str, str]]] = {}
    for cell in cells:
        row = cell.row
        variants.setdefault(row["program"], set()).add((row["params"], row["cuda"] or ""))
    rows = [
        {"cell": cell.label} | {column: cell.row[column] for column in _RANKING}
        for cell in cells
        if len(variants[cell.row["program"]]) > 1
    ]
    rows.sort(key=lambda r: (r["program"], r["gpu"] or "", r["rank"] or inf, r["median_ns"] or inf))
    columns = [
        t.CELL,
        t.Column("verdict", "Verdict", "status"),
        t.time("median_ns", "Median kernel time"),
        t.time("low_ns", "95% from"),
        t.time("high_ns", "to"),
        t.time("spread_ns", "Spread"),
        t.number("runs", "Runs"),
        t.Column("reason", "Reason"),
        t.ORIGIN,
    ]
    return t.Table("ranking", columns, rows)


def run_table(runs: pa.Table, labels: dict[str, str]) -> t.Table:
    columns = [
        t.Column("run_id", "Run"),
        t.CELL,
        t.Column("status", "Status", "status"),
        t.Column("scope", "In scope"),
        t.Column("gpu", "GPU"),
        t.Column("driver", "Driver"),
        t.Column("cuda", "CUDA"),
        t.Column("cupti", "CUPTI"),
        t.Column("git_commit", "Commit", show=lambda commit: commit[:SHORT_COMMIT]),
        t.Column("origin", "Origin"),
    ]
    # A command line can hold a secret, and a report gets passed around.
    rows = runs.drop_columns("command").to_pylist()
    return t.Table("runs", columns, [{"cell": labels.get(r["run_id"]), **r} for r in rows])


def finding_table(findings: pa.Table, labels: dict[str, str]) -> t.Table:
    rows = [{"cell": labels.get(row["run_id"]), **row} for row in findings.to_pylist()]
    rows.sort(key=lambda row: get_args(Severity).index(row["severity"]))
    return t.Table("findings", (), rows)


def finding_groups(findings: t.Table) -> list[FindingGroup]:
    groups: dict[tuple[str, ...], FindingGroup] = {}
    for row in findings.rows:
        key = row["code"], row["message"], row["fix"]
        group = groups.setdefault(key, FindingGroup(row, {}, set()))
        group.run_ids.add(row["run_id"])
        cells = group.evidence.setdefault(row["evidence"] or "", [])
        if row["cell"] and row["cell"] not in cells:
            cells.append(row["cell"])
    return list(groups.values())


def _best(ranking: t.Table) -> list[Card]:
    contests = grouped((row for row in ranking.rows if row["best"]), "program", "gpu", "origin")
    found = []
    for (program, *_), (first, *tied) in contests.items():
        params = " ".join(f"{k}={v}" for k, v in json.loads(first["params"] or "{}").items())
        figure = f"{len(tied) + 1} cells tie" if tied else params or f"CUDA {first['cuda']}"
        detail = f"{time_text(first['median_ns'])} of kernels, {count_text(first['runs'], 'run')}"
        found.append(Card(f"Best of {program}", figure, detail, is_result=True))
    return found if len(found) <= CARDS_OF_A_KIND else []


def _single_cell(cell: ReportCell) -> Iterator[Card]:
    """Of several GPUs, the one that sets the pace."""
    row, steps, devices = cell.row, cell.rows("step_verdicts"), cell.rows("activity")
    if steps and steps[0]["untraced_ns"]:
        detail = f"with tracing off, over {count_text(steps[0]['untraced_steps'], 'step')}"
        yield Card("Step", time_text(steps[0]["untraced_ns"]), detail)
    elif steps:
        detail = f"while traced, over {count_text(steps[0]['steps'], 'step')}"
        yield Card("Step", time_text(steps[0]["mean_ns"]), detail)
    elif row["median_ns"] is not None:
        counts = (count_text(row["launches"], "launch"), count_text(row["kernels"], "kernel"))
        yield Card("Kernel time", time_text(row["median_ns"]), " of ".join(counts))
    for one in devices:
        if len(devices) <= DEVICES_SHOWN or one["device"] == (steps or devices)[0]["device"]:
            stretch = stretch_words(cell.rows("stretch")[0], one)
            unseen = f", and unseen for {time_text(one['unseen_ns'])}" if one["unseen_ns"] else ""
            detail = f"idle for {time_text(one['idle_ns'])}{unseen} {stretch}. {tracing_words(one)}"
            among = f" of {len(devices)}" * (len(devices) > DEVICES_SHOWN)
            busy = "at least " * bool(unseen) + f"{one['busy_share']:.1%}"
            yield Card(f"GPU {one['device'] or 0}{among} busy", busy, detail)
