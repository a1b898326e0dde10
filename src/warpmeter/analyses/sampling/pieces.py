"""A piece is the part of one launch that falls in one sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warpmeter.support.columns import Flags, Integers, Reals
from warpmeter.support.cover import overlaps


@dataclass(frozen=True)
class Pieces:
    launch: Integers
    sample: Integers
    share: Reals
    """Of its launch's time."""
    launches: int
    samples: int

    def by_launch(self, values: Reals) -> Reals:
        return np.bincount(self.launch, values, self.launches).astype(float, copy=False)

    def by_sample(self, values: Reals) -> Reals:
        return np.bincount(self.sample, values, self.samples).astype(float, copy=False)

    @cached_property
    def covered(self) -> Reals:
        """The share of each launch that some sample holds."""
        return self.by_launch(self.share)

    @property
    def touched(self) -> Flags:
        """Whether each sample holds any piece."""
        return np.bincount(self.sample, minlength=self.samples) > 0


def cut(start: Integers, end: Integers, sample_start: Integers, sample_end: Integers) -> Pieces:
    """The samples are in order and do not overlap. Every launch ends after it starts."""
    launch, sample, overlap = overlaps(start, end, sample_start, sample_end)
    return Pieces(launch, sample, overlap / (end - start)[launch], len(start), len(sample_start))
