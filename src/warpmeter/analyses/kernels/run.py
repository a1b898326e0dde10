"""The views of one run's shapes and groups."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.kernels import CALLERS, PLACES, UNNAMED, VIEWS, figures, values
from warpmeter.analyses.kernels.atoms import OWNED, Members, beside, read_members
from warpmeter.analyses.resources.groups import group_verdicts, watches_dram
from warpmeter.analyses.sql import Sql, as_view
from warpmeter.store.schemas import Piece
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import encoded_text, equals
from warpmeter.support.quantity_names import ALL_KERNELS, STEP_NAME

# The ranges, operators, modules and lines that a kernel's row names.
PLACES_NAMED = 4


def summarize(run: StoredRun) -> Iterator[Piece]:
    with Sql(run) as sql:
        members = read_members(sql)
        catalog, ranges = values.read_values(sql, run)
        names = members.names | {"range": ranges, "total": pa.array([STEP_NAME, ALL_KERNELS])}
        sql(OWNED)

        def pieces(rows: pa.Table, of_groups: str, of_shapes: str = "") -> Iterator[Piece]:
            for kind in filter(
                set(rows["kind"].unique().to_pylist()).__contains__, ["shape", *names]
            ):
                own = rows.filter(equals(rows, "kind", kind))
                if kind == "shape":
                    view, own = of_shapes, beside(own, members.shapes.take(own["id"]))
                else:
                    name = encoded_text(names[kind]).take(own["id"])
                    view, own = of_groups, own.append_column("name", name)
                yield view, as_view(VIEWS[view], own, **run.identity)

        rows = _with_places(sql, _judged(sql, sql(figures.FIGURES), run, members, catalog), members)
        yield from pieces(rows, "run_groups", "shapes")
        for rows in sql.batches(values.VALUES) if len(catalog) else ():
            rows = beside(rows, catalog.drop_columns("number").take(rows["number"]))
            yield from pieces(rows, "run_group_metrics", "shape_metrics")
        yield from pieces(sql(figures.RANKS), "rank_groups")
        for rows in figures.step_figures(sql, run):
            yield from pieces(rows, "step_groups")
        if members.names.keys() - {"kernel", "nvtx"}:
            yield (
                "kernel_callers",
                as_view(VIEWS["kernel_callers"], _callers(sql, members), **run.identity),
            )


def _judged(
    sql: Sql, rows: pa.Table, run: StoredRun, members: Members, catalog: pa.Table
) -> pa.Table:
    if not watches_dram(catalog):
        return rows
    parts, means = sql(values.PARTS), sql(values.MEANS)
    parts = parts.append_column("grid", members.shapes["grid"].take(parts["shape"]))
    means = means.append_column("metric", catalog["metric"].take(means["number"]))
    verdicts = group_verdicts(run.row, parts, means)
    found = verdicts.take(pc.index_in(rows["owner"], verdicts["owner"]))
    return beside(rows, found.drop_columns("owner"))


def _with_places(sql: Sql, rows: pa.Table, members: Members) -> pa.Table:
    """Each kernel's ranges, operators, modules and lines, in words."""
    words = {kind: members.names[kind].to_pylist() for kind in PLACES if kind in members.names}
    if words == {"nvtx": [UNNAMED["nvtx"]]}:
        return rows
    texts = {}
    for one in sql(figures.PLACES_OF_KERNELS).to_pylist():
        kind = one["kind"]
        own = [name for name in map(words[kind].__getitem__, one["ids"]) if name != UNNAMED[kind]]
        more = f", and {len(own) - PLACES_NAMED:,} more" * (len(own) > PLACES_NAMED)
        texts[kind, "kernel", one["kernel"]] = ", ".join(own[:PLACES_NAMED]) + more or None
    keys = list(zip(rows["kind"].to_pylist(), rows["id"].to_pylist(), strict=True))
    for kind, column in zip(PLACES, CALLERS, strict=True):
        rows = rows.append_column(
            column, pa.array([texts.get((kind, *key)) for key in keys], pa.string())
        )
    return rows


def _callers(sql: Sql, members: Members) -> pa.Table:
    rows = sql(figures.CALLERS)
    named: dict[str, Any] = {"kernel": members.names["kernel"].take(rows["kernel"])}
    for kind in members.names.keys() - {"kernel", "nvtx"}:
        known = [
            name if name != UNNAMED[kind] else None for name in members.names[kind].to_pylist()
        ]
        named[kind] = encoded_text(pa.array(known, pa.string())).take(rows[kind])
    return beside(rows.select(["launches", "total_ns", "share"]), pa.table(named))
