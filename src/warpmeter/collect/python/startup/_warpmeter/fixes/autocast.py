"""An FP32 model computes in bfloat16, and keeps its weights in FP32."""

from __future__ import annotations

from typing import Any

from ..trial.job import Job, Model

ADVICE = ("fp32-matmul",)
CHANGES = "precision"
REPLACES = ("tf32",)


def unfit(job: Job) -> str | None:
    if job.on_gpu and not job.has_tensor_formats:
        return "it needs a GPU from Ampere on"
    return None if any(model.is_fp32 for model in job.models) else "no model computes in FP32"


def apply(job: Job, model: Model) -> None:
    torch, call = job.torch, model.call

    def widened(tensor: Any) -> Any:
        return tensor.float() if tensor.dtype == torch.bfloat16 else tensor

    def cast(*given: Any, **named: Any) -> Any:
        with torch.autocast(model.device, torch.bfloat16):
            output = call(*given, **named)
        # What follows expects FP32: NumPy has no bfloat16, and BCELoss refuses an autocast.
        return torch.utils._pytree.tree_map_only(torch.Tensor, widened, output)

    if model.is_fp32:
        model.call = cast


def lines(job: Job) -> list[str]:
    return [
        "in TrainingArguments: bf16=True"
        if model.by_trainer
        else f"around the call of {model.name} at {', '.join(model.places)}: "
        f'with torch.autocast("{model.device}", torch.bfloat16):\n'
        f"after that block: .float() on any bfloat16 tensors from {model.name}"
        for model in job.models
        if model.is_fp32
    ]
