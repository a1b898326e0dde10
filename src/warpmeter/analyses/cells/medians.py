"""The repeats' tables as one, in which each number is the median of theirs."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.cells.intervals import counts, median_interval, spread
from warpmeter.analyses.sql import query
from warpmeter.store.schemas.types import INTEGER, REAL
from warpmeter.support.columns import Reals, encoded_text, nullable, reals

_TYPES = {REAL: "DOUBLE", INTEGER: "BIGINT"}


def medians(
    tables: Sequence[pa.Table],
    key: Sequence[str],
    *,
    preferred: str = "true",
    of_first: Collection[str] = (),
    interval_of: str | None = None,
) -> pa.Table:
    """A row for each `key`, from its rows that meet the condition `preferred`, if any do.

    What is no number, and what is named in `of_first`, is that of the first such row. One column
    can get the number of its values as `runs`, with `runs_low`, `runs_high` and `runs_spread`.
    """
    rows = pa.concat_tables(tables)
    columns: dict[str, Any] = dict(zip(rows.column_names, rows.columns, strict=True))
    values = reals(rows, interval_of) if interval_of else np.empty(0)
    if len(tables) > 1:
        # Text stays out of DuckDB, so that a long name is in memory once.
        numbers = {name: one for name, one in columns.items() if pa.types.is_primitive(one.type)}
        numbers |= {name: encoded_text(rows[name]).indices for name in key}
        middle = {
            name: f"median({name})::{_TYPES[one.type]} AS {name}"
            for name, one in columns.items()
            if one.type in _TYPES and name not in of_first
        }
        found = query(
            f"""SELECT min(place) AS place, {", ".join(middle.values())},
                list_resize(list({interval_of or 0}::DOUBLE), {len(tables)}) AS each
            FROM (
                SELECT *, ({preferred}) IS true AS preferred FROM numbers
                QUALIFY preferred = max(preferred) OVER (PARTITION BY {", ".join(key)})
            ) GROUP BY {", ".join(key)} ORDER BY place""",
            numbers=pa.table(numbers | {"place": np.arange(len(rows))}),
        )
        columns = {name: one.take(found["place"]) for name, one in columns.items()}
        columns |= {name: found[name] for name in middle}
        values = np.asarray(pc.list_flatten(found["each"]), np.float64)
    return pa.table(columns | (_over_runs(values.reshape(-1, len(tables))) if interval_of else {}))


def _over_runs(values: Reals) -> dict[str, Any]:
    """A figure that is never negative has no negative end."""
    low, high = median_interval(values)
    low = np.where((values < 0).any(axis=1), low, low.clip(min=0))
    ends = {"runs_low": low, "runs_high": high, "runs_spread": spread(values)}
    return {"runs": counts(values), **{name: nullable(one) for name, one in ends.items()}}
