"""The tables of a run's summary."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import get_args

import pyarrow as pa

from warpmeter.analyses.views import Row
from warpmeter.experiment.model import Matrix
from warpmeter.support.labels import params_label
from warpmeter.support.model import VARIANT_AXES, Status
from warpmeter.support.quantities import time_text

AXES = tuple(axis for axis in Matrix.model_fields if axis not in VARIANT_AXES)
# A line's worth.
MAX_TIES_NAMED = 3


def cell_table(cells: Sequence[Row], compact: bool) -> pa.Table:
    """`compact` drops the axes that do not vary."""
    rows = list(map(_cell_row, cells))
    unused = [axis for axis in VARIANT_AXES if all(row[axis] is None for row in rows)]
    table = pa.Table.from_pylist(rows).drop_columns(unused)
    if not compact:
        return table
    constant = [axis for axis in AXES if len({row[axis] for row in rows} - {None}) < 2]
    return table.drop_columns(constant + ([] if any(row["params"] for row in rows) else ["params"]))


def program_table(runs: pa.Table) -> pa.Table:
    """A row for each program, with the number of its runs in each status."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for run in runs.to_pylist():
        counts[run["program"], run["origin"]][run["status"]] += 1
    statuses = [s for s in get_args(Status) if any(count[s] for count in counts.values())]
    rows = [
        {"program": program, "runs": count.total()}
        | {status: count[status] for status in statuses}
        | {"origin": origin}
        for (program, origin), count in counts.items()
    ]
    return pa.Table.from_pylist(rows)


def runs_in_matrix(runs: pa.Table) -> pa.Table:
    """The runs of the programs that were collected in several ways, with no parameter swept."""
    rows = runs.to_pylist()
    ways, params = defaultdict(set), defaultdict(set)
    for run in rows:
        ways[run["program"]].add(tuple(run[axis] for axis in AXES))
        params[run["program"]].add((run["params"], *(run[axis] for axis in VARIANT_AXES)))
    wanted = {program for program in ways if len(ways[program]) > 1 and len(params[program]) == 1}
    return runs.filter(pa.array([run["program"] in wanted for run in rows]))


def fastest_lines(every: Sequence[Row]) -> list[str]:
    """The winner of each program whose parameters are swept."""
    sweeps = defaultdict(list)
    for cell in sorted(every, key=lambda cell: cell["median_ns"] or 0):
        sweeps[cell["program"], cell["gpu"]].append(cell)
    lines = []
    for (program, gpu), cells in sweeps.items():
        best = {_swept(cell): cell for cell in cells if cell["best"]}
        if best and len({cell["params"] for cell in cells}) > 1:
            names = [f"{name} ({time_text(cell['median_ns'])})" for name, cell in best.items()]
            tie = f"a tie of {len(names)}: " if len(names) > 1 else ""
            more = ", ..." if len(names) > MAX_TIES_NAMED else ""
            lines.append(
                f"Fastest {program} on {gpu}: {tie}{', '.join(names[:MAX_TIES_NAMED])}{more}"
            )
    return lines


def _swept(cell: Row) -> str:
    variant = {axis: cell[axis] for axis in VARIANT_AXES if cell[axis]}
    return params_label(json.loads(cell["params"]) | variant)


def _cell_row(cell: Row) -> Row:
    return {
        "program": cell["program"],
        "params": params_label(json.loads(cell["params"] or "{}")),
        **{column: cell[column] for column in (*VARIANT_AXES, *AXES, "status", "runs", "ranges")},
        "median_kernel_ns": None if cell["median_ns"] is None else round(cell["median_ns"]),
        "origin": cell["origin"],
    }
