"""The summary of an experiment's cells that `warpmeter profile` and `warpmeter summary` print."""

import pyarrow as pa

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.formats import Format, GroupBy
from warpmeter.outputs.groups import Groups
from warpmeter.outputs.terminal.layout import print_lines, terminal_width, wrapped
from warpmeter.outputs.terminal.output import print_table
from warpmeter.outputs.terminal.shared_memory import print_shared_memory
from warpmeter.outputs.terminal.summary_groups import group_lines
from warpmeter.outputs.terminal.summary_host import host_lines
from warpmeter.outputs.terminal.summary_memory import memory_lines
from warpmeter.outputs.terminal.summary_steps import step_lines
from warpmeter.outputs.terminal.summary_timeline import timeline_lines
from warpmeter.outputs.terminal.trials import print_trials
from warpmeter.support.columns import MISSING, in_scope, integers, positions

# What a row of metrics takes from its launch.
LAUNCH_COLUMNS = ("grid", "block", "process", "rank", "device", "stream", "nvtx", "duration_ns")
GROUP_COLUMNS = {
    "operator": ("operator",),
    "module": ("module",),
    "line": ("python_file", "python_line"),
}
ORIGINS = {
    "recorded": "Recorded earlier on {gpu}, not measured on this machine.",
    "imported": "Imported from a profiler's file ({gpu}), not measured in this run.",
}


def print_summary(views: Views, format: Format, *, by: GroupBy = "kernel") -> None:
    """As a table, the summary. As CSV or JSON, the rows behind it and nothing else."""
    cells = [cell for cell in views.rows("cells") if cell["kernels"] or not cell["fixes"]]
    if format != Format.table:
        print_table(_rows(views, (*LAUNCH_COLUMNS, *GROUP_COLUMNS.get(by, ()))), format)
        return
    width = terminal_width()
    groups, ranges = Groups(views, by), Groups(views, "range")
    for number, cell in enumerate(cells):
        (run,) = views.rows("runs", cell["run_id"])
        policy = run["cache_policy"] if cell["counted"] or cell["ranges"] else None
        print_lines(
            [""] * bool(number) + [cell["label"]] * (len(cells) > 1) + _about(cell, width),
            step_lines(views, cell["run_id"], width),
            timeline_lines(views, cell["run_id"], width),
            host_lines(views, cell["run_id"], width),
            group_lines(cell, groups, ranges, width),
            memory_lines(views.rows("module_memory", cell["run_id"]), by, width),
            wrapped(f"Cache policy: {policy}" if policy else "", width),
        )
    print_shared_memory(views)
    print_trials(views, apart=bool(cells))


def _about(cell: Row, width: int) -> list[str]:
    sentences = [ORIGINS.get(cell["origin"], "").format(gpu=cell["gpu"] or "an unnamed GPU")]
    if cell["scope"]:
        sentences.append(f"In scope: {cell['scope']}.")
    if (repeats := len(cell["used_run_ids"])) > 1:
        sentences.append(f"Figures are medians of {repeats} runs.")
    return wrapped(" ".join(sentences).strip(), width)


def _rows(views: Views, of_launch: tuple[str, ...]) -> pa.Table:
    tables = []
    has_metrics = bool(views.files("metrics"))
    for run_id in views.experiment.run_ids if views.experiment else ():
        launches = in_scope(views.table("launches", run_id))
        if not has_metrics:
            tables.append(launches.drop_columns(["selected", "in_scope"]))
            continue
        metrics = views.table("metrics", run_id)
        row = positions(integers(launches, "launch"), integers(metrics, "launch"))
        places = pa.array(row, pa.int64(), mask=row == MISSING)
        context = launches.select(of_launch).take(places)
        for name in of_launch:
            metrics = metrics.append_column(name, context[name])
        tables.append(metrics)
    return pa.concat_tables(tables)
