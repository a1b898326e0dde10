"""A launch's operations by kind, from the best counters that it has."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from warpmeter.analyses.resources.counters import Counters
from warpmeter.analyses.resources.peaks import TENSOR_NOISE, WARP_LANES, per_clock
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known, sum_known

if TYPE_CHECKING:
    from warpmeter.analyses.resources.work import Work

_LETTERS = {"fp64": "d", "fp32": "f", "fp16": "h"}
# A half-precision instruction works on a pair of values.
_VALUES = {"fp64": 1, "fp32": 1, "fp16": 2}

# Each type's counter, under its names on different chips. A tuple of names is added up.
# FP6, and FP4 without a scale for each block, run at the rate of FP8.
_TENSOR_COUNTERS: Mapping[str, tuple[tuple[str, ...], ...]] = {
    "tensor_fp64": (("fp64",),),
    "tensor_tf32": (("tf32_dst_fp32",),),
    "tensor_bf16": (("bf16_dst_fp32",),),
    "tensor_fp16": (("fp16",), ("fp16_dst_fp16", "fp16_dst_fp32", "fp16_bf16_tf32_dst_fp32")),
    "tensor_fp8": (
        ("fp8",),
        ("fp8_sparsity_off", "fp8_sparsity_on"),
        ("fp8_dst_fp16", "fp8_dst_fp32", "fp4_fp6_dst_fp16", "fp4_fp6_dst_fp32"),
        ("fp4_fp6_fp8_dst_fp16", "fp4_fp6_fp8_dst_fp32"),
    ),
    "tensor_int8": (("int8",),),
    "tensor_fp4": (("fp4_dst_fp32",),),
    "tensor_int4": (("int4",),),
}
_INTO_FP16 = {
    "tensor_fp16": ("fp16_dst_fp16",),
    "tensor_fp8": ("fp8_dst_fp16", "fp4_fp6_dst_fp16", "fp4_fp6_fp8_dst_fp16"),
}


def flops_of(work: "Work", device: Device) -> tuple[Reals, Flags]:
    """And where they are an upper estimate, for lack of exact counts.

    That is what the busy pipes could have done, in multiply-adds on all lanes and in 16-bit tensor
    operations.
    """

    def could_do(resource: str, rate: float) -> Reals:
        return work.busy_ns[resource] * rate * device.sm_count * work.clock_hz / 1e9

    counted = sum_known(*(counted_flops(work.counters, kind) for kind in _LETTERS))
    slots = sum_known(*(could_do(kind, 2 * per_clock(device, kind)) for kind in ("fp64", "fp32")))
    # Samples have no pipe but the tensor cores. Any instruction may have been a multiply-add.
    slots = first_known(slots, could_do("issue", 2 * WARP_LANES * device.issue_per_clock))
    tensor_counted = sum_known(*tensor_operations(work.counters).values())
    tensor_slots = could_do("tensor", device.tensor_fp16_per_clock)
    tensor_slots[work.busy_ns["tensor"] < TENSOR_NOISE * work.duration_ns] = 0
    # An estimate that misses the tensor cores, or all else, is no upper limit.
    known = (counted >= 0) | (tensor_counted > 0) | (slots + tensor_slots >= 0)
    flops = sum_known(first_known(counted, slots), first_known(tensor_counted, tensor_slots))
    flops[~known] = np.nan
    return flops, np.isnan(counted) | (np.isnan(tensor_counted) & (tensor_slots > 0))


def counted_results(counters: Counters, kind: str) -> Reals:
    """The additions, multiplications and multiply-adds of a type, each counted once."""
    return _VALUES[kind] * sum_known(*_thread_instructions(counters, kind))


def counted_flops(counters: Counters, kind: str) -> Reals:
    """Floating-point operations of a type outside the tensor cores, a multiply-add being two."""
    adds, multiplies, fused = _thread_instructions(counters, kind)
    return _VALUES[kind] * sum_known(adds, multiplies, 2 * fused)


def tensor_operations(counters: Counters) -> dict[str, Reals]:
    """By type, a multiply-add being two."""
    return {
        kind: first_known(*(_tensor_sum(counters, names) for names in spellings))
        for kind, spellings in _TENSOR_COUNTERS.items()
    }


def accumulated_in_fp16(counters: Counters, kind: str) -> Reals:
    """The part of a type's operations that GeForce cards do not slow down."""
    return first_known(_tensor_sum(counters, _INTO_FP16[kind]) if kind in _INTO_FP16 else 0, 0)


def _tensor_sum(counters: Counters, names: tuple[str, ...]) -> Reals:
    return sum_known(*(counters.total(f"sm__ops_path_tensor_src_{name}") for name in names))


def _thread_instructions(counters: Counters, kind: str) -> Reals:
    """Blackwell's FADD2, FMUL2 and FFMA2 work on a pair of values, and count as two."""

    def count(op: str) -> Reals:
        return counters.total(f"sm__sass_thread_inst_executed_op_{_LETTERS[kind]}{op}_pred_on")

    return np.stack([sum_known(count(op), 2 * count(f"{op}2")) for op in ("add", "mul", "fma")])
