"""Which shape and which groups each launch in scope belongs to.

A shape is a kernel with one grid and block. A site is where a launch came from. An atom is the
launches that agree in all that any table tells apart, so that whatever is added up by atom can be
added up by any kind of group. A group is a `kind` and an `id`.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.kernels import PLACES, RESOURCES, UNNAMED
from warpmeter.analyses.kernels.sites import OF_SITES, named_sites
from warpmeter.analyses.sql import Sql, beside
from warpmeter.store.parquet import encoded_schema
from warpmeter.store.schemas import SCHEMAS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import encoded_text, in_scope, reals
from warpmeter.support.row_keys import row_keys

_SHAPE = ("kernel", "symbol", "grid", "block")
_FORM = (*_SHAPE, *RESOURCES)
_PLACE = ("nvtx", "operator", "module", "python_file", "python_line", "phase", "rank", "device")

# An atom's number holds its form, its site, and three flags.
_ATOMS = f"""
CREATE TEMP TABLE members AS
SELECT launches.launch, process, step::INT AS step, duration_ns::DOUBLE AS ns,
    greatest(invocations, 1)::DOUBLE AS weight,
    (form::BIGINT << 32) + (site::BIGINT << 3) + 4 * in_stretch::INT
        + 2 * (selected IS NOT false)::INT + (duration_ns NOT NULL)::INT AS atom
FROM launches POSITIONAL JOIN (SELECT in_stretch, step FROM launch_steps) POSITIONAL JOIN numbers
WHERE in_scope IS NOT false;

CREATE TEMP TABLE atoms AS
SELECT atom, launches, total_ns, atom & 4 > 0 AS in_stretch, atom & 2 > 0 AS picked,
    site, shape, kernel_id AS kernel,
    {", ".join((*PLACES, *OF_SITES, *RESOURCES))}, NULL::INT AS range,
    0::DOUBLE AS counted, NULL::DOUBLE AS counted_ns, NULL::TEXT AS method
FROM (
    SELECT atom, sum(weight) AS launches, sum(weight * ns) AS total_ns
    FROM members GROUP BY atom
) JOIN forms ON form = atom >> 32 JOIN sites ON site = (atom >> 3) % (1 << 29)
"""
# An atom once for each of its groups. A group's figures describe its launches in the stretch, or
# the others if it has none there. As a table, it would take 400 MB for a job of 1,024 ranks.
_KINDS = ["shape", "kernel", *PLACES, "range"]
OWNED = f"""
CREATE TEMP VIEW each_group AS
SELECT *, unnest({_KINDS}) AS kind, unnest([{", ".join(_KINDS)}]) AS id FROM atoms;

CREATE TEMP TABLE inside AS
SELECT kind, id, max(in_stretch) AS has_inside FROM each_group WHERE id NOT NULL GROUP BY ALL;

CREATE TEMP VIEW owned AS
SELECT * EXCLUDE (has_inside), in_stretch = has_inside AS described
FROM each_group JOIN inside USING (kind, id)
"""


def read_members(sql: Sql, run: StoredRun) -> tuple[pa.Table, dict[str, Any]]:
    """Makes the tables `members`, with a row a launch, and `atoms`.

    Gives the shapes, and the groups' names for each kind that the run knows, in the order of ids.
    """
    with ThreadPoolExecutor(1) as thread:
        placed = thread.submit(_distinct, run, _PLACE)
        (form, forms), (place, places) = _distinct(run, _FORM, "launch", "cluster"), placed.result()
    shape, first = row_keys(forms, _SHAPE)
    kernel = pc.if_else(pc.equal(forms["kernel"], pa.scalar("")), None, forms["kernel"])
    kernels = encoded_text(kernel.fill_null(UNNAMED["kernel"]))
    site, sites, names = named_sites(places)
    numbers = {"form": np.arange(len(forms)), "shape": shape, "kernel_id": kernels.indices}
    forms = beside(forms, pa.table(numbers))
    of_launches = pa.table({"form": form, "site": site.cast(pa.int32()).take(place)})
    sql(_ATOMS, forms=forms, numbers=of_launches, sites=sites)
    shapes = forms.select(["shape", "symbol", "grid", "block", "cluster", "launch"])
    return shapes.append_column("kernel", kernels).take(first), {
        "kernel": kernels.dictionary,
        **names,
    }


def _distinct(run: StoredRun, columns: tuple[str, ...], *more: str) -> tuple[Any, pa.Table]:
    """Each launch's number, NULL outside the scope, and the first launch that has each number."""
    schema = pa.schema(map(SCHEMAS["launches"].field, (*columns, *more)))
    numbers, firsts, seen = [], [encoded_schema(schema).empty_table()], 0
    for batch in run.batches("launches", (*schema.names, "in_scope")):
        key, first = row_keys(asked := in_scope(batch), columns)
        firsts.append(asked.drop_columns("in_scope").take(first))
        is_asked, number = reals(batch, "in_scope") != 0, np.zeros(len(batch), np.int32)
        number[is_asked] = key + seen
        numbers.append(pa.array(number, mask=~is_asked))
        seen += len(first)
    key, first = row_keys(rows := pa.concat_tables(firsts), columns)
    of_launches = pa.array(key, pa.int32()).take(pa.chunked_array(numbers, pa.int32()))
    return of_launches, rows.take(first).cast(schema)
