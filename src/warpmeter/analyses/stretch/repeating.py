"""The steps of a process that marks none, from its sequence of launches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warpmeter.analyses.stretch.work import PHASES, Kind, Work
from warpmeter.support.columns import Flags, Integers
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.repetition import find_repetition
from warpmeter.support.repetition.levels import FEWEST_STEPS

# The least share of the kernels' time in steps. An autotuner can take most of it.
LEAST = 0.1
# A loop of so few kernels is one measurement of a benchmark, or fills a model's weights, unless
# it is nearly all that the program does.
FEW_KERNELS, NEARLY_ALL = 3, 0.9
# So few repetitions in a row are steps only if they are mostly the same.
FEW_STEPS, MOSTLY = 8, 0.7
# A loop is an autotuner's if more of its rounds than this have one of its kernels.
TUNING_SHARE = 0.35


@dataclass(frozen=True)
class Marks:
    """When the host began and ended each step of a process."""

    opened: Integers
    closed: Integers
    is_step: Flags | None = None
    """False for a phase between steps."""
    lacks_lead_in: bool = False
    """Whether the first step begins with its first launch, and the others before theirs."""


def repeating_steps(work: Work, waits: Integers) -> Marks | None:
    """A step runs from the last launch of the one before it to its own last launch.

    `waits` has the starts of the process's synchronizations.
    """
    if not len(asked := np.flatnonzero(work.asked)):
        return None
    rows = (asked[0] + np.flatnonzero(work.is_kernel[asked[0] : asked[-1] + 1])).astype(np.int32)
    del asked
    return _steps_among(rows, work, waits)


def _steps_among(rows: NDArray[np.int32], work: Work, waits: Integers) -> Marks | None:
    queued, kernel = work.queued[rows], work.kernel_of[work.what[rows]]
    pause = np.diff(queued, prepend=queued[0] - 1)
    handed_over = np.zeros(len(rows) + 1, bool)
    handed_over[np.searchsorted(rows, np.flatnonzero(work.kind == Kind.HOST_COPY))] = True
    handed_over[np.searchsorted(queued, waits, side="right")] = True
    if not (found := find_repetition(kernel, handed_over[:-1], pause)):
        return None
    tuning = of_kind((" ".join(filter(None, row[:2])) for row in work.names.rows), "autotuner")
    if len(tuned := np.flatnonzero(tuning[work.what[rows]])):
        has_tuner = np.diff(np.searchsorted(tuned, found.bounds)) > 0
        if has_tuner.mean() > TUNING_SHARE:
            later = rows[tuned[-1] + 1 :]
            return _steps_among(later, work, waits) if len(later) else None
    # One call is never two steps.
    between_calls = np.append(pause > 0, True)[found.bounds]
    bounds, is_step = found.bounds[between_calls], found.is_step[between_calls[:-1]]
    phases = 1 + np.count_nonzero(np.diff(found.is_step))
    is_shaky = len(bounds) <= FEW_STEPS * phases and found.regular.mean() < MOSTLY
    if len(bounds) <= FEWEST_STEPS or is_shaky:
        return None
    usual = slice(*bounds[len(bounds) // 2 :][:2])
    passes = {PHASES[phase] for phase in np.unique(work.phase[rows[usual]]).tolist()}
    if "backward" in passes and "forward" not in passes:
        return None
    ends = np.append(queued[0] - 1, queued)[bounds]
    edges = np.array([queued[0] - 1, ends[0], ends[-1], queued[-1]])
    before, during, after = work.kernel_ns(edges[:-1], edges[1:])
    least = NEARLY_ALL if len(np.unique(kernel[usual])) <= FEW_KERNELS else LEAST
    if during <= least * (before + during + after) or after > during:
        return None
    return Marks(ends[:-1], ends[1:], is_step[: len(bounds) - 1], lacks_lead_in=not bounds[0])
