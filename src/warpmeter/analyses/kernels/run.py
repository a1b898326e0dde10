"""The views of one run's shapes and groups."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.kernels import UNNAMED, VIEWS, figures, values
from warpmeter.analyses.kernels.atoms import OWNED, read_members
from warpmeter.analyses.kernels.floors import with_floors
from warpmeter.analyses.kernels.readings import read_values
from warpmeter.analyses.resources.groups import watches_dram
from warpmeter.analyses.sql import Sql, as_view, beside
from warpmeter.store.schemas import Piece
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import encoded_text, equals
from warpmeter.support.quantity_names import ALL_KERNELS, STEP_NAME


def summarize(run: StoredRun) -> Iterator[Piece]:
    with Sql(run) as sql:
        shapes, names = read_members(sql, run)
        has_callers = len(names) > len(("kernel", "nvtx"))
        catalog, names["range"] = read_values(sql, run)
        names["total"] = pa.array([STEP_NAME, ALL_KERNELS])
        sql(OWNED)

        def piece(view: str, rows: pa.Table) -> Piece:
            return view, as_view(VIEWS[view], rows, **run.identity)

        def by_kind(rows: pa.Table, of_groups: str, of_shapes: str = "") -> Iterator[Piece]:
            present = rows["kind"].unique().to_pylist()
            for kind in (kind for kind in ("shape", *names) if kind in present):
                own = rows.filter(equals(rows, "kind", kind))
                if kind == "shape":
                    yield piece(of_shapes, beside(own, shapes.take(own["id"])))
                else:
                    name = encoded_text(names[kind]).take(own["id"])
                    yield piece(of_groups, own.append_column("name", name))

        rows = sql(figures.FIGURES)
        if watches_dram(catalog):
            rows = _with(rows, values.verdicts(sql, run, shapes, catalog))
        if run.count("launch_floors"):
            rows = with_floors(sql, rows)
        if has_callers or names["nvtx"].to_pylist() != [UNNAMED["nvtx"]]:
            rows = _with(rows, sql(figures.PLACES_OF_KERNELS))
        yield from by_kind(rows, "run_groups", "shapes")
        for rows in sql.batches(values.VALUES) if len(catalog) else ():
            named = beside(rows, catalog.drop_columns("number").take(rows["number"]))
            yield from by_kind(named, "run_group_metrics", "shape_metrics")
        yield from by_kind(sql(figures.RANKS), "rank_groups")
        if run.count("steps"):
            yield from by_kind(figures.step_figures(sql, run), "step_groups")
        if has_callers:
            rows = sql(figures.CALLERS)
            kernel = encoded_text(names["kernel"]).take(rows["id"])
            yield piece("kernel_callers", rows.append_column("kernel", kernel))


def _with(rows: pa.Table, more: pa.Table) -> pa.Table:
    """Joined by `owner`, in the order of `rows`."""
    return beside(rows, more.drop_columns("owner").take(pc.index_in(rows["owner"], more["owner"])))
