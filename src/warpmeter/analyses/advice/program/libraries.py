"""Work that libraries do and need not, and what it would take once fixed."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from warpmeter.analyses.advice.program.causes import causes
from warpmeter.analyses.advice.program.groups import tensors
from warpmeter.analyses.advice.program.waste import Scope, Waste
from warpmeter.analyses.operators.floors import Need, floor_ns
from warpmeter.hardware.devices.device import Device
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.operator_inputs import Tensor
from warpmeter.support.quantities import count_text, time_text

Row = Mapping[str, Any]
# The groups of a cause. Each has the floor of its fixed form: 0 if it goes, None if not known.
Parts = list[tuple[Row, float | None]]

_CHAINS, _CASTS = "unfused-elementwise", "type-conversions"
_COPIES = ("aten::copy_", "aten::_to_copy", "aten::contiguous", "aten::clone")
# An element-wise kernel of any size counts, but a chain must recur to be worth a rewrite.
_FEWEST_LAUNCHES = {_CHAINS: 8, _CASTS: 8}
# Turing's smaller chips.
_NO_TENSOR_CORES = re.compile(r"GTX|MX\d|\bT\d{3,4}\b")
# Adam's last kernel reads three arrays and writes one. Fused, it reads four and writes three.
_FUSED_ADAM = 7 / 4
_ALIGNMENT, _GOOD_MULTIPLE = 16, 64


@dataclass(frozen=True)
class Fault:
    code: str
    parts: Parts
    variant: str | None = None
    remark: str = ""

    def total(self, column: str) -> float:
        return float(sum(row[column] for row, _ in self.parts))

    def left_ns(self) -> tuple[float, ...]:
        """What its launches would take once fixed: at worst, most likely and at best."""
        cause, left = causes()[self.code], np.zeros(3)
        for row, floor in self.parts:
            base, key = (row["ns"], "leaves") if floor is None else (floor, "attains")
            left += base and base * np.array(cause[key])
        return tuple(left.clip(max=self.total("ns")))

    def waste(self, scope: Scope, steps: int) -> Waste:
        ns, launches, left = self.total("ns"), int(self.total("launches")), self.left_ns()
        cause, saved = causes()[self.code], []
        in_part = self.code in (_CHAINS, _CASTS)
        for each, stays in zip(left, cause["leaves"] if in_part else (0, 0, 0), strict=True):
            going = [row for row, floor in self.parts if floor == 0 or in_part]
            gone = ((1 - stays) * sum(row[n] for row in going) for n in ("host_ns", "launches"))
            saved.append(scope.saved(ns - each, *gone))
        evidence = (
            f"{count_text(round(launches / steps) or 1, 'launch')} spend {time_text(ns / steps)}"
            f"{' a step' * (steps > 1)}, {ns / scope.kernels_ns:.0%} of the kernels' time, "
            f"{cause['doing']}.{self._largest()}{self.remark}"
        )
        if not in_part and any(floor is None and not row["shapes"] for row, floor in self.parts):
            evidence += " With no shapes on record, what a fix leaves is a rule of thumb."
        if saved[1] > 2 * (ns - left[1]):
            evidence += " The GPU waits for the host to launch them."
        elif saved[1] < 0.8 * scope.on_device(ns - left[1]):
            evidence += " The host's pace limits the saving."
        file, line = self._top(lambda row: (row["python_file"], row["python_line"]))[0]
        return Waste(self.code, saved, evidence, file, line, self.variant, True)

    def _largest(self) -> str:
        module, share = self._top(lambda row: row["module"])
        (operator, shapes), part = self._top(
            lambda row: (row["operator"], row["shapes"]) if row["module"] == module else None
        )
        if not operator:
            return ""
        what = f"{operator} on {shapes}" if shapes else operator
        if module:
            return f" {share:.0%} of that is in `{module}`, led by {what}."
        return f" {part:.0%} of that is {what}."

    def _top(self, key: Callable[[Row], Any]) -> tuple[Any, float]:
        """The key with most of the time, and its share."""
        times: Counter[Any] = Counter()
        for row, _ in self.parts:
            times[key(row)] += row["ns"]
        known = [one for one in times if one is not None] or [None]
        top = max(known, key=times.__getitem__)
        return top, times[top] / self.total("ns")


def find_faults(groups: Sequence[Row], run: Row, device: Device | None) -> Iterator[Fault]:
    """Casts and chains that another cause explains are left to that one."""
    roots = [_attention(groups, device), _optimizer(groups), _layout(groups)]
    taken = {id(row) for fault in roots for row, _ in fault.parts}
    rest = [row for row in groups if id(row) not in taken]
    casts = [row for row in rest if _is_cast(row)]
    chains = [row for row in rest if row["chained"] and not _is_cast(row)]
    for fault in (
        *roots,
        Fault("recomputation", [(row, 0) for row in groups if row["phase"] == "recompute"]),
        _fp32(groups, run, device),
        _unaligned(groups),
        Fault(_CASTS, [(row, None) for row in casts]),
        Fault(_CHAINS, [(row, None) for row in chains]),
    ):
        if fault.total("launches") >= _FEWEST_LAUNCHES.get(fault.code, 1):
            yield fault


def _of(groups: Sequence[Row], kind: str) -> list[Row]:
    return [row for row in groups if is_kind(row["kernel"], kind)]


def _is_cast(row: Row) -> bool:
    return is_kind(row["kernel"], _CASTS) or row["operator"] in _COPIES


def _floor(row: Row, device: Device, precision: str, spared_bytes: float = 0) -> float:
    """On another unit, or without some of each call's bytes."""
    flops, moved = row["flops"] / row["calls"], row["bytes"] / row["calls"] - spared_bytes
    return float(row["calls"] * floor_ns(Need("", flops, max(moved, 0), precision), device))


def _attention(groups: Sequence[Row], device: Device | None) -> Fault:
    """One fused call does the products' arithmetic, and never stores the scores."""
    parts: Parts = []
    for row in (row for row in groups if row["scores"]):
        if not is_kind(row["kernel"], "product"):
            parts.append((row, 0))
        elif device and row["flops"] and row["scores"] > 0:
            is_wide = tensors(row["arguments"])[-1].type == "float32"
            unit, size = ("fp32", 4) if is_wide else ("tensor_fp16", 2)
            parts.append((row, _floor(row, device, unit, row["scores"] * size)))
        else:
            parts.append((row, None))
    return Fault("unfused-attention", parts)


def _optimizer(groups: Sequence[Row]) -> Fault:
    """Traces leave out the sizes of long lists, so the last kernel's time stands for the bytes."""
    own = [row for row in groups if row["phase"] == "optimizer"] or _of(groups, "foreach")
    last = _of(own, "adam-update")
    own = [row for row in own if is_kind(row["kernel"], "foreach") or row["operator"]] * bool(last)
    return Fault(
        "unfused-optimizer", [(row, _FUSED_ADAM * row["ns"] * (row in last)) for row in own]
    )


def _layout(groups: Sequence[Row]) -> Fault:
    conversions = _of(groups, "layout-conversions")
    slow = _of(groups, "nchw") if conversions else []
    parts: Parts = [(row, 0) for row in conversions]
    return Fault("layout-conversions", parts + [(row, row["floor_ns"]) for row in slow])


def _fp32(groups: Sequence[Row], run: Row, device: Device | None) -> Fault:
    # Tensor cores came with Volta. TF32 and bfloat16 came with Ampere.
    major = int((run["compute_capability"] or "7").partition(".")[0])
    if major < 7 or (major == 7 and _NO_TENSOR_CORES.search(run["gpu"] or "")):
        return Fault("fp32-matmul", [])
    unit, variant = ("tensor_fp16", "float16") if major == 7 else ("tensor_tf32", None)
    parts: Parts = [
        (row, _floor(row, device, unit) if device and row["flops"] else None)
        for row in _of(groups, "fp32-matmul")
    ]
    return Fault("fp32-matmul", parts, variant)


def _unaligned(groups: Sequence[Row]) -> Fault:
    own = sorted(_of(groups, "unaligned-sizes"), key=lambda row: -row["ns"])
    fault = Fault("unaligned-sizes", [(row, row["floor_ns"]) for row in own])
    for tensor in (one for row in own for one in tensors(row["arguments"]) if one.type):
        each = Tensor(tensor.type, ()).bytes or _ALIGNMENT
        if odd := [side for side in tensor.sizes[-2:] if side * each % _ALIGNMENT and side > 1]:
            good = odd[-1] + -odd[-1] % _GOOD_MULTIPLE
            return replace(fault, remark=f" It has {odd[-1]:,} columns, where {good:,} would fit.")
    return fault
