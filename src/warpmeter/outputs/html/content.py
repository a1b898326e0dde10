"""Everything that a report shows, gathered from an experiment's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warpmeter.outputs.html import accounts, memory, overview, projections, trends
from warpmeter.outputs.html.advice import ranked_advice
from warpmeter.outputs.html.cells import report_cells
from warpmeter.outputs.html.groups import group_table
from warpmeter.outputs.html.kernels import kernel_tables
from warpmeter.outputs.html.matrix import matrix
from warpmeter.outputs.html.operators import floor_table
from warpmeter.outputs.html.passed_on import PassedOnViews
from warpmeter.outputs.html.roofline import roofline_chart
from warpmeter.outputs.html.source import source_listings
from warpmeter.outputs.html.tables import Table
from warpmeter.outputs.html.timeline.section import timelines
from warpmeter.outputs.html.trials import trial_cards, trial_table
from warpmeter.store.results import Experiment, Results


@dataclass(frozen=True)
class Content:
    sections: Mapping[str, Any]
    """What `page/report.html.jinja` lays out, by the names that it uses."""
    charts: Mapping[str, Any]
    tables: Sequence[Table]
    """Those that get a CSV file."""


def gather(results: Results, experiment: Experiment) -> Content:
    views = PassedOnViews(results, experiment).refresh()
    cells = report_cells(views)
    labels = {run_id: cell.label for cell in cells for run_id in cell.row["run_ids"]}
    run_rows = views.table("runs")

    projected = projections.kernel_projections(views, cells)
    speedups = projections.speedups(views, cells)
    kernels = kernel_tables(views, cells, projected)
    ranking = overview.ranking_table(cells)
    shared_memory = memory.shared_memory_table(cells)
    source = source_listings(cells)
    findings = overview.finding_table(views.table("findings"), labels)
    finding_groups = overview.finding_groups(findings)
    ways = matrix(run_rows, finding_groups)
    steps, host = accounts.steps(views, cells), accounts.host_time(views, cells)
    advice = ranked_advice(views, cells, kernels.table)
    run_table = overview.run_table(run_rows, labels)
    rooflines = roofline_chart(cells, kernels.table)
    charts = {
        "roofline": rooflines,
        "sweep": trends.sweep_chart(cells),
        "history": trends.history_chart(results, experiment, cells),
        "shared": memory.shared_memory_chart(shared_memory),
    }

    def distinct(column: str) -> list[str]:
        return list(dict.fromkeys(filter(None, run_rows[column].to_pylist())))

    scopes = set(run_rows["scope"].to_pylist())
    answers = [ways.card] if ways else trial_cards(views) or advice.cards
    tables = {
        "speedups": speedups,
        "ranking": ranking,
        "trials": trial_table(views),
        "floors": floor_table(views, cells),
        "operators": group_table(views, cells, "operator", "operators"),
        "python_lines": group_table(views, cells, "line", "python_lines"),
        "module_memory": memory.module_memory_table(views, cells),
        "transfers": memory.transfer_table(views, cells),
        "shared_memory": shared_memory,
        "runs": run_table,
    }
    sections = tables | {
        "experiment": experiment,
        "gpus": distinct("gpu"),
        "origins": distinct("origin"),
        "scope": scopes.pop() if len(scopes) == 1 else None,
        "cache_policies": distinct("cache_policy") if kernels.metrics.rows else [],
        "cards": overview.cards(cells, run_table, speedups, ranking, answers),
        "steps": steps,
        "host": host,
        "advice": advice,
        "kernels": kernels,
        "timelines": timelines(cells),
        "source": source,
        "matrix": ways,
        "findings": finding_groups,
        "plotted": {point["row"] for chart in rooflines for point in chart["points"]},
        "damaged": ["/".join(path.parts[-2:]) for path in sorted(results.damaged)],
    }
    files = [kernels.table, kernels.metrics, kernels.callers, advice.table, steps.table, host.table]
    files += [projected, *source.tables, findings, *tables.values()]
    return Content(sections, charts, [table for table in files if table.rows])
