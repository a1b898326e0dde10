"""What each step took in and gave out, by which a fix is found right or wrong."""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .job import Model

# So many numbers stand for a tensor, of so many tensors.
SAMPLED_VALUES, SAMPLED_TENSORS = 64, 4
# Half the distance between two values of bfloat16, at most.
ROUNDING = 2**-8


class Results:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.steps: list[dict[str, list[Any]]] = []
        self._present: dict[str, list[Any]] = {}

    def note(self, kind: str, value: object) -> None:
        """Nothing here waits for the GPU."""
        # What a step's later models take in can be what its first gave out.
        if kind == "inputs" and kind in self._present:
            return
        tensors = [one for one in self._tensors(value) if one.numel()][:SAMPLED_TENSORS]
        self._present.setdefault(kind, []).extend(map(_sample, tensors))

    def end_step(self) -> None:
        self.steps.append(self._present)
        self._present = {}

    def numbers(self, step: int, kind: str) -> list[float | None]:
        tensors = self.steps[step].get(kind, ())
        numbers = (x for one in tensors for x in one.cpu().double().tolist())
        return [x if math.isfinite(x) else None for x in numbers]

    def rounding(self, kind: str) -> float:
        """Of the coarsest type among them."""
        kinds = {one.dtype for step in self.steps for one in step.get(kind, ())}
        return max((self._torch.finfo(x).eps for x in kinds if x.is_floating_point), default=0.0)

    def _tensors(self, value: object) -> Iterator[Any]:
        if isinstance(value, self._torch.Tensor):
            is_plain = value.layout == self._torch.strided and not value.is_nested
            if is_plain and not value.is_complex() and not hasattr(value, "device_mesh"):
                yield value
        elif isinstance(value, (Mapping, list, tuple)):
            for one in value.values() if isinstance(value, Mapping) else value:
                yield from self._tensors(one)


def _sample(tensor: Any) -> Any:
    # An odd stride does not stay in one column.
    flat = tensor.detach().reshape(-1)
    return flat[:: (len(flat) // SAMPLED_VALUES) | 1][:SAMPLED_VALUES].clone()


def seed(torch: Any, number: int) -> None:
    """A program that seeds itself does so later, and prevails."""
    random.seed(number)
    torch.manual_seed(number)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(number)


def nudge(torch: Any, model: Model, number: int) -> None:
    """Moves each weight by one rounding error, which shows how far rounding moves the results."""
    generators: dict[Any, Any] = {}
    for weight in (one.data for one in model.weights if one.is_floating_point()):
        if weight.device.type in ("cpu", "cuda") and weight.element_size() > 1:
            if weight.device not in generators:
                generators[weight.device] = torch.Generator(weight.device).manual_seed(number)
            noise = torch.empty_like(weight).normal_(generator=generators[weight.device])
            weight.addcmul_(weight, noise, value=ROUNDING)


def draws(torch: Any, model: Model) -> bytes:
    """Changes whenever a random number is drawn on the model's device."""
    state = torch.cuda.get_rng_state() if model.device == "cuda" else torch.get_rng_state()
    return bytes(state.tolist())
