"""Each cell's projections, as a whole, by kernel and by direction. Each is a median of repeats.

Launches' errors come from one model and do not cancel, so their intervals add.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from warpmeter.analyses.cells.repeats import cells_of
from warpmeter.analyses.projection import (
    CELL_PROJECTIONS,
    KERNEL_PROJECTIONS,
    STEP_PROJECTIONS,
    TRANSFER_PROJECTIONS,
)
from warpmeter.analyses.projection.steps import step_projections
from warpmeter.analyses.projection.transfers import TRANSFER_COLUMNS, project_transfers
from warpmeter.analyses.projection.validation import listed, validation
from warpmeter.analyses.sql import query
from warpmeter.hardware.devices.device import Device
from warpmeter.store.schemas import from_rows
from warpmeter.store.stored import StoredExperiment, StoredRun
from warpmeter.support.columns import equals, in_scope, reals

_TIMES = "COLUMNS('^(measured|projected|low|high)_ns$')"
_AMOUNTS = "COLUMNS('^(copies|bytes|.*_ns)$')"
_SPEEDUP = "measured_ns / nullif(projected_ns, 0) AS speedup"
# An imported summary's row is the average of several invocations. Format 1 also holds the
# projections of launches outside the scope. A kernel's bound on the target is that of the launches
# which have the kernel's bound on the source. As in `cells` and `kernels`, the whole is of the
# scope, and a kernel's row of the stretch.
_OF_A_RUN = f"""
    WITH weighted AS (
        SELECT *, coalesce(invocations, 1) AS weight, if(projected_ns IS NULL, 0, weight) AS timed
        FROM projections ANTI JOIN (SELECT launch FROM launches WHERE NOT in_scope) USING (launch)
        LEFT JOIN (SELECT launch, true AS outside FROM launch_steps WHERE NOT in_stretch)
            USING (launch)
    ), alike AS (
        SELECT target, source, kernel, source_bound, bound, flags, outside,
            sum(weight) AS launches,
            sum(timed) AS timed, sum(if(validated, timed, 0)) AS validated_launches,
            bool_or(basis = 'sampled') AS sampled,
            sum(nullif(timed, 0) * {_TIMES}) AS "\\0"
        FROM weighted GROUP BY ALL
    )
    SELECT $run AS run, target, source, if(whole, NULL, kernel) AS kernel, whole,
        sum(COLUMNS('launches$|^timed$'))::BIGINT, sum({_TIMES}),
        bool_or(sampled IS TRUE) AS sampled,
        list_sort(list_distinct(flatten(list(flags)))) AS flags,
        any_value(verdict) AS source_bound,
        coalesce(
            arg_max(bound, measured_ns) FILTER (source_bound = verdict), any_value(verdict)
        ) AS bound
    FROM alike LEFT JOIN verdicts USING (kernel), (VALUES (true), (false)) AS kinds(whole)
    WHERE whole OR outside IS NULL GROUP BY ALL
"""
# As in `kernels`, the repeats in which every launch has a time come first.
_OF_A_CELL = f"""
    WITH preferred AS (
        SELECT *, count(*) OVER own AS runs FROM repeats
        WINDOW own AS (PARTITION BY target, kernel, whole)
        QUALIFY timed = launches OR NOT bool_or(timed = launches) OVER own
    ), medians AS (
        SELECT target, kernel, whole, runs, median({_TIMES}),
            median(COLUMNS('launches$|^timed$'))::BIGINT,
            first(COLUMNS('^(source|sampled|flags|source_bound|bound)$') ORDER BY run)
        FROM preferred GROUP BY target, kernel, whole, runs
    )
    SELECT *, validated_launches = launches AS validated, {_SPEEDUP},
        projected_ns / timed AS mean_ns, low_ns / timed AS mean_low_ns,
        high_ns / timed AS mean_high_ns
    FROM medians ORDER BY target, measured_ns DESC NULLS LAST, kernel
"""
# A sum is NULL if any copy lacks its part.
_OF_COPIES = f"""
    WITH sums AS (
        SELECT target, source, direction, min(place) AS place,
            if(bool_and({_AMOUNTS} IS NOT NULL), sum({_AMOUNTS}), NULL) AS "\\0"
        FROM (SELECT *, row_number() OVER () AS place FROM copied)
        GROUP BY run_id, target, source, direction
    ), medians AS (
        SELECT target, source, direction, min(place) AS place, median({_TIMES}),
            median(COLUMNS('^(copies|bytes)$'))::BIGINT
        FROM sums GROUP BY target, source, direction
    )
    SELECT * EXCLUDE (place), {_SPEEDUP} FROM medians ORDER BY target, place
"""
_OF_STEPS = f"""
    SELECT *, {_SPEEDUP} FROM (SELECT target, median({_TIMES}) FROM stepped GROUP BY target)
    ORDER BY target
"""


def summarize(experiment: StoredExperiment) -> Iterator[tuple[str, pa.Table]]:
    kernels = experiment.tables.read("kernels", ("cell_id", "kernel", "bound"))
    kernels = kernels.rename_columns(["cell_id", "kernel", "verdict"])
    for cell in cells_of(experiment.runs):
        if not (runs := [run.stored for run in cell.used if run.stored.count("projections")]):
            continue
        verdicts = kernels.filter(equals(kernels, "cell_id", cell.cell_id))
        repeats = [
            query(_OF_A_RUN.replace("$run", str(place)), run, verdicts=verdicts)
            for place, run in enumerate(runs)
        ]
        rows = query(_OF_A_CELL, repeats=pa.concat_tables(repeats)).to_pylist()
        copies = query(_OF_COPIES, copied=pa.concat_tables(map(_copies, runs))).to_pylist()
        wholes = [row | _pair(runs[0], row) for row in rows if row["whole"]]
        if steps := [row for run in runs for row in step_projections(run)]:
            steps = query(_OF_STEPS, stepped=pa.Table.from_pylist(steps)).to_pylist()
        for view, columns, own in (
            ("step_projections", STEP_PROJECTIONS, steps),
            ("cell_projections", CELL_PROJECTIONS, wholes),
            ("kernel_projections", KERNEL_PROJECTIONS, [r for r in rows if not r["whole"]]),
            ("transfer_projections", TRANSFER_PROJECTIONS, copies),
        ):
            kept = ({name: row[name] for name in row.keys() & columns} for row in own)
            yield view, from_rows(columns, kept, **cell.identity(experiment.number))


def _devices(run: StoredRun) -> dict[str, tuple[Device, Device]]:
    read = Device.model_validate_json
    return {
        row["target"]: (read(row["source_figures"]), read(row["target_figures"]))
        for row in run.read("projection_devices").to_pylist()
    }


def _copies(run: StoredRun) -> pa.Table:
    """Format 1 holds only sums that include the copies outside the scope."""
    groups, wanted = run.read("projected_transfers"), in_scope(run.read("transfers", ["in_scope"]))
    for name, (source, target) in _devices(run).items():
        own = equals(groups, "target", name)
        if reals(groups, "copies")[own].sum() > len(wanted):
            names = {**run.identity, "source": source.name, "target": name}
            anew = project_transfers(
                run.read("transfers", TRANSFER_COLUMNS), source, target, **names
            )
            groups = pa.concat_tables([groups.filter(~own), anew.cast(groups.schema)])
    return groups


def _pair(run: StoredRun, whole: dict[str, Any]) -> dict[str, Any]:
    """A stored projection can have other figures than the shipped devices of its names."""
    devices = _devices(run).get(whole["target"])
    checked = listed(whole["source"], whole["target"]) if whole["validated_launches"] else None
    checked = checked or (validation(*devices) if devices else None)
    unchanged = devices and devices[0] == devices[1]
    return {"validated_on": checked and checked.on, "unchanged": unchanged}
