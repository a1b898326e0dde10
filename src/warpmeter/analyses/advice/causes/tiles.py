"""Faults in how a kernel brings its tiles in: too small, too late, or more than once."""

import numpy as np

from warpmeter.analyses.advice.causes.fault import Fault
from warpmeter.analyses.advice.load import Load
from warpmeter.analyses.advice.readings import Readings
from warpmeter.analyses.resources.peaks import SECTOR_BYTES
from warpmeter.analyses.resources.warps import stalled
from warpmeter.support.columns import Flags, Reals, reals
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.quantities import scaled_text
from warpmeter.support.unknowns import quotient

# A square tile of side T loads 2 / T bytes for each FP16 operation. Below this side, that is more
# than the L2 and shared memory deliver.
SMALL_SIDE = 110
# A tuned kernel of Triton's keeps the tensor cores this busy.
TUNED_TENSOR_SHARE = 0.7
# A product loads its operands at least this often, and that much more than it stores.
LEAST_REUSE, LEAST_DEPTH = 4, 3
# A pipeline leaves this much of the wait for loads. The L1 no longer handles each value twice.
PIPELINED_TRIPS, PIPELINED_L1 = 0.1, 0.5
# Warps that load ahead into registers wait for less of their time than this.
WAITS_FOR_LOADS = 0.25
# Reads beyond the first bound are repeated. Beyond the second, they probably go through pointers
# that are no arguments.
REPEATS = (1.3, 8)


def _is_written_product(seen: Readings) -> Flags:
    """A library has chosen its tiles for the shape, and leaves its user no say."""
    names = seen.shapes["kernel"].to_pylist()
    chosen = np.any([of_kind(names, kind) for kind in ("library", "retuned")], axis=0)
    return np.asarray(seen.uses_tensor_cores & ~chosen)


def _tuned(load: Load) -> Load:
    return load.with_units(tensor=load.units["tensor"] / TUNED_TENSOR_SHARE)


def small_tiles(seen: Readings, load: Load) -> Fault:
    device = seen.device
    # What TMA loads is counted only at the L2.
    loaded = np.maximum(seen.loads.bytes, seen.l2_reads * SECTOR_BYTES)
    read = seen.dram_reads * SECTOR_BYTES
    side = quotient(2 * device.tensor_fp16_per_clock * seen.clocks("tensor"), loaded)
    # Larger tiles are fewer, and each SM must still get one.
    kept = np.sqrt(quotient(device.sm_count, seen.geometry.blocks)).clip(max=1)
    feeding = ("issue", "integer", "sm", "lsu", "l1", "link", "l2", "core", "trips")

    def evidence(row: int) -> str:
        return (
            f"Its blocks load {scaled_text(loaded[row], 'B')}, of which "
            f"{scaled_text(read[row], 'B')} come from DRAM, and keep the tensor cores "
            f"{seen.share('tensor')[row]:.0%} busy. A loaded value serves few products."
        )

    reuses = loaded > LEAST_REUSE * read
    is_deep = loaded > LEAST_DEPTH * seen.stores.bytes
    shown = _is_written_product(seen) & (side < SMALL_SIDE) & reuses & is_deep
    return Fault(shown, _tuned(load.scaled(**dict.fromkeys(feeding, kept))), evidence)


def no_pipelining(seen: Readings, load: Load) -> Fault:
    requests = seen.loads.requests
    plain = seen.count("smsp__sass_inst_executed_op_global_ld")
    staged = seen.count("smsp__sass_inst_executed_op_shared_st")
    waiting = stalled(seen.counters, "long_scoreboard")

    def evidence(row: int) -> str:
        return (
            "Tiles reach shared memory through registers, and not by asynchronous copies. Warps "
            f"wait for loads {waiting[row]:.0%} of their time, and the tensor cores are "
            f"{seen.share('tensor')[row]:.0%} busy."
        )

    through_registers = (plain > requests / 2) & (staged > requests / 2)
    is_deep = seen.loads.bytes > LEAST_DEPTH * seen.stores.bytes
    shown = _is_written_product(seen) & through_registers & is_deep & (waiting > WAITS_FOR_LOADS)
    return Fault(shown, _tuned(load.scaled(trips=PIPELINED_TRIPS, l1=PIPELINED_L1)), evidence)


def given_bytes(seen: Readings) -> Reals:
    """The most that a launch has to read. Imported counters come without it."""
    if "read_bytes" not in seen.shapes.column_names:
        return np.full(len(seen.shapes), np.nan)
    return reals(seen.shapes, "read_bytes")


def repeated_reads(seen: Readings, load: Load) -> Fault:
    given, read = given_bytes(seen), seen.dram_reads * SECTOR_BYTES
    # Half-used sectors are read again too, but that is another cause.
    times = quotient(np.minimum(read, seen.loads.bytes), given)
    once, written = quotient(1, times).clip(max=1), seen.dram_writes * SECTOR_BYTES
    kept = quotient(once * read + written, read + written)
    fixed = load.scaled(trips=once, **dict.fromkeys(("dram", "l2", "link", "l1", "lsu"), kept))

    def evidence(row: int) -> str:
        return (
            f"It reads {scaled_text(read[row], 'B')} from DRAM, {read[row] / given[row]:.2g} times "
            f"the {scaled_text(given[row], 'B')} that its arguments can give it."
        )

    shown = (times > REPEATS[0]) & (read < REPEATS[1] * given) & ~seen.uses_tensor_cores
    return Fault(shown, fixed, evidence)
