"""Arithmetic on a slow pipe, and matrix products that starve theirs."""

from dataclasses import dataclass

import numpy as np

from warpmeter.analyses.advice.causes.fault import Fault
from warpmeter.analyses.advice.load import Load
from warpmeter.analyses.advice.readings import Readings
from warpmeter.analyses.resources.peaks import SECTOR_BYTES, WARP_LANES
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known, quotient

WORD_BYTES = 4
# The largest tiles get this many multiply-adds from a load, and from a word of global memory.
MOST_FROM_REGISTERS, MOST_FROM_TILES = 32, 256
# A product loads at least this many values for each result, in as many requests a warp.
LEAST_DEPTH = 6
# A tile of 4 x 4 results a thread takes this many wavefronts and instructions for a multiply-add.
TILED_WAVEFRONTS, TILED_INSTRUCTIONS = 0.4, 1.25
# Operands in shared memory come four at a time along one side of the tile.
STAGED_LOADS = 0.7
# A first kernel written with `wmma` reaches this share of the tensor cores' peak.
FIRST_TENSOR_KERNEL = 0.12


def fp64_arithmetic(seen: Readings, load: Load) -> Fault:
    device = seen.device
    doubles = seen.busy_instructions("fp64", device.fp64_per_clock)
    # Conversions and the seeds of roots use the special-function pipe. Where there is other work,
    # about one instruction of it goes with each double: moves, and library functions' extra steps.
    special = seen.busy_instructions("special", device.special_per_clock)
    conversions = np.minimum(special, 2 * doubles)
    others = (seen.instructions - doubles - conversions).clip(min=0)
    kept = 1 - quotient(conversions + np.minimum(doubles, others), seen.instructions)
    as_floats = load.units["fp64"] * device.fp64_per_clock / device.fp32_per_clock
    fixed = load.scaled(
        **dict.fromkeys(("issue", "integer", "sm", "core"), kept.clip(min=0)),
        special=1 - quotient(conversions, special),
        fp64=0,
    ).with_units(fp32=load.units["fp32"] + as_floats)

    def evidence(row: int) -> str:
        slower = device.fp32_per_clock / device.fp64_per_clock
        return (
            f"{doubles[row] / seen.instructions[row]:.0%} of the instructions are FP64, which "
            f"this card runs {slower:.0f} times slower than FP32."
        )

    return Fault(doubles > 0, fixed, evidence)


@dataclass(frozen=True)
class _Product:
    """Mostly multiply-adds, of loaded operands that are each used many times."""

    found: Flags
    multiply_adds: Reals
    """Warp instructions."""
    of_halves: Flags


def _product(seen: Readings) -> _Product:
    single, packed = (first_known(seen.operations(one), 0) for one in ("ffma", "hfma"))
    count = (single + packed) / WARP_LANES
    loads = seen.loads.requests + seen.count("smsp__sass_inst_executed_op_shared_ld")
    special = seen.busy_instructions("special", seen.device.special_per_clock)
    is_multiply_adds = (
        (count > 0.1 * seen.instructions)
        & (first_known(seen.operations("fadd", "fmul"), 0) < 0.2 * (single + packed))
        & (special < 0.02 * count)
    )
    # A polynomial is multiply-adds too, but loads little. A sum over vectors loads nothing twice.
    words = seen.loads.bytes / WORD_BYTES
    keeps_loading = (
        (loads > count / MOST_FROM_REGISTERS)
        & (words > WARP_LANES * count / MOST_FROM_TILES)
        & (seen.loads.bytes > LEAST_DEPTH * seen.stores.bytes)
        & (seen.loads.requests > LEAST_DEPTH * seen.warps)
    )
    reuses = (WARP_LANES * count > 2 * seen.l2_reads * SECTOR_BYTES / WORD_BYTES) & (
        seen.loads.bytes > 2 * SECTOR_BYTES * seen.dram_reads
    )
    found = is_multiply_adds & keeps_loading & reuses & ~seen.uses_tensor_cores
    halves = first_known(seen.operations("hadd", "hmul", "hfma"), 0) > 0.05 * (single + packed)
    return _Product(found, count, halves)


def repeated_global_loads(seen: Readings, load: Load) -> Fault:
    product = _product(seen)
    each = quotient(seen.loads.requests, product.multiply_adds)
    coalesced = quotient(seen.loads.requests, seen.wavefronts).clip(min=STAGED_LOADS)
    fixed = load.scaled(l1=STAGED_LOADS / coalesced.clip(min=1), lsu=STAGED_LOADS, trips=1 / 8)

    def evidence(row: int) -> str:
        return (
            f"It works like a matrix product, with {each[row]:.2g} loads from global memory for "
            "each multiply-add. Threads load the same values over and over."
        )

    return Fault(product.found & (each > 0.5), fixed, evidence)


def repeated_shared_loads(seen: Readings, load: Load) -> Fault:
    product = _product(seen)
    each = quotient(seen.shared_wavefronts, product.multiply_adds)
    fewer = quotient(TILED_WAVEFRONTS * product.multiply_adds, seen.wavefronts).clip(max=1)
    instructions = (TILED_INSTRUCTIONS * product.multiply_adds / seen.instructions).clip(max=1)
    fixed = load.scaled(
        l1=fewer,
        lsu=fewer,
        trips=fewer,
        issue=instructions,
        integer=instructions,
        core=instructions,
    )

    def evidence(row: int) -> str:
        return (
            f"It works like a matrix product, with {each[row]:.2g} wavefronts of shared memory for "
            f"each multiply-add, where {TILED_WAVEFRONTS} would do."
        )

    return Fault(product.found & (each > 2 * TILED_WAVEFRONTS), fixed, evidence)


def tensor_cores_unused(seen: Readings, load: Load) -> Fault:
    product, device = _product(seen), seen.device
    rate = np.where(product.of_halves, device.tensor_fp16_per_clock, device.tensor_tf32_per_clock)
    operations = 2 * WARP_LANES * product.multiply_adds
    at_peak = 1e9 * quotient(operations, rate * device.sm_count * seen.work.clock_hz)
    others = ("issue", "fp32", "fp16", "integer", "sm", "lsu", "l1", "link", "l2", "core", "trips")
    fixed = load.scaled(**dict.fromkeys(others, 0.0)).with_units(
        tensor=at_peak / FIRST_TENSOR_KERNEL
    )

    def evidence(row: int) -> str:
        kind = "FP16" if product.of_halves[row] else "FP32"
        reached = operations[row] / seen.work.duration_ns[row] / 1e3
        peak = operations[row] / at_peak[row] / 1e3
        return (
            f"It works like a matrix product of {kind} values, at {reached:.3g} TFLOP/s. "
            f"The tensor cores are idle, and peak at {peak:,.0f}."
        )

    def variant(row: int) -> str:
        return "halves" if product.of_halves[row] else "floats"

    return Fault(product.found & (rate > 0), fixed, evidence, variant)
