"""The needed work and the floor of each problem: the calls of one operator on like inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from warpmeter.analyses.operators.floors import Need, floor_and_limit
from warpmeter.analyses.operators.needs import need_of
from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.operator_inputs import parse

Row = dict[str, Any]

# The families whose FLOPs are a model's own, as model FLOPs utilisation counts them.
_MODEL_FAMILIES = ("product", "convolution", "attention")


def solved(problems: Sequence[Row], run: Mapping[str, Any]) -> Iterator[Row]:
    """Of one call each."""
    needs = list(map(_need, problems))
    known = [(one, x) for one, x in zip(problems, needs, strict=True) if isinstance(x, Need)]
    all_bytes = sum(one["calls"] * need.bytes for one, need in known)
    device = device_of_run(run) if known else None
    yield from (
        {"problem": one["problem"], "reason": need}
        for one, need in zip(problems, needs, strict=True)
        if isinstance(need, str)
    )
    for one, need in known:
        # Weights stay in the L2 unless more than it holds passes between two calls of their module.
        between = (all_bytes - one["calls"] * need.bytes) * max(one["modules"], 1) / one["calls"]
        is_cold = device and not one["backward"] and between > device.l2_size
        own = need if is_cold else replace(need, cold_bytes=0)
        row = vars(own) | {"problem": one["problem"]}
        row["model_flops"] = (own.flops - own.repeated_flops) * (own.family in _MODEL_FAMILIES)
        if device:
            row["floor_ns"], row["limited_by"] = floor_and_limit(own, device)
        yield row if device else row | {"reason": "unknown-device"}


def _need(problem: Row) -> Need | str:
    if any(is_kind(kernel, "communication") for kernel in problem["kernels"]):
        return "communication"
    if problem["operator"] is None:
        return "no-operator"
    if problem["arguments"] is None:
        return "no-shapes"
    if not problem["whole"]:
        return "untimed"
    return need_of(problem["operator"], parse(problem["arguments"]), problem["kernels"])
