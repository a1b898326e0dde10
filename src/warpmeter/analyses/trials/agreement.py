"""Whether a variant's loss, or its outputs, are the baseline's.

The baseline's later repeats have each weight moved by one rounding error, and draw other dropout.
How far they come from its first is what rounding and chance alone do to this program.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpmeter.support.columns import Reals

Row = Mapping[str, Any]

# A few repeats show the scatter only roughly.
SCATTERS = 4
# And each shows only once how far the mean of all steps drifts.
DRIFTS = 6
# No job's results mean more digits than this.
LEAST_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Agreement:
    difference: float
    """As a share of the baseline's values. Infinite where a number became none."""
    tolerance: float | None
    """None with one baseline."""
    other_data: bool

    @property
    def is_wrong(self) -> bool:
        return np.isinf(self.difference) or self.difference > (self.tolerance or np.inf)


def agreement(runs: Sequence[Row], baselines: Sequence[Row]) -> Agreement | None:
    """Of rows of `trial_runs`: the worst run's. None where there is nothing to compare."""
    first, *repeats = baselines
    if not (found := [one for run in runs if (one := _distance(run, first))]):
        return None
    difference, chance = max(found, key=lambda one: one[0] - SCATTERS * one[1])
    scatters = [one[0] for run in repeats if (one := _distance(run, first)) and one[0] < np.inf]
    least = max(LEAST_TOLERANCE, *(run["rounding"] for run in (first, *runs)))
    tolerance = least + SCATTERS * (_size(np.array(scatters)) + chance) if scatters else None
    other_data = _has_other_data(runs, first, repeats)
    if tolerance and difference <= tolerance and first["compared"] == "loss" and not chance:
        # Dropout's noise cancels over the steps, and a bias does not.
        drifts = [_drift(run, first) for run in repeats if run["values"]]
        noise = _size(np.array(scatters)) / np.sqrt(len(first["values"]))
        allowed = least + DRIFTS * max(_size(np.array(drifts)), noise)
        if (drift := max(_drift(run, first) for run in runs if run["values"])) > allowed:
            return Agreement(drift, allowed, other_data)
    return Agreement(difference, tolerance, other_data)


def _has_other_data(runs: Sequence[Row], first: Row, repeats: Sequence[Row]) -> bool:
    """Only inputs that every baseline shares are data. A GAN's others come from its weights."""
    # What an inference takes in later can be what it gave out.
    inputs = first["inputs"][: None if first["compared"] == "loss" else 1]

    def differ(others: Sequence[Row], steps: int) -> bool:
        return any(run["inputs"][:steps] != inputs[:steps] for run in others)

    return any(differ(runs, n) and not differ(repeats, n) for n in range(1, len(inputs) + 1))


def _drift(run: Row, first: Row) -> float:
    own, theirs = (np.concatenate(side) for side in zip(*_pairs(run, first), strict=True))
    return _share(abs(np.mean(own - theirs)), _size(theirs))


def _pairs(run: Row, first: Row) -> list[tuple[Reals, Reals]]:
    return [_finite(*pair) for pair in zip(run["values"], first["values"], strict=False)]


def _distance(run: Row, first: Row) -> tuple[float, float] | None:
    """And its standard error, where the two were given other data."""
    pairs = _pairs(run, first)
    if not any(len(theirs) for _, theirs in pairs):
        return None
    same = [a == b for a, b in zip(run["inputs"], first["inputs"], strict=False)]
    is_loss = first["compared"] == "loss"
    if all(same) if is_loss else any(same):
        if not is_loss:
            pairs = [pair for pair, is_same in zip(pairs, same, strict=False) if is_same]
        own, theirs = (np.concatenate(side) for side in zip(*pairs, strict=True))
        return _share(_size(own - theirs), _size(theirs)), 0.0
    own, theirs = np.array([list(map(_size, pair)) for pair in pairs]).T
    error = np.std(own - theirs) / np.sqrt(len(own))
    return _share(abs(np.mean(own - theirs)), _size(theirs)), float(error / (_size(theirs) or 1))


def _finite(own: Sequence[float | None], theirs: Sequence[float | None]) -> tuple[Reals, Reals]:
    """Where the baseline has numbers."""
    ours, base = np.array(own, float), np.array(theirs, float)
    ours = ours if len(ours) == len(base) else np.full(len(base), np.nan)
    return ours[np.isfinite(base)], base[np.isfinite(base)]


def _size(values: Reals) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else 0.0


def _share(difference: float, size: float) -> float:
    if not difference:
        return 0.0
    return float(difference / size) if size and np.isfinite(difference) else np.inf
