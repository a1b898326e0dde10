"""The usual rank's step, and how far the ranks are from it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from warpmeter.analyses.ranks import RANK_SPREAD
from warpmeter.store.schemas import Piece, from_rows
from warpmeter.support.labels import rank_label

# With the columns of `step_verdicts`.
QUANTITIES = {
    "step": "mean_ns",
    "kernels": "kernels_ns",
    "exposed communication": "exposed_ns",
    "copies": "copies_ns",
    "idle": "idle_ns",
}


def spread_piece(verdicts: Sequence[Mapping[str, Any]], **identity: object) -> Piece:
    return "rank_spread", from_rows(RANK_SPREAD, _rows(verdicts), **identity)


def _rows(verdicts: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    for quantity, column in QUANTITIES.items() if len(verdicts) > 1 else ():
        ns = np.array([row[column] for row in verdicts])
        if ns.any():
            row = {"quantity": quantity, "ranks": len(ns), "usual_ns": np.median(ns)}
            for name, at in (("least", int(ns.argmin())), ("most", int(ns.argmax()))):
                row |= {f"{name}_ns": ns[at], f"{name}_on": rank_label(verdicts[at])}
            yield row
