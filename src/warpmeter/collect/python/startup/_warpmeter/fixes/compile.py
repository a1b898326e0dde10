"""torch.compile fuses a model's small kernels."""

from __future__ import annotations

from ..trial.job import Job, Model

ADVICE = ("unfused-elementwise", "type-conversions")


def uncompiled(job: Job) -> list[Model]:
    return [model for model in job.models if not (model.is_compiled or model.generates)]


def unfit(job: Job) -> str | None:
    if any(model.generates for model in job.models):
        return "generate compiles by itself, with cuda_graphs"
    return None if uncompiled(job) else "every model is compiled already"


def apply(job: Job, model: Model, mode: str | None = None) -> None:
    if model in uncompiled(job):
        model.module.forward = job.torch.compile(model.module.forward, mode=mode)


def missed(job: Job) -> str | None:
    dynamo = vars(job.torch).get("_dynamo")
    is_done = dynamo and dynamo.utils.counters["stats"]["unique_graphs"]
    return None if is_done else "PyTorch compiled no graph"


def lines(job: Job, mode: str | None = None) -> list[str]:
    extra = f', mode="{mode}"' if mode else ""
    argument = f'torch_compile_mode="{mode}"' if mode else "torch_compile=True"
    return [
        f"in TrainingArguments: {argument}"
        if x.by_trainer
        else f"before {x.loop}: {x.name}.forward = torch.compile({x.name}.forward{extra})"
        for x in uncompiled(job)
    ]
