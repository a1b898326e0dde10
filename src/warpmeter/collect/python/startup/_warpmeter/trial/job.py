"""The program, as a fix sees it."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from . import places


@dataclass
class Made:
    """An optimizer or a DataLoader, and the user's line that made it."""

    value: Any
    place: str = field(default_factory=places.here)
    by_trainer: bool = field(default_factory=lambda: places.is_within("transformers.trainer"))


class Model:
    """A module with weights that the program calls itself, and not through another module."""

    def __init__(self, job: Job, module: Any, call: Callable[..., Any], generates: bool) -> None:
        torch = job.torch
        self.module = module
        self.call = call
        """What runs when the program calls it. A fix may wrap this."""
        self.generates = generates
        """The call is Hugging Face's `generate`."""
        self.places: list[str] = []
        """Each of the user's lines that called it."""
        self.by_trainer = places.is_within("transformers.trainer")
        self._locate()
        self._is_trained = False
        self.weights = [p for p in module.parameters() if type(p) is torch.nn.Parameter]
        self.device: str = next(module.parameters()).device.type
        # Accelerate puts its autocast inside `forward`.
        has_autocast = torch.is_autocast_enabled(self.device) or "_original_forward" in vars(module)
        self.is_fp32 = not has_autocast and next(module.parameters()).dtype == torch.float32
        # A part that was called on its own before has the trial's hook and fixes by now.
        known = {id(model.module): model.is_compiled for model in job.models}
        self.is_compiled: bool = any(known.get(id(x), _is_compiled(x)) for x in module.modules())

    def note_call(self, *, trains: bool) -> str:
        """Returns its place."""
        if (place := places.here()) not in self.places:
            self.places.append(place)
        # An evaluation can come first, in a function and a loop of its own.
        if trains and not self._is_trained:
            self._is_trained = True
            self._locate()
        return place

    def _locate(self) -> None:
        # Launchers and trainers wrap the user's model.
        self.loop, self.name = places.before_loop(list(self.module.modules())[:3])

    def has(self, *kinds: type) -> bool:
        return any(isinstance(part, kinds) for part in self.module.modules())


def _is_compiled(part: Any) -> bool:
    # A scripted container has no `forward`.
    forward = getattr(part, "forward", None)
    is_wrapped = hasattr(part, "_orig_mod") or hasattr(forward, "_torchdynamo_orig_callable")
    return bool(part._compiled_call_impl or is_wrapped)


class Job:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.models: list[Model] = []
        self.optimizers: list[Made] = []
        self.loaders: list[Made] = []
        """Those that were iterated."""
        self.replays_graph = False
        """The program captured a whole step in a CUDA graph."""

    @property
    def on_gpu(self) -> bool:
        return bool(self.torch.cuda.is_initialized())

    @property
    def has_tensor_formats(self) -> bool:
        """TF32 and bfloat16 came with Ampere."""
        return self.on_gpu and self.torch.cuda.get_device_capability() >= (8, 0)

    def memory_share(self) -> float | None:
        """The most that PyTorch has taken of the card's memory."""
        cuda = self.torch.cuda
        return cuda.max_memory_reserved() / cuda.mem_get_info()[1] if self.on_gpu else None

    def ranks(self) -> tuple[int, int]:
        """This process's rank, and their number."""
        group = self.torch.distributed
        if group.is_available() and group.is_initialized():
            return group.get_rank(), group.get_world_size()
        return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))

    def parts(self) -> Iterator[Any]:
        return (part for model in self.models for part in model.module.modules())

    def change_arguments(self, kind: type, change: Callable[[dict[str, Any]], None]) -> None:
        """Lets `change` edit the arguments of each `kind` that is made, by their names."""
        make = kind.__init__  # type: ignore[misc]
        signature = inspect.signature(make)

        @functools.wraps(make)
        def changed(*given: Any, **named: Any) -> None:
            bound = signature.bind(*given, **named)
            bound.apply_defaults()
            change(bound.arguments)
            make(*bound.args, **bound.kwargs)

        kind.__init__ = changed  # type: ignore[misc]
