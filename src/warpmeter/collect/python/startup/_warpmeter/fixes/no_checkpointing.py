"""Activations stay in memory, and are not computed again in the backward pass."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

from ..trial.job import Job, Model
from ..trial.places import place_of

ADVICE = ("recomputation",)
# A job that fills more of the card has no room for its activations.
MOST_MEMORY_SHARE = 0.8
# The arguments of `checkpoint` itself.
OWN = ("use_reentrant", "preserve_rng_state", "context_fn", "determinism_check", "debug")


def _switched(model: Model) -> list[Any]:
    """Hugging Face's models."""
    return [x for x in model.module.modules() if getattr(x, "is_gradient_checkpointing", False)]


def _calling(job: Job) -> list[Any]:
    """The code of each `forward` that names it."""
    forwards = (inspect.getattr_static(type(part), "forward") for part in job.parts())
    codes = {getattr(forward, "__code__", None) for forward in forwards}
    return [code for code in codes if code and "checkpoint" in code.co_names]


def unfit(job: Job) -> str | None:
    if not (job.optimizers and lines(job)):
        return "no activations are checkpointed"
    return "the card's memory is full" if (job.memory_share() or 0) > MOST_MEMORY_SHARE else None


def prepare(job: Job) -> None:
    def call(function: Any, *given: Any, **named: Any) -> Any:
        return function(*given, **{key: named[key] for key in named if key not in OWN})

    vars(importlib.import_module("torch.utils.checkpoint"))["checkpoint"] = call


def apply(job: Job, model: Model) -> None:
    for part in _switched(model)[:1]:
        part.gradient_checkpointing_disable()


def lines(job: Job) -> list[str]:
    switches = [
        "in TrainingArguments: gradient_checkpointing=False"
        if model.by_trainer
        else f"before {model.loop}: {model.name}.gradient_checkpointing_disable()"
        for model in job.models
        if _switched(model)
    ]
    places = sorted(place_of(code) for code in _calling(job))
    return switches + [f"in forward at {x}: f(x), in place of checkpoint(f, x)" for x in places]
