"""The optimizer updates all weights in one kernel."""

from __future__ import annotations

from ..trial.job import Job, Made

ADVICE = ("unfused-optimizer",)
KINDS = ("Adam", "AdamW", "SGD")


def _unfused(job: Job) -> list[Made]:
    kinds = [getattr(job.torch.optim, name) for name in KINDS]
    own = (made for made in job.optimizers if type(made.value) in kinds)
    return [made for made in own if not made.value.defaults.get("fused")]


def unfit(job: Job) -> str | None:
    return None if _unfused(job) else "no Adam, AdamW or SGD is unfused"


def prepare(job: Job) -> None:
    for name in KINDS:
        kind = getattr(job.torch.optim, name)
        job.change_arguments(kind, lambda given: given.update(fused=True, foreach=None))


def missed(job: Job) -> str | None:
    groups = (group for made in job.optimizers for group in made.value.param_groups)
    return None if any(group.get("fused") for group in groups) else "no optimizer is fused"


def lines(job: Job) -> list[str]:
    return [
        'in TrainingArguments: optim="adamw_torch_fused"'
        if made.by_trainer and type(made.value).__name__ == "AdamW"
        else f"in {type(made.value).__name__}(...) at {made.place}: fused=True"
        + ", in place of foreach" * bool(made.value.defaults.get("foreach"))
        for made in _unfused(job)
    ]
