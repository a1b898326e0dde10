"""What the counters cannot tell, and what the model takes it to be."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

Waiting = Literal["counted", "core", "latency", "queue", "busiest"]
WAITS: tuple[Waiting, ...] = ("core", "latency", "queue", "busiest")


@dataclass(frozen=True)
class Assumptions:
    overlap: float = 2.0
    """Resources' times add as this power: 1 is one after another, infinity a perfect overlap."""
    issue_efficiency: float = 0.85
    """The share of issue slots that mixed code can fill: its instructions compete for pipes."""
    tail: float = 0.5
    """What a partial wave costs; from nothing extra to a whole wave."""
    waiting: Waiting = "counted"
    """What the time that no throughput explains is spent on."""
    reuse: Literal["spread", "near", "random"] = "spread"
    """How far apart the uses of a cached line are; see `cache.py`."""
    tensor_kind: str = "tensor_fp16"
    """The type of tensor operations whose type was not counted."""
    templates_retuned: bool = True
    """Whether the program has CUTLASS and attention kernels that were written for the target."""
    unknown_grid: Literal["large", "small"] = "large"
    """Whether a launch of unknown shape fills the card."""
    target_clock: Literal["alike", "full"] = "alike"
    """Where the source ran far below its clock: whether the target is slowed as well."""


# `overlap` and `issue_efficiency` are the two fitted numbers: benchmarks/projection.py refits them
# with each kernel left out in turn.
CENTRAL = Assumptions()


def alternatives(central: Assumptions, settled: Mapping[str, object]) -> list[Assumptions]:
    """Other plausible readings of the same counters, but for the fields that are `settled`."""
    others: dict[str, tuple[Any, ...]] = {
        "overlap": (central.overlap * 0.75, central.overlap * 1.5),
        "issue_efficiency": (central.issue_efficiency - 0.1, 1.0),
        "tail": (0.0, 1.0),
        "reuse": ("near", "random"),
        "tensor_kind": ("tensor_tf32",),
        "templates_retuned": (False,),
        "unknown_grid": ("small",),
        "target_clock": ("full",),
    }
    open_ = (name for name in others if not settled.get(name))
    return [replace(central, **{name: value}) for name in open_ for value in others[name]]


def other_waits(central: Assumptions) -> tuple[Assumptions, ...]:
    """The extremes of what unexplained time may be."""
    return tuple(replace(central, waiting=kind) for kind in WAITS)
