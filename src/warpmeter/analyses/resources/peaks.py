"""The limits that a unit can meet, and how fast each is on a device."""

from warpmeter.analyses.resources.units import PIPES
from warpmeter.hardware.devices.device import TENSOR_KINDS, Device

WARP_LANES = 32
# One wavefront passes this many bytes through the L1 and shared memory.
WAVEFRONT_BYTES = 128
SECTOR_BYTES = 32
# Kernels without matrix instructions keep the tensor pipe this busy, moving registers with it.
TENSOR_NOISE = 0.02
# At most about this share of an L2 holds writes that have not reached DRAM.
DIRTY_SHARE = 0.5
# Atomics on one address wait for each other, so they saturate a slice at a third of its peak.
CLOCKS_AN_ADDRESS = 3

# A limit is named by its unit, and by a further word where the unit has several.
IN_L1 = ("l1", "l1_other", "lsu", "link")
IN_SM = ("issue", *PIPES, "tensor", *IN_L1, "sm")
IN_MEMORY = ("dram", "l2", "l2_requests", "l2_other", "l2_slice", "atomic")

_TENSORS = tuple(f"tensor_{kind}" for kind in TENSOR_KINDS)
# Where tensor cores lack a type, or are slower at it than another unit, that one does the work.
_STAND_INS = {
    "tensor_fp64": "fp64",
    "tensor_tf32": "fp32",
    "tensor_bf16": "fp32",
    "tensor_fp8": "tensor_fp16",
    "tensor_int8": "tensor_fp16",
    "tensor_fp4": "tensor_fp8",
    "tensor_int4": "tensor_int8",
}


def per_clock(device: Device, resource: str) -> float:
    """What one SM does in a clock: instructions issued, results, tensor operations, wavefronts."""
    if resource in IN_L1:
        return device.l1_bytes_per_clock / WAVEFRONT_BYTES
    own = device.figure(f"{resource}_per_clock")
    if resource not in _STAND_INS:
        return own
    other = _STAND_INS[resource]
    return max(own, per_clock(device, other) * (1 if other in _TENSORS else 2))


def results_each(pipe: str) -> int:
    """Of a warp's instruction. A half-precision one gives two results a lane."""
    return WARP_LANES * (2 if pipe == "fp16" else 1)


def memory_rate(device: Device, resource: str) -> float:
    """What a limit of IN_MEMORY sustains, in its own unit a second."""
    return {
        "dram": device.dram_bandwidth * device.dram_efficiency,
        "l2": device.l2_bandwidth * device.l2_efficiency,
        **dict.fromkeys(("l2_slice", "atomic"), device.l2_clock),
    }.get(resource, device.l2_slices * device.l2_clock)
