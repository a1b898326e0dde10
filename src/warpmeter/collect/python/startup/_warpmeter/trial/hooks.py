"""Finds a program's models, optimizers, loaders, losses and steps, with no mark in its code."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..imports import after_import
from .job import Made, Model

if TYPE_CHECKING:
    from .trial import Trial

# The first model that is called so often is the one whose calls are an inference's steps.
LEADING_CALLS = 3


class Hooks:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._job, self._torch = trial, trial.job, trial.job.torch
        self._module_call = self._torch.nn.Module.__call__
        self._is_compiling = self._torch.compiler.is_compiling
        self._is_searching = True
        self._is_inside = self._is_generating = self._is_scaled = False
        self._calls: dict[Model, int] = {}
        self._models: dict[int, Model] = {}
        self._leader: object = None

    def install(self) -> None:
        torch = self._torch
        self._search(True)
        self._around(torch.optim.Optimizer, "__init__", self._make_optimizer)
        self._around(torch.utils.data.DataLoader, "__init__", self._make_loader)
        self._around(torch.utils.data.DataLoader, "_get_iterator", self._iterate)
        self._around(torch.autograd, "backward", self._backward)
        self._around(torch.amp.GradScaler, "scale", self._scale)
        self._around(torch.cuda.CUDAGraph, "replay", self._replay)
        stepping = __import__("torch.optim.optimizer", fromlist=["Optimizer"])
        stepping.register_optimizer_step_post_hook(self._optimized)
        after_import("transformers.generation.utils", self._watch_generation)

    def stop_searching(self) -> None:
        """From here on, a module's call costs what it did."""
        self._search(False)
        self._is_searching = False

    def _search(self, on: bool) -> None:
        plain = self._module_call

        def call(module: Any, *given: Any, **named: Any) -> Any:
            if not self._is_compiling():
                self._meet(module)
            return plain(module, *given, **named)

        # Each change of the class makes Python forget what it knows of every module.
        if self._is_searching:
            self._torch.nn.Module.__call__ = call if on else plain

    def _meet(self, module: Any) -> None:
        if id(module) in self._models or next(module.parameters(), None) is None:
            return
        if self._torch.utils.data.get_worker_info():
            return
        model = Model(self._job, module, module._compiled_call_impl or module._call_impl, False)
        self._models[id(module)] = model
        self._trial.adopt(model)
        callers: dict[tuple[object, int], str] = {}

        def call(*given: Any, **named: Any) -> Any:
            if self._is_compiling() or self._is_inside:
                return model.call(*given, **named)
            # Finding the user's line takes too long for a timed step, so it is done once a caller.
            frame = sys._getframe(1).f_back or sys._getframe()
            if (caller := (frame.f_code, frame.f_lasti)) not in callers or self._is_searching:
                trains = bool(self._job.optimizers) and self._torch.is_grad_enabled()
                callers[caller] = model.note_call(trains=trains)
            output = self._run(model, given, named)
            if not self._job.optimizers:
                self._calls[model] = self._calls.get(model, 0) + 1
                if self._leader is None and self._calls[model] == LEADING_CALLS:
                    self._leader = model
                self._trial.note("outputs", output)
                if self._leader is model:
                    self._end_step(f"one call of {model.name} at {callers[caller]}")
            return output

        # Where `Module.compile` puts its own. It is neither saved nor copied with the module.
        vars(module)["_compiled_call_impl"] = call

    def _run(self, model: Model, given: Any, named: Any) -> Any:
        if not model.generates:
            self._trial.note("inputs", (given, named))
        return self._inside(self._trial.run, model, given, named)

    def _inside(self, call: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        """The modules that are called meanwhile are parts of a model."""
        self._is_inside = True
        self._search(False)
        try:
            return call(*given, **named)
        finally:
            self._is_inside = False
            self._search(True)

    def _end_step(self, what: str) -> None:
        if self._job.on_gpu and self._torch.cuda.is_current_stream_capturing():
            self._job.replays_graph = True
        else:
            self._trial.end_step(what)

    def _around(self, owner: Any, name: str, hook: Callable[..., Any]) -> None:
        plain = getattr(owner, name)

        @functools.wraps(plain)
        def hooked(*given: Any, **named: Any) -> Any:
            return plain(*given, **named) if self._is_compiling() else hook(plain, *given, **named)

        setattr(owner, name, hooked)

    def _make_optimizer(self, plain: Any, optimizer: Any, *given: Any, **named: Any) -> None:
        plain(optimizer, *given, **named)
        if not self._job.optimizers:
            self._leader = None
            self._trial.start_over()
        self._job.optimizers.append(Made(optimizer))

    def _optimized(self, optimizer: Any, *_: object) -> None:
        if not self._is_compiling():
            self._leader = self._leader or optimizer
            if self._leader is optimizer:
                self._end_step(f"one update by {type(optimizer).__name__}")

    def _replay(self, plain: Any, graph: Any) -> None:
        plain(graph)
        if self._job.replays_graph:
            self._end_step("one replay of the program's CUDA graph")

    def _make_loader(self, plain: Any, loader: Any, *given: Any, **named: Any) -> None:
        plain(loader, *given, **named)
        made = Made(None)
        loader._warpmeter_made = made.place, made.by_trainer

    def _iterate(self, plain: Any, loader: Any) -> Any:
        if not any(made.value is loader for made in self._job.loaders):
            self._job.loaders.append(Made(loader, *getattr(loader, "_warpmeter_made", ())))
        return plain(loader)

    def _scale(self, plain: Any, scaler: Any, outputs: Any) -> Any:
        """A scaler's factor changes with every overflow, so the loss is taken before it."""
        self._is_scaled = True
        self._trial.note("loss", outputs)
        return plain(scaler, outputs)

    def _backward(self, plain: Any, tensors: Any, *given: Any, **named: Any) -> Any:
        # Reentrant checkpointing calls it again from within.
        if self._is_inside:
            return plain(tensors, *given, **named)
        if not self._is_scaled:
            self._trial.note("loss", tensors)
        self._is_scaled = False
        return self._inside(self._trial.guarded, plain, tensors, *given, **named)

    def _watch_generation(self, utils: Any) -> None:
        """`generate` compiles the model's call itself, so its steps are counted outside that."""
        self._around(utils.GenerationMixin, "generate", self._generate)
        self._around(utils.LogitsProcessorList, "__call__", self._score)
        self._around(utils.StoppingCriteriaList, "__call__", self._end_token)

    def _generate(self, plain: Any, module: Any, *given: Any, **named: Any) -> Any:
        if self._is_inside or self._job.optimizers:
            return plain(module, *given, **named)
        if not (model := self._models.get(-id(module))):
            model = Model(self._job, module, functools.partial(plain, module), True)
            self._models[-id(module)] = model
            self._trial.adopt(model)
        model.note_call(trains=False)
        self._trial.begin_generation()
        self._is_generating = True
        try:
            return self._run(model, given, named)
        finally:
            self._is_generating = False

    def _score(self, plain: Any, processors: Any, input_ids: Any, scores: Any, **named: Any) -> Any:
        if self._is_generating:
            self._trial.note("inputs", input_ids[:, -8:])
            self._trial.note("outputs", scores)
        return plain(processors, input_ids, scores, **named)

    def _end_token(self, plain: Any, *given: Any, **named: Any) -> Any:
        if self._is_generating:
            self._end_step("one token of generate")
        return plain(*given, **named)
