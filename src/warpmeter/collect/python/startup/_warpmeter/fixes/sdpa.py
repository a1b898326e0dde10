"""A Hugging Face model computes attention in one fused kernel."""

from __future__ import annotations

from typing import Any

from ..trial.job import Job, Model

ADVICE = ("unfused-attention",)


def _eager(model: Model) -> list[Any]:
    parts = (part for part in model.module.modules() if getattr(part, "_supports_sdpa", False))
    return [part for part in parts if part.config._attn_implementation == "eager"]


def unfit(job: Job) -> str | None:
    return None if any(map(_eager, job.models)) else "no Hugging Face model has eager attention"


def apply(job: Job, model: Model) -> None:
    for part in _eager(model):
        part.set_attn_implementation("sdpa")


def missed(job: Job) -> str | None:
    return "the model kept its eager attention" if any(map(_eager, job.models)) else None


def lines(job: Job) -> list[str]:
    return [
        f'before {model.loop}: {model.name}.set_attn_implementation("sdpa")'
        if _eager(model)[0] is model.module
        else f'where {type(_eager(model)[0]).__name__} is made: attn_implementation="sdpa"'
        for model in job.models
        if _eager(model)
    ]
