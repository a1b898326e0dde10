"""A model is compiled, and all its kernels are launched at once, as a CUDA graph."""

from __future__ import annotations

import functools
import sys
from typing import Any

from ..trial.job import Job, Model
from . import compile

ADVICE = ("launch-bound",)
REPLACES = ("compile",)
MODE = "reduce-overhead"

_copied: set[Model] = set()


def _has_graphs() -> bool:
    trees = sys.modules.get("torch._inductor.cudagraph_trees")
    device = sys.modules["torch"].cuda.current_device() if trees else None
    return bool(trees and trees.get_manager(device, create_if_none_exists=False))


def unfit(job: Job) -> str | None:
    if not job.on_gpu:
        return "it needs a GPU"
    if _has_graphs() or job.replays_graph:
        return "the program has CUDA graphs already"
    return None if lines(job) else "every model is compiled already"


def apply(job: Job, model: Model) -> None:
    if model.generates:
        # With a cache of a fixed size, `generate` compiles in this mode by itself.
        model.call = functools.partial(model.call, cache_implementation="static")
    compile.apply(job, model, MODE)
    call = model.call

    def copying(*given: Any, **named: Any) -> Any:
        if job.accumulates:
            _copy_gradients(job)
        return call(*given, **named)

    model.call = copying


def _copy_gradients(job: Job) -> None:
    """A weight's `grad` would be the graph's own memory, which the next call overwrites."""
    for model in (one for one in compile.uncompiled(job) if one not in _copied):
        _copied.add(model)
        for weight in (one for one in model.weights if one.requires_grad):
            weight.grad = None if weight.grad is None else weight.grad.clone()
            weight.register_hook(job.torch.clone)


def missed(job: Job) -> str | None:
    return None if _has_graphs() else "PyTorch recorded no CUDA graph"


def lines(job: Job) -> list[str]:
    places = (", ".join(model.places) for model in job.models if model.generates)
    static = [f'in generate(...) at {place}: cache_implementation="static"' for place in places]
    copies = [
        f"before {model.loop}: "
        f"[p.register_hook(torch.clone) for p in {model.name}.parameters() if p.requires_grad]"
        for model in compile.uncompiled(job)
        if job.accumulates and any(weight.requires_grad for weight in model.weights)
    ]
    return static + compile.lines(job, MODE) + copies
