"""FP32 matrix products on the tensor cores."""

from __future__ import annotations

from ..trial.job import Job, Model

ADVICE = ("fp32-matmul",)
CHANGES = "precision"


def unfit(job: Job) -> str | None:
    if not job.has_tensor_formats:
        return "it needs a GPU from Ampere on"
    if not any(model.is_fp32 for model in job.models):
        return "no model computes in FP32"
    matmul = job.torch.backends.cuda.matmul
    is_on = getattr(matmul, "fp32_precision", None) == "tf32" or matmul.allow_tf32
    return "it is on already" if is_on else None


def apply(job: Job, model: Model) -> None:
    job.torch.set_float32_matmul_precision("high")


def lines(job: Job) -> list[str]:
    return [f'before {job.models[0].loop}: torch.set_float32_matmul_precision("high")']
