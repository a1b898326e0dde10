"""Joins the two runs of one program that the survey and the characterization make."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from warpmeter.analyses.projection.launches import Launches
from warpmeter.support.columns import MISSING, Integers, integers
from warpmeter.support.row_keys import row_keys

_MATCHED_BY = ("process", "kernel", "grid", "block")


def partners(own: Launches, surveyed: Launches) -> tuple[Integers, list[str | None]]:
    """By a characterization's launch number, the survey's. Also the kernels that are left out.

    Launches match by process, kernel, shape and occurrence. Where the two runs launched a kernel
    a different number of times, none of its launches can be trusted to match.
    """
    kinds = pa.concat_tables(one.kinds.select(_MATCHED_BY) for one in (own, surveyed))
    key, first = row_keys(kinds, _MATCHED_BY)
    ours, theirs = key[own.kind], key[len(own.kinds) + surveyed.kind]
    alike = np.bincount(ours, minlength=len(first)) == np.bincount(theirs, minlength=len(first))

    def in_turn(launches: Launches, keys: Integers) -> Integers:
        order = np.argsort(keys, kind="stable")
        return np.asarray(launches.number[order[alike[keys[order]]]])

    # The last entry serves metrics without a launch, and of launches that are not in `own`.
    partner = np.full(own.number.max(initial=0) + 2, MISSING)
    partner[in_turn(own, ours)] = in_turn(surveyed, theirs)
    return partner, surveyed.kernels(np.flatnonzero(~alike[theirs]))


def renumbered(metrics: Iterable[pa.Table], partner: Integers) -> Iterator[pa.Table]:
    """A characterization's metrics under the survey's launch numbers."""
    for piece in metrics:
        launch = partner[integers(piece, "launch").clip(max=len(partner) - 1)]
        column = pa.array(launch, mask=launch == MISSING)
        yield piece.set_column(piece.schema.get_field_index("launch"), "launch", column)
