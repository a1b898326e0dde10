"""cuDNN times its kernels for each convolution, and keeps the fastest."""

from __future__ import annotations

from ..trial.job import Job, Model


def unfit(job: Job) -> str | None:
    convolution = job.torch.nn.modules.conv._ConvNd
    if not any(model.device == "cuda" and model.has(convolution) for model in job.models):
        return "no convolution runs on a GPU"
    return "it is on already" if job.torch.backends.cudnn.benchmark else None


def apply(job: Job, model: Model) -> None:
    job.torch.backends.cudnn.benchmark = True


def lines(job: Job) -> list[str]:
    return [f"before {job.models[0].loop}: torch.backends.cudnn.benchmark = True"]
