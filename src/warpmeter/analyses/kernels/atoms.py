"""Which shape and which groups each launch in scope belongs to.

A shape is a kernel with one grid and block. A site is where a launch came from. An atom is the
launches that agree in all that any table tells apart, so that whatever is added up by atom can be
added up by any kind of group. A group is a `kind` and an `id`.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.kernels import PLACES, RESOURCES, UNNAMED
from warpmeter.analyses.kernels.sites import OF_SITES, named_sites
from warpmeter.analyses.sql import Sql, beside
from warpmeter.support.columns import encoded_text
from warpmeter.support.row_keys import row_keys

_SHAPE = ("kernel", "symbol", "grid", "block")
_FORM = (*_SHAPE, *RESOURCES)
_PLACE = ("nvtx", "operator", "module", "python_file", "python_line", "phase", "rank", "device")

# Forms and places are numbered first, so that a long name is not kept for each atom.
_DISTINCT = "SELECT {} FROM launches WHERE in_scope IS NOT false GROUP BY ALL ORDER BY min(launch)"


def _joined(table: str, columns: tuple[str, ...]) -> str:
    same = (f"launches.{one} IS NOT DISTINCT FROM {table}.{one}" for one in columns)
    return f"JOIN {table} ON {' AND '.join(same)}"


# An atom's number holds its form, its site, and three flags.
_ATOMS = f"""
CREATE TEMP TABLE members AS
SELECT launches.launch, process, step::INT AS step, duration_ns::DOUBLE AS ns,
    greatest(invocations, 1)::DOUBLE AS weight,
    (form << 32) + (site << 3) + 4 * in_stretch::INT + 2 * (selected IS NOT false)::INT
        + (duration_ns NOT NULL)::INT AS atom
FROM launches POSITIONAL JOIN (SELECT in_stretch, step FROM launch_steps)
{_joined("forms", _FORM)} {_joined("places", _PLACE)} WHERE in_scope IS NOT false;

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
# the others if it has none there.
_KINDS = ["shape", "kernel", *PLACES, "range"]
OWNED = f"""
CREATE TEMP TABLE owned AS
SELECT *, in_stretch = max(in_stretch) OVER (PARTITION BY kind, id) AS described
FROM (SELECT *, unnest({_KINDS}) AS kind, unnest([{", ".join(_KINDS)}]) AS id FROM atoms)
WHERE id NOT NULL
"""


def read_members(sql: Sql) -> tuple[pa.Table, dict[str, Any]]:
    """Makes the tables `members`, with a row a launch, and `atoms`.

    Gives the shapes, and the groups' names for each kind that the run knows, in the order of ids.
    """
    firsts = ("min(launch) AS launch", "first(cluster) AS cluster")
    forms = sql(_DISTINCT.format(", ".join((*_FORM, *firsts))))
    places = sql(_DISTINCT.format(", ".join(_PLACE)))
    shape, first = row_keys(forms, _SHAPE)
    kernel = pc.if_else(pc.equal(forms["kernel"], pa.scalar("")), None, forms["kernel"])
    kernels = encoded_text(kernel.fill_null(UNNAMED["kernel"]))
    site, sites, names = named_sites(places)
    numbers = {"form": np.arange(len(forms)), "shape": shape, "kernel_id": kernels.indices}
    forms = beside(forms, pa.table(numbers))
    sql(_ATOMS, forms=forms, places=places.append_column("site", site), sites=sites)
    shapes = forms.select(["shape", "symbol", "grid", "block", "cluster", "launch"])
    return shapes.append_column("kernel", kernels).take(first), {
        "kernel": kernels.dictionary,
        **names,
    }
