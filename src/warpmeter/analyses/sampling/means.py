"""Each class's mean amount, by weighted least squares over all the samples."""

import numpy as np

from warpmeter.analyses.sampling.pieces import Pieces
from warpmeter.support.columns import Integers, Reals
from warpmeter.support.cover import runs_of


class Mixture:
    """How much of each class each sample holds: a sparse matrix, kept as its products."""

    def __init__(self, pieces: Pieces, kind: Integers) -> None:
        self.pieces, self.kind = pieces, kind
        kinds = int(kind.max()) + 1
        cells, cell = np.unique(pieces.sample * kinds + kind[pieces.launch], return_inverse=True)
        self._kinds = kinds
        self._sample, self._kind = np.divmod(cells, kinds)
        self._share = np.bincount(cell, pieces.share, len(cells))
        # Each cell is paired with itself and with the later ones of its sample.
        own = np.arange(len(cells))
        left, right = runs_of(own, np.searchsorted(self._sample, self._sample, side="right") - own)
        self._pair_sample = self._sample[left]
        self._pair_place = self._kind[left] * kinds + self._kind[right]
        self._pair_product = self._share[left] * self._share[right]

    def solve(
        self, amounts: Reals, noise: Reals, guess: Reals, doubt: Reals
    ) -> tuple[Reals, Reals]:
        """Means of at least 0, and their variances.

        `noise` is each sample's variance. `guess` is what a mean is taken to be where the samples
        say nothing, give or take `doubt`.
        """
        kinds, weight = self._kinds, 1 / noise
        upper = np.bincount(
            self._pair_place, self._pair_product * weight[self._pair_sample], kinds * kinds
        ).reshape(kinds, kinds)
        diagonal = np.diag(upper) + doubt**-2.0
        seen = np.bincount(self._kind, self._share * (weight * amounts)[self._sample], kinds)
        right = seen + guess / doubt**2

        scale = diagonal**-0.5
        normal = upper.T * scale * scale[:, None]
        np.fill_diagonal(normal, 1 + 1e-12)
        # Cholesky reads the lower half alone. The covariance is `root.T @ root`.
        root = _inverse(np.asarray(np.linalg.cholesky(normal), np.float64))
        free = root.T @ (root @ (right * scale))
        return _not_negative(free, root) * scale, np.einsum("ij,ij->j", root, root) * scale**2


def _inverse(lower: Reals) -> Reals:
    """Of a triangular matrix, by halves, which takes a quarter of the time of NumPy's own."""
    if (half := len(lower) // 2) < 16:
        return np.asarray(np.linalg.inv(lower), np.float64)
    found = np.zeros_like(lower)
    first = found[:half, :half] = _inverse(lower[:half, :half])
    second = found[half:, half:] = _inverse(lower[half:, half:])
    found[half:, :half] = -second @ (lower[half:, :half] @ first)
    return found


def _not_negative(free: Reals, root: Reals) -> Reals:
    """Holds at 0 each mean that comes out below it, and lets the others take up the difference."""
    means, held = free, np.zeros(len(free), bool)
    while (negative := (means < 0) & ~held).any():
        held |= negative
        own = root[:, held]
        means = free - root.T @ (own @ np.linalg.solve(own.T @ own, free[held]))
    return np.where(held, 0, means)
