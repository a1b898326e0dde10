"""Where along a line of revisions a change lies, as a probability for each place.

Values are scaled so that the good end is 0 and the bad end 1. Only the differences within a round
count, so drift between rounds cancels. No run rules a place out for good, which is what lets the
search recover from a misleading one.
"""

from collections.abc import Collection, Sequence

import numpy as np

from warpmeter.support.columns import Reals

# How much of the whole change one revision may have made, and how likely that is beforehand.
SIZES = np.array([0.25, 0.5, 0.75, 1, 1.3, 2])
SIZE_ODDS = np.array([0.04, 0.1, 0.25, 0.45, 0.12, 0.04])
# A run's noise. Unrelated revisions differ a little, so it is never taken to be none.
NOISES = np.geomspace(0.07, 3, 12)
# The share of runs that are far off, as when another job had the card.
STRAYS = 0.02
LEVELS_TRIED = 48

Round = Sequence[tuple[int, float]]
"""Each run's place and value."""


class Belief:
    def __init__(self, places: int) -> None:
        # By the first bad place, the change's size and the noise.
        self._log = np.zeros((places, len(SIZES), len(NOISES))) + np.log(SIZE_ODDS)[:, None]
        self._log[0] = -np.inf

    def learn(self, runs: Round) -> None:
        if len(runs) < 2:
            return
        places, values = (np.array(column) for column in zip(*runs, strict=True))
        measured = np.unique(places)
        is_bad = places >= np.append(measured, len(self._log))[:, None]
        residuals = values - is_bad[:, None] * SIZES[:, None]
        # The ends differ by the sum of all changes, which says nothing of the size of any one.
        if set(measured) == {0, len(self._log) - 1}:
            residuals = values - is_bad[:, None] * np.ones((len(SIZES), 1))
        self._log += _fit(residuals)[np.searchsorted(measured, np.arange(len(self._log)))]

    @property
    def chances(self) -> Reals:
        """That each place is the first bad one."""
        return np.asarray(self._weights().sum(axis=(1, 2)))

    @property
    def noise(self) -> float:
        return float(self._weights().sum(axis=(0, 1)) @ NOISES)

    def nearest(self, share: float, usable: Sequence[int], built: Collection[int]) -> int:
        """The place that is bad with about this chance. A build is worth a little of that."""
        distance = np.abs(np.cumsum(self.chances)[usable] - share)
        return usable[int(np.argmin(distance - 0.08 * np.isin(usable, list(built))))]

    def _weights(self) -> Reals:
        weights = np.exp(self._log - self._log.max())
        return np.asarray(weights / weights.sum())


def _fit(residuals: Reals) -> Reals:
    """The log-likelihood of a round for each noise, at the level that suits the round best."""
    low, high = np.quantile(residuals, [0.2, 0.8], axis=-1)
    levels = np.linspace(low, high, LEVELS_TRIED, axis=-1)
    off = (residuals[..., None, :] - levels[..., None])[..., None]
    usual = np.exp(-0.5 * (off / NOISES) ** 2) / (NOISES * np.sqrt(2 * np.pi))
    reach = 1 + 3 * NOISES
    stray = 1 / (np.pi * reach * (1 + (off / reach) ** 2))
    best = np.log((1 - STRAYS) * usual + STRAYS * stray).sum(axis=-2).max(axis=-2)
    # The level was fitted, which uses up one of the runs.
    return np.asarray(best + np.log(NOISES))
