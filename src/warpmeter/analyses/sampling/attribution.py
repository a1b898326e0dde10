"""Follows one device's samples through time, and gives each launch its amounts."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from warpmeter.analyses.sampling.alignment import USUAL_OFFSET_NS, clock_offset, working_pieces
from warpmeter.analyses.sampling.classes import classes
from warpmeter.analyses.sampling.means import Mixture
from warpmeter.analyses.sampling.pieces import Pieces, cut
from warpmeter.analyses.sampling.samples import Samples
from warpmeter.analyses.sampling.stretches import stretches
from warpmeter.analyses.sampling.unmixing import unmix
from warpmeter.analyses.sampling.work import Shapes, Work
from warpmeter.support.ahead import ahead
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.cover import Cover
from warpmeter.support.sampled_names import INSTRUCTIONS, is_clock, is_of_sms

# Further than the two clocks are apart.
MARGIN_NS = 100_000
# Each takes about 20 MB.
COUNTERS_AT_ONCE = min(8, len(os.sched_getaffinity(0)))
# A stretch has about four counters to unmix.
STRETCHES_AT_ONCE = 1 + COUNTERS_AT_ONCE // 4
ENDS = 3
"""A value, and the low and high ends of its interval."""


@dataclass(frozen=True)
class Attributed:
    work: Work
    amounts: Reals
    """By counter, end and launch. For a clock, its cycles during the launch."""
    lost: Flags
    """Part of the launch lies outside every sample."""
    top: Reals
    """Each counter's highest amount in a nanosecond of any sample so far."""


@dataclass(frozen=True)
class _Closing:
    """The launches that end in a stretch. None of this waits for the unmixing."""

    ended: Flags
    """Among the open launches."""
    work: Work
    shares: Reals
    """NaN for a launch that is lost."""
    top: Reals


class Attribution:
    def __init__(self, work: Work, shapes: Shapes, units: dict[str, str]) -> None:
        self.instructions = 0.0
        self.stray_instructions = 0.0
        """Those of samples in which nothing that the run knows of was running."""
        self._work, self._shapes, self._names = work, shapes, list(units)
        self._offset = USUAL_OFFSET_NS
        self._top = np.zeros(len(units))
        self._taken = 0
        # Launches that have begun and not ended, with what the stretches so far gave them.
        self._open = np.zeros(0, np.int64)
        self._shares, self._sampled_ns = np.zeros(0), np.zeros(0, np.int64)

    def follow(self, blocks: Iterable[Samples]) -> Iterator[Attributed]:
        amounts = np.zeros((len(self._names), ENDS, 0))
        with ThreadPoolExecutor(COUNTERS_AT_ONCE) as threads:
            for coming, own in ahead(self._begin(blocks, threads), STRETCHES_AT_ONCE):
                amounts = np.pad(amounts, ((0, 0), (0, 0), (0, len(own.ended) - amounts.shape[2])))
                for row, found in enumerate(coming):
                    amounts[row] += found
                whole = amounts.compress(own.ended, axis=2) / own.shares
                yield Attributed(own.work, whole, np.isnan(own.shares), own.top)
                amounts = amounts.compress(~own.ended, axis=2)

    def _begin(
        self, blocks: Iterable[Samples], threads: Executor
    ) -> Iterator[tuple[Iterable[Reals], _Closing]]:
        for samples in stretches(blocks, self._work):
            self._take(int(np.searchsorted(self._work.start, samples.end[-1] + MARGIN_NS)))
            coming = self._add(samples, threads)
            yield coming, self._close(self._work.end[self._open] < samples.end[-1] - MARGIN_NS)
        self._take(len(self._work))
        yield (), self._close(np.ones(len(self._open), bool))

    def _take(self, until: int) -> None:
        more = until - self._taken
        self._open = np.append(self._open, np.arange(self._taken, until))
        self._shares = np.pad(self._shares, (0, more))
        self._sampled_ns = np.pad(self._sampled_ns, (0, more))
        self._taken = until

    def _close(self, ended: Flags) -> _Closing:
        work, shares = self._work[self._open[ended]], self._shares[ended]
        lost = (self._sampled_ns[ended] < work.end - work.start) | (shares == 0)
        self._open = self._open[~ended]
        self._shares, self._sampled_ns = self._shares[~ended], self._sampled_ns[~ended]
        return _Closing(ended, work, np.where(lost, np.nan, shares), self._top)

    def _add(self, samples: Samples, threads: Executor) -> Iterable[Reals]:
        """What each counter's samples give the open launches."""
        work = self._work[self._open]
        lengths = (samples.end - samples.start).astype(float)
        self._sampled_ns += Cover.of(samples.start, samples.end).within(work.start, work.end)
        self._top = np.maximum(self._top, (samples.amounts / lengths).max(axis=1))
        if INSTRUCTIONS in self._names:
            self._count_strays(work, samples, samples.amounts[self._names.index(INSTRUCTIONS)])
        if not len(work):
            return ()
        duration = work.end - work.start
        kind = classes(work.shape, duration)
        guide = next((i for i, name in enumerate(self._names) if not is_clock(name)), 0)
        self._offset = clock_offset(work.start, work.end, kind, samples, guide, self._offset)
        pieces = working_pieces(work.start, work.end, samples, self._offset)
        mixture = Mixture(pieces, kind)

        def shared_out(name: str, amounts: Reals) -> Reals:
            if is_clock(name):
                return _clock(pieces, amounts / lengths) * duration * pieces.covered
            able = self._shapes.on_sms[work.shape] | (not is_of_sms(name))
            return unmix(mixture, duration.astype(float), able, amounts, lengths) * pieces.covered

        self._shares += pieces.covered
        return threads.map(shared_out, self._names, samples.amounts)

    def _count_strays(self, work: Work, samples: Samples, instructions: Reals) -> None:
        near = cut(work.start - MARGIN_NS, work.end + MARGIN_NS, samples.start, samples.end)
        # Before the first launch and after the last, the tracer need not have been looking.
        watched = (samples.start > self._work.start[0]) & (samples.end < self._work.end[-1])
        self.instructions += float(instructions[watched].sum())
        self.stray_instructions += float(instructions[watched & ~near.touched].sum())


def _clock(pieces: Pieces, rates: Reals) -> Reals:
    """Its mean rate around each launch. The rate can change within a sample, as the load does."""
    padded = np.pad(rates, 1, mode="edge")
    nearby = np.stack([padded[:-2], rates, padded[2:]])
    ends = (rates, nearby.min(axis=0), nearby.max(axis=0))
    weighted = [pieces.by_launch(pieces.share * each[pieces.sample]) for each in ends]
    return np.stack(weighted) / np.where(pieces.covered > 0, pieces.covered, 1)
