"""Which shape and which groups each launch in scope belongs to.

A shape is a kernel with one grid and block. A site is where a launch came from. An atom is the
launches that agree in all that any table tells apart, so that whatever is added up by atom can be
added up by any kind of group. A group is a `kind` and an `id`.
"""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from warpmeter.analyses.kernels import PLACES, RESOURCES, UNNAMED
from warpmeter.analyses.kernels.sites import OF_SITES, named_sites
from warpmeter.analyses.sql import Sql
from warpmeter.support.columns import encoded_text

_FORM = ("kernel", "symbol", "grid", "block", *RESOURCES)
_PLACE = ("nvtx", "operator", "module", "python_file", "python_line", *OF_SITES)


def _same(table: str, columns: tuple[str, ...]) -> str:
    return " AND ".join(f"scoped.{one} IS NOT DISTINCT FROM {table}.{one}" for one in columns)


# Names are numbered first, so that a long one is in memory once.
_DISTINCT = f"""
CREATE TEMP VIEW scoped AS
SELECT *, phase = 'backward' AS backward
FROM launches POSITIONAL JOIN (SELECT in_stretch, step FROM launch_steps)
WHERE in_scope IS NOT false;

CREATE TEMP TABLE forms AS
SELECT *, dense_rank() OVER (ORDER BY first_launch) - 1 AS shape,
    row_number() OVER (ORDER BY launch) AS form
FROM (
    SELECT {", ".join(_FORM)}, min(launch) AS launch, first(cluster) AS cluster,
        min(min(launch)) OVER (PARTITION BY kernel, symbol, grid, block) AS first_launch,
        min(min(launch)) OVER (PARTITION BY kernel) AS kernel_launch
    FROM scoped GROUP BY {", ".join(_FORM)}
);
SELECT {", ".join(_PLACE)} FROM scoped GROUP BY ALL ORDER BY min(launch)
"""
# An atom's number holds its form, its site, and three flags.
_ATOMS = f"""
CREATE TEMP TABLE members AS
SELECT scoped.launch, process::INT AS process, step::INT AS step, duration_ns::DOUBLE AS ns,
    coalesce(invocations, 1)::INT AS weight,
    (form << 32) + (site << 3) + 4 * in_stretch::INT + 2 * (selected IS NOT false)::INT
        + (duration_ns IS NOT NULL)::INT AS atom
FROM scoped JOIN forms ON {_same("forms", _FORM)} JOIN places ON {_same("places", _PLACE)};

CREATE TEMP TABLE atoms AS
SELECT atom, launches, total_ns, atom & 4 > 0 AS in_stretch, atom & 2 > 0 AS picked,
    shape, head.kernel, {", ".join((*PLACES, *OF_SITES, *RESOURCES))}, NULL::BIGINT AS range
FROM (SELECT atom, sum(weight)::DOUBLE AS launches, sum(weight * ns) AS total_ns
    FROM members GROUP BY ALL)
JOIN forms ON form = atom >> 32
JOIN (SELECT launch, shape AS kernel FROM forms) head ON head.launch = kernel_launch
JOIN site_ids ON site = (atom >> 3) % (1 << 29);

SELECT shape, coalesce(nullif(kernel, ''), '{UNNAMED["kernel"]}') AS kernel, symbol, grid, block,
    cluster, launch
FROM forms WHERE launch = first_launch ORDER BY shape
"""
# A group's figures describe its launches in the stretch, or the others if it has none there.
OWNED = f"""
CREATE TEMP TABLE owned AS
SELECT *, in_stretch = max(in_stretch) OVER (PARTITION BY kind, id) AS described
FROM (SELECT *, shape AS own_shape FROM atoms)
UNPIVOT (id FOR kind IN (own_shape AS shape, kernel, {", ".join(PLACES)}, range))
"""


@dataclass(frozen=True)
class Members:
    shapes: pa.Table
    """In the order of their numbers."""
    names: dict[str, Any]
    """By kind, an array of the groups' names. A kernel's id is that of its first shape."""


def read_members(sql: Sql) -> Members:
    """Makes the tables `members`, with a row a launch, and `atoms`."""
    places = sql(_DISTINCT)
    site, sites, names = named_sites(places)
    shapes = sql(_ATOMS, places=places.append_column("site", site), site_ids=sites)
    kernels = encoded_text(shapes["kernel"])
    shapes = shapes.set_column(1, "kernel", kernels)
    return Members(shapes, {"kernel": kernels, **names})
