"""The ways to cut a sequence of launches into pieces that are alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

FEWEST_STEPS, FEWEST_LAUNCHES = 3, 16
# Shares of its launches that a piece has in common with the usual one. A related piece is a step
# too, if perhaps of another kind.
RELATED, REGULAR = 0.6, 0.9
_SAMPLED_PIECES, _SCRAP = 31, 0.1
# Order is judged by runs of so many launches.
_ORDERED = 8
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Level:
    at: Integers
    """Where the sequence is cut."""
    unit: int
    """The length of the usual piece."""
    usual: Integers
    """How often that launches each identity."""
    shared: Integers
    """For each piece: the launches that it has in common with the usual one."""
    related: Flags
    hands_over: bool

    @cached_property
    def weight(self) -> int:
        """The launches in related pieces."""
        return int(np.diff(self.at)[self.related].sum())

    @cached_property
    def score(self) -> int:
        """The launches that the usual piece explains."""
        return int(self.shared[self.related].sum())

    @cached_property
    def scraps(self) -> Flags:
        """For each piece: whether it is only what lies between two others, such as an optimizer."""
        return np.diff(self.at) < _SCRAP * self.unit

    @cached_property
    def regular_weight(self) -> int:
        return int(self.shared[is_regular(self.shared, np.diff(self.at), self.unit)].sum())


def _in_order(keys: NDArray[Any]) -> NDArray[np.int32]:
    return np.argsort(keys, kind="stable").astype(np.int32)


class Launches:
    def __init__(self, ids: NDArray[Any], handed_over: Flags, identities: int) -> None:
        # NumPy sorts narrow integers in linear time.
        self.ids = ids.astype(np.min_scalar_type(identities - 1))
        self.handed_over, self.identities = handed_over, identities
        self._order = _in_order(self.ids)
        self._mixed = scrambled(np.arange(identities))[self.ids]

    @cached_property
    def levels(self) -> list[Level]:
        """The coarsest first."""
        found = map(self._level, self._anchors()) if len(self.ids) >= FEWEST_LAUNCHES else ()
        return sorted(filter(None, found), key=lambda level: -level.unit)

    def shared(self, at: Integers, usual: Integers) -> Integers:
        """For each piece between cuts: how many of its launches the usual piece has too."""
        lengths = np.diff(at, prepend=0, append=len(self.ids))
        piece = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[self._order]
        ids = self._sorted_ids
        begins = np.flatnonzero(np.append(True, (piece[1:] != piece[:-1]) | (ids[1:] != ids[:-1])))
        piece, ids, begins = piece[begins], ids[begins], begins.astype(np.int32)
        common = np.diff(begins, append=np.int32(len(self.ids)))
        np.minimum(common, usual.astype(np.int32)[ids], out=common)
        return np.bincount(piece, common, len(lengths))[1:-1].astype(np.int64)

    def contents(self, at: Integers) -> NDArray[np.uint64]:
        """For each piece between cuts: a number that is equal for the same launches."""
        return np.add.reduceat(self._mixed[: at[-1]], at[:-1])

    def repeats_its_order(self, level: Level) -> bool:
        """Long pieces of launches in no order at all have much in common too."""
        first = int(level.at[-min(len(level.at), _SAMPLED_PIECES)])
        seen = self._times_seen(first, min(int(level.at[-1]), first + 8 * level.unit + 1000))
        return len(seen) < FEWEST_LAUNCHES or bool((seen > 1).mean() >= 0.5)

    def layered(self, level: Level) -> int:
        """How many launches of a usual piece lie in something that it repeats three times."""
        piece = int(level.shared.argmax())
        seen = self._times_seen(int(level.at[piece]), int(level.at[piece + 1]))
        return int(np.count_nonzero(np.convolve(seen > 2, np.ones(_ORDERED)))) if len(seen) else 0

    def _times_seen(self, first: int, last: int) -> Integers:
        """For each place between the two: how often the run that begins there occurs."""
        ids, count = self._mixed[first:last], max(last - first - _ORDERED + 1, 0)
        runs = sum(ids[one : one + count] * np.uint64(2 * one + 1) for one in range(_ORDERED))
        _, run, seen = np.unique(runs, return_inverse=True, return_counts=True)
        return seen[run]

    @cached_property
    def _sorted_ids(self) -> NDArray[Any]:
        return self.ids[self._order]

    def _anchors(self) -> Iterator[Integers]:
        """For each length of piece, the places of the launch that cuts most evenly.

        Where no launch is alone in its step, three in a row usually are.
        """
        mixed = (self._mixed >> np.uint64(48)).astype(np.uint16)
        triples = mixed[:-2] * np.uint16(3) + mixed[1:-1] * np.uint16(5) + mixed[2:]
        best: dict[int, tuple[float, Integers]] = {}
        for keys, order in ((self.ids, self._order), (triples, _in_order(triples))):
            sizes = np.bincount(keys)
            ends = np.cumsum(sizes[sizes > 0])
            starts = np.append(0, ends[:-1])
            gaps = np.diff(order, append=order[:1]).astype(np.float32)
            gaps[ends - 1] = 0
            evenness = _evenness(gaps)
            pieces = np.add.reduceat(evenness, starts, dtype=float)
            score = np.add.reduceat(evenness * gaps, starts, dtype=float)
            for key in np.flatnonzero((score > 0) & (score >= score.max() / 4)).tolist():
                scale = round(3 * np.log2(score[key] / pieces[key]))
                if score[key] > 1.001 * best.get(scale, (0.0,))[0]:
                    best[scale] = score[key], order[starts[key] : ends[key]].astype(np.int64)
        most = max((score for score, _ in best.values()), default=0)
        return (at for score, at in best.values() if score >= most / 4)

    def _level(self, at: Integers) -> Level | None:
        lengths = np.diff(at)
        sample = spread(np.flatnonzero(_evenness(lengths.astype(np.float32))), _SAMPLED_PIECES)
        pieces = [slice(at[one], at[one + 1]) for one in sample.tolist()]
        counts = [np.bincount(self.ids[one], minlength=self.identities) for one in pieces]
        middle = (len(pieces) - 1) // 2
        usual, unit = np.sort(counts, axis=0)[middle], int(np.sort(lengths[sample])[middle])
        shared = self.shared(at, usual)
        related = shared >= RELATED * np.maximum(lengths, unit)
        # A server's kinds of step can have little in common, but each of them recurs.
        odd = np.flatnonzero(~related & (lengths <= 2 * unit) & (2 * lengths >= unit))
        _, content, seen = np.unique(
            self.contents(at)[odd], return_inverse=True, return_counts=True
        )
        related[odd] = seen[content] >= max(FEWEST_STEPS, len(lengths) / 50)
        kept = np.flatnonzero(related)
        if len(kept) < 2 or 2 * lengths[kept].sum() < at[kept[-1] + 1] - at[kept[0]]:
            return None
        own = slice(kept[0], kept[-1] + 1)
        hands_over = np.mean([self.handed_over[one].any() for one in pieces]) > 0.5
        cuts = at[own.start : own.stop + 1]
        return Level(cuts, unit, usual, shared[own], related[own], bool(hands_over))


def is_regular(shared: Integers, lengths: Integers, unit: int) -> Flags:
    """One launch more is regular in the shortest step too."""
    return shared >= REGULAR * np.maximum(lengths - 1, unit)


def spread(values: Integers, most: int) -> Integers:
    """A sample from the first to the last, in no rhythm that a program could share."""
    if len(values) <= most:
        return values
    shares = np.append(np.arange(most - 1) * 0.6180339887 % 1, 1)
    return np.asarray(values[(np.sort(shares) * (len(values) - 1)).astype(np.int64)])


def scrambled(numbers: NDArray[Any]) -> NDArray[np.uint64]:
    """Sums of these are equal only for the same numbers, in whatever order."""
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * _GOLDEN
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _GOLDEN
    return mixed


def _evenness(gaps: NDArray[np.float32]) -> NDArray[np.float32]:
    """How near each gap is to a neighbour: 1 if equal, and 0 if neither is within a factor of 2."""
    ratio = np.minimum(gaps[1:], gaps[:-1]) / np.maximum(np.maximum(gaps[1:], gaps[:-1]), 1)
    padded = np.pad(ratio * (ratio >= 0.5), 1)
    return np.maximum(padded[1:], padded[:-1])
