"""A projection brings more counters, or names a card that a file did not. Both sharpen a bound."""

import pyarrow as pa

from warpmeter.analyses.cells.repeats import Run
from warpmeter.analyses.resources import VERDICT
from warpmeter.analyses.resources.groups import group_verdicts
from warpmeter.analyses.sql import query
from warpmeter.store.parquet import conform

# Another execution's counters are joined only where it launched a group or shape as often.
_AS_OFTEN = "own.launches + own.launches_outside = other.launches + other.launches_outside"
_METRICS = f"""
FROM (
    FROM run_group_metrics ANTI JOIN known USING (kind, name, source, metric)
) SEMI JOIN (FROM run_groups other JOIN own USING (kind, name) WHERE {_AS_OFTEN}) USING (kind, name)
"""
_MEANS = f"""
SELECT own.shape AS part, metric, per_launch AS value
FROM shape_metrics JOIN shapes other USING (shape) JOIN own ON {_AS_OFTEN}
    AND (own.kernel, own.symbol, own.grid, own.block)
    IS NOT DISTINCT FROM (other.kernel, other.symbol, other.grid, other.block)
WHERE source = 'counter'
"""
_PARTS = """
SELECT shape AS part, kernel AS owner, grid, counted_ns,
    if(launches > 0, launches, launches_outside) AS launches,
    if(launches > 0, total_ns, outside_ns) AS total_ns
FROM own QUALIFY (own.launches > 0) = max(own.launches > 0) OVER (PARTITION BY kernel)
"""
_IN_ORDER = """
SELECT verdicts.* FROM (SELECT kernel, row_number() OVER () AS place FROM names)
LEFT JOIN verdicts ON owner = kernel ORDER BY place
"""


def joined_metrics(run: Run) -> pa.Table:
    """Its rows of `run_group_metrics`, and those that only its extras have."""
    known = run.stored.read("run_group_metrics")
    for extra in run.extras:
        more = query(_METRICS, extra, known=known, own=run.groups)
        known = pa.concat_tables([known, conform(known.schema, more)])
    return known


def with_joined_bounds(run: Run, kernels: pa.Table) -> pa.Table:
    figures = run.stored.read("projection_devices", ["source_figures"])["source_figures"]
    if not len(run.kernels) or not (run.extras or len(figures)):
        return kernels
    from warpmeter.hardware.devices.device import Device

    device = Device.model_validate_json(figures[0].as_py()) if len(figures) else None
    shapes = run.stored.read("shapes")
    means = pa.concat_tables(query(_MEANS, one, own=shapes) for one in (*run.extras, run.stored))
    verdicts = group_verdicts(run.row, query(_PARTS, own=shapes), means, device)
    found = query(_IN_ORDER, names=kernels.select(["kernel"]), verdicts=verdicts)
    for name in VERDICT if len(verdicts) else ():
        kernels = kernels.drop_columns(name).append_column(name, found[name])
    return kernels
