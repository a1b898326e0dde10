"""Why a rank is late: more work, slower kernels, lower clocks, or its host."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpmeter.analyses.stretch.names import Codes, Names
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Integers, Reals
from warpmeter.support.kernel_names import short_name
from warpmeter.support.labels import rank_label
from warpmeter.support.quantities import count_text, scaled_text, time_text

Row = dict[str, Any]

NAME_WIDTH = 50
# A clock explains slower kernels if it is lower by this share of their slowdown.
EXPLAINS = 0.5
# Another cause is mentioned if it has this share of the lateness.
NOTABLE = 0.25
# With fewer steps there is no scatter to judge by.
FEWEST_STEPS = 3


@dataclass(frozen=True)
class Rank:
    """One process on one device, in its steady steps."""

    verdict: Row
    step: Integers
    times: Integers
    """Three rows: each step's duration, its kernels and its exposed communication."""
    shapes: Codes
    """Its kernels with their grids, but no collectives. The next two are of one step."""
    launches: Reals
    kernel_ns: Reals
    idle: Row | None
    """Its largest part that is idle time."""


class Causes:
    def __init__(self, run: StoredRun, names: Names, others: Sequence[Rank]) -> None:
        self._names = names
        shapes = np.concatenate([rank.shapes for rank in others])
        self._launches, self._ns = (
            np.bincount(shapes, np.concatenate(values), len(names.rows)) / len(others)
            for values in zip(*((rank.launches, rank.kernel_ns) for rank in others), strict=True)
        )
        self._usual = np.median([rank.times.mean(axis=1) for rank in others], axis=0)
        rows = run.read("processes").to_pylist()
        self._cards = {(row["process"], row["device"]): row for row in rows}
        clocks = [hz for rank in others if (hz := self._card(rank).get("sm_clock_hz"))]
        self._clock_hz = float(np.median(clocks)) if clocks else None

    def row(self, rank: Rank, late_ns: float) -> Row:
        """The parts add up to `late_ns`. Kernels are slower where the others run the same ones."""
        longer, more = (rank.times.mean(axis=1) - self._usual)[:2]
        launches, ns = self._launches[rank.shapes], self._ns[rank.shapes]
        usual = np.where(launches > 0, rank.launches * ns / launches.clip(min=1e-9), rank.kernel_ns)
        # Kernels that run side by side count once.
        slower = (
            (rank.kernel_ns - usual) * rank.verdict["kernels_ns"] / max(rank.kernel_ns.sum(), 1)
        )
        parts = {"work": more - slower.sum(), "slower": slower.sum(), "host": late_ns - more}
        words = {
            "work": self._work(rank, parts["work"]),
            "slower": self._slower(rank, slower, usual),
            "host": _host(rank, parts["host"], -longer),
        }
        first, second = sorted(parts, key=lambda part: -parts[part])[:2]
        (cause, why), host = words[first], self._card(rank).get("host")
        who = rank_label(rank.verdict) + f" on {host}" * bool(host)
        description = f"{who[0].upper()}{who[1:]} is {time_text(late_ns)} a step late: {why}."
        if parts[second] >= NOTABLE * late_ns:
            description += f" Also, {words[second][1]}."
        if len(rank.step) < FEWEST_STEPS:
            description += f" With {count_text(len(rank.step), 'step')}, that may not recur."
        return {
            **{name: rank.verdict[name] for name in ("process", "rank", "device")},
            **{f"{part}_ns": value for part, value in parts.items()},
            "host": host,
            "late_ns": late_ns,
            "cause": cause,
            "description": description,
        }

    def _work(self, rank: Rank, ns: float) -> tuple[str, str]:
        own, usual = round(rank.launches.sum()), round(self._launches.sum())
        how = "other grids or kernels than the others'"
        if own > usual:
            how = f"{count_text(own, 'launch')} against {usual:,}"
        return "more-work", f"it has {time_text(ns)} more work, with {how}"

    def _slower(self, rank: Rank, slower: Reals, usual: Reals) -> tuple[str, str]:
        share, card = (
            slower.sum() / max(rank.verdict["kernels_ns"] - slower.sum(), 1),
            self._card(rank),
        )
        text = f"the same kernels take {time_text(slower.sum())} ({share:.0%}) longer"
        if not (hz := card.get("sm_clock_hz")) or not self._clock_hz:
            clock = "Its card's clock was not recorded"
        elif self._clock_hz / hz - 1 >= EXPLAINS * share:
            clocks = f"{scaled_text(hz, 'Hz')} against {scaled_text(self._clock_hz, 'Hz')}"
            return "lower-clocks", f"{text}, at an SM clock of {clocks}"
        else:
            clock = "Its SM clock does not explain that"
        if len(slower) > 1 and (slower.max() - share * usual[slower.argmax()]) > slower.sum() / 2:
            kernel = self._names[int(rank.shapes[slower.argmax()])][0]
            text += f", most in {short_name(kernel or '?', NAME_WIDTH)}"
        return "slower-kernels", f"{text}. {clock}"

    def _card(self, rank: Rank) -> Row:
        return self._cards.get((rank.verdict["process"], rank.verdict["device"]), {})


def _host(rank: Rank, ns: float, shorter: float) -> tuple[str, str]:
    """All ranks end a step together, so one with a shorter step began it later."""
    if 2 * shorter > ns:
        return "host", f"its host begins the step {time_text(shorter)} later than the usual rank's"
    text = f"it waits for its host, or for copies, {time_text(ns - shorter)} longer"
    if rank.idle and rank.idle["time_ns"] >= NOTABLE * (ns - shorter):
        text += f". Its largest wait is {rank.idle['description'].removeprefix('idle: ')}"
    return "host", text
