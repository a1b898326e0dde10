"""Convolutions keep their tensors in the layout that their kernels want."""

from __future__ import annotations

from ..trial.job import Job, Model

ADVICE = ("layout-conversions",)


def _models(job: Job) -> list[Model]:
    """Those with a kernel that has another layout."""
    last = job.torch.channels_last
    return [
        model
        for model in job.models
        if model.has(job.torch.nn.Conv2d, job.torch.nn.ConvTranspose2d)
        and any(
            one.dim() == 4 and not one.is_contiguous(memory_format=last) for one in model.weights
        )
    ]


def unfit(job: Job) -> str | None:
    return None if _models(job) else "no 2-D convolution has another layout"


def apply(job: Job, model: Model) -> None:
    if model in _models(job):
        model.module.to(memory_format=job.torch.channels_last)


def lines(job: Job) -> list[str]:
    change = "to(memory_format=torch.channels_last)"
    return [f"before {model.loop}: {model.name}.{change}" for model in _models(job)]
