"""Times steps: it warms up, waits for its turn at the card, settles, and counts."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from .job import Job

# The results of these are compared in full. Then it is warm, once this many compiled nothing.
WARM_STEPS, QUIET_STEPS = 5, 2
# A program that still compiles after so many does so for good, and that is part of its time.
MOST_WARM_STEPS = 40
SETTLING_STEPS = 3
# A loader's workers deliver in bursts of up to so many batches, which a median would not see.
BLOCK_STEPS = 8
# So many are timed, for steps of at least so long.
TIMED_STEPS = ((0.4, 8), (0.08, 16), (0.02, 24), (0.0, 96))
# So long it waits for the end of a first generation, to time the second instead.
LONGEST_FIRST_S = 10
# Generations of up to so many tokens are timed whole, since each pays for its prompt again.
LONGEST_WHOLE_STEPS = 256


def compilations(torch: Any) -> int:
    dynamo = vars(torch).get("_dynamo")
    return int(dynamo.utils.counters["frames"]["total"]) if dynamo else 0


def used_cache(torch: Any) -> bool:
    """Whether it found a graph that an earlier execution compiled."""
    dynamo = vars(torch).get("_dynamo")
    return bool(dynamo and dynamo.utils.counters["inductor"]["fxgraph_cache_hit"])


class Clock:
    def __init__(self, job: Job, wait_for_turn: Callable[[], None]) -> None:
        self._job, self._torch, self._wait_for_turn = job, job.torch, wait_for_turn
        self.steps = 0
        self.warm_at: float | None = None
        self._compiled = self._compiled_in = 0
        self._marks: list[Any] = []
        self._resumed = 0.0
        self._unsteady = SETTLING_STEPS
        self._wanted = 0
        self._patience_s = 0
        self._generations = self._began = self._period = 0

    @property
    def is_warm(self) -> bool:
        return self.steps >= max(WARM_STEPS, min(self._compiled_in + QUIET_STEPS, MOST_WARM_STEPS))

    @property
    def has_some(self) -> bool:
        return len(self._marks) > SETTLING_STEPS + BLOCK_STEPS

    def begin_generation(self, is_in_loop: Callable[[], bool]) -> None:
        """Each token of the first has a new length, for which libraries plan and load kernels."""
        self._generations += 1
        self._patience_s = LONGEST_FIRST_S * (self._generations == 1 and is_in_loop())
        if self._generations == 2:
            self._marks.clear()
        if 0 < (tokens := self.steps - self._began) <= LONGEST_WHOLE_STEPS:
            self._period = tokens * math.ceil(BLOCK_STEPS / tokens)
        self._began = self.steps

    def count(self) -> None:
        self.steps += 1
        if (compiled := compilations(self._torch)) != self._compiled:
            self._compiled, self._compiled_in = compiled, self.steps

    def time(self) -> bool:
        """At the end of each step. Returns whether it has enough."""
        if not self.is_warm:
            self._marks.clear()
            return False
        if not self._marks:
            self._begin()
        elif len(self._marks) == SETTLING_STEPS - 1:
            self._synchronize()
            step_s = (time.perf_counter() - self._resumed) / len(self._marks)
            self._wanted = next(steps for least_s, steps in TIMED_STEPS if step_s >= least_s)
        self._marks.append(self._mark())
        wanted = max(self._wanted, self._period, BLOCK_STEPS)
        has_enough = len(self._marks) > self._unsteady + wanted
        return has_enough and time.perf_counter() - self._resumed > self._patience_s

    def durations_ns(self) -> list[float]:
        """Of the last steps. A loop that ended early gives those that had settled longest."""
        self._synchronize()
        skipped = max(SETTLING_STEPS, min(self._unsteady, len(self._marks) - 1 - BLOCK_STEPS))
        marks = self._marks[skipped:]
        if whole := self.whole_steps(len(marks) - 1):
            marks = marks[(len(marks) - 1) % whole :]
        pairs = [(marks[n - 1], marks[n]) for n in range(1, len(marks))]
        return [b - a if isinstance(a, int) else a.elapsed_time(b) * 1e6 for a, b in pairs]

    def whole_steps(self, timed: int) -> int | None:
        """How many steps make whole generations, if the last `timed` hold so many."""
        fits = self._period and max(self._period, self.steps - self._began) <= timed
        return self._period if fits else None

    def tokens_text(self, whole: int | None) -> str:
        """Which tokens were timed, to follow the words for a step."""
        if self._generations == 1:
            return "'s first call, which can be slower than later ones"
        text = ", averaged over whole calls" if whole else ", without the prompt"
        return text * bool(self._generations)

    def _begin(self) -> None:
        self._synchronize()
        self.warm_at = self.warm_at or time.time()
        # That leaves room for the trials that are still warming up.
        self._torch.cuda.empty_cache()
        self._wait_for_turn()
        # A loader's workers made batches ahead meanwhile. Steps are too fast until those are gone.
        loaders = (made.value for made in self._job.loaders)
        ahead = max((one.num_workers * (one.prefetch_factor or 0) for one in loaders), default=0)
        self._unsteady = SETTLING_STEPS + 2 * ahead
        self._resumed = time.perf_counter()

    def _mark(self) -> Any:
        if not self._job.on_gpu:
            return time.perf_counter_ns()
        event = self._torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def _synchronize(self) -> None:
        if self._job.on_gpu:
            self._torch.cuda.synchronize()
