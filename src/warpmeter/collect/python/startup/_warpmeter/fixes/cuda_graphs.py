"""A model is compiled, and all its kernels are launched at once, as a CUDA graph."""

from __future__ import annotations

import functools
import sys

from ..trial.job import Job, Model
from . import compile

ADVICE = ("launch-bound",)
REPLACES = ("compile",)
MODE = "reduce-overhead"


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


def missed(job: Job) -> str | None:
    return None if _has_graphs() else "PyTorch recorded no CUDA graph"


def lines(job: Job) -> list[str]:
    places = (", ".join(model.places) for model in job.models if model.generates)
    static = [f'in generate(...) at {place}: cache_implementation="static"' for place in places]
    return static + compile.lines(job, MODE)
