"""What happens in a trial at each model's first call, and at the end of each step."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

from . import places, results
from .clock import BLOCK_STEPS, WARM_STEPS, Clock, compilations, used_cache
from .ending import Ending
from .fix import Fix
from .hooks import Hooks
from .job import Job, Model
from .threads import Threads

# Later losses tell less: training spreads any rounding error out.
COMPARED_LOSSES = 24


class Trial:
    def __init__(self, torch: Any, orders: dict[str, Any], ending: Ending) -> None:
        self.job = Job(torch)
        self._torch, self._orders, self._ending = torch, orders, ending
        self._fixes: list[Fix] = []
        self._hooks = Hooks(self)
        self._threads = Threads(torch, orders["side_by_side"])
        self._unsettled: list[Model] = []
        self._step: str | None = None
        self._leads: bool | None = None
        self._traced = 0
        self.start_over()

    def begin(self) -> None:
        results.seed(self._torch, int(os.environ.get("RANK", 0)))
        self._ending.report = self._report
        self._hooks.install()
        if self._orders["traced_steps"]:
            # The window is the trial's, whatever the program asks for.
            self._torch.cuda.profiler.start = self._torch.cuda.profiler.stop = lambda: None
        try:
            self._fixes = [Fix(*fix) for fix in self._orders["fixes"].items()]
            for fix in self._fixes:
                fix.prepare(self.job)
        except Exception as error:
            self._ending.stop(error)

    def start_over(self) -> None:
        """What came before the first optimizer was no training."""
        self._clock = Clock(self.job, self._wait_for_turn)
        self._results = results.Results(self._torch)
        self._recurring: set[Model] = set()

    def adopt(self, model: Model) -> None:
        self._ending.claim()
        self.job.models.append(model)
        if self._orders["nudge"]:
            results.nudge(self._torch, model, self._orders["nudge"])
            self._unsettled.append(model)
        for fix in self._fixes:
            self.guarded(fix.apply, self.job, model)

    def run(self, model: Model, given: Any, named: Any) -> Any:
        if self._clock.steps or model.generates:
            self._recurring.add(model)
        if model not in self._unsettled:
            return self.guarded(model.call, *given, **named)
        self._unsettled.remove(model)
        before = results.draws(self._torch, model)
        output = model.call(*given, **named)
        # Dropout draws differently once it is compiled, so the baseline's repeats do so too.
        if results.draws(self._torch, model) != before:
            own = self._torch.cuda if model.device == "cuda" else self._torch
            own.manual_seed(self._torch.initial_seed() + 1000 * self._orders["nudge"])
        return output

    def guarded(self, call: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        """What a fix breaks must not reach the program's `except` or `finally`."""
        try:
            return call(*given, **named)
        except Exception as error:
            if self._fixes:
                self._ending.leave(error)
            raise

    def note(self, kind: str, value: object) -> None:
        if self._clock.steps >= (COMPARED_LOSSES if kind == "loss" else WARM_STEPS):
            return
        is_captured = self.job.on_gpu and self._torch.cuda.is_current_stream_capturing()
        if not (is_captured or self._orders["traced_steps"]):
            self._results.note(kind, value)

    def begin_generation(self) -> None:
        self._clock.begin_generation(places.is_in_loop)

    def end_step(self, what: str) -> None:
        self._step = what
        if self._leads is None:
            self._ending.claim()
            self._leads = self._claim_lead()
            places.before_closing_code(self._leave_loop)
            # A compiled model would be compiled again for another number of threads.
            if self._leads and not compilations(self._torch):
                self._threads.share()
        self._results.end_step()
        self._clock.count()
        if self._clock.steps == WARM_STEPS - 1:
            self._hooks.stop_searching()
        if self._orders["traced_steps"]:
            self._trace()
        elif self._leads and self._clock.time():
            self._ending.stop()

    def _wait_for_turn(self) -> None:
        self._ending.wait_for_turn()
        self._threads.take_back()

    def _trace(self) -> None:
        is_due = self._clock.is_warm and self._clock.steps >= self._orders["traced_from"]
        if self._traced or is_due:
            if not self._traced:
                self._torch.cuda.cudart().cudaProfilerStart()
            elif self._traced == self._orders["traced_steps"]:
                self._ending.stop()
            self._traced += 1

    def _leave_loop(self, is_final: bool) -> None:
        """With too few steps so far, the loop may have been a warm-up before another."""
        if is_final or self._clock.has_some:
            self._ending.leave(sys.exc_info()[1])

    def _claim_lead(self) -> bool:
        if self.job.ranks()[0]:
            return False
        try:
            (self._ending.folder / "lead").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def _report(self) -> dict[str, Any] | None:
        if self._traced:
            self._torch.cuda.synchronize()
            self._torch.cuda.cudart().cudaProfilerStop()
        if self._leads is False or self._orders["traced_steps"]:
            return None
        job, found, cuda = self.job, self._results, self._torch.cuda
        # A model that was called only to set the job up needs no line.
        job.models = [model for model in job.models if model in self._recurring] or job.models
        kind = "loss" if job.optimizers else "outputs"
        durations = self._clock.durations_ns()
        whole = self._clock.whole_steps(len(durations))
        offered = [*map(Fix, self._orders["offered"]), *(x for x in self._fixes if x.is_users)]
        missed = ((fix.name, fix.missed(job)) for fix in self._fixes if durations)
        return {
            "step": self._step and self._step + self._clock.tokens_text(whole),
            "steps": self._clock.steps,
            "durations_ns": durations,
            "block_steps": whole or BLOCK_STEPS,
            "warm_at": self._clock.warm_at,
            "startup_cached": used_cache(self._torch),
            "compared": kind,
            "rounding": found.rounding(kind),
            "inputs": [found.numbers(n, "inputs") for n in range(len(found.steps))[:WARM_STEPS]],
            "values": list(filter(None, (found.numbers(n, kind) for n in range(len(found.steps))))),
            "peak_memory_bytes": cuda.max_memory_allocated() if job.on_gpu else None,
            "memory_share": job.memory_share(),
            "ranks": job.ranks()[1],
            "offers": [fix.offer(job) for fix in offered if durations],
            "missed": [f"{name}: {reason}" for name, reason in missed if reason],
        }
