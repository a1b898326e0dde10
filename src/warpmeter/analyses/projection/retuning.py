"""A library's matrix product, convolution or attention, as the target's library would run it.

Only the arithmetic and the DRAM traffic belong to the problem. Tiles, instructions, and L1 and L2
traffic belong to the kernel that was chosen for the source, and the target gets another.
"""

from dataclasses import replace

import numpy as np

from warpmeter.analyses.projection.assumptions import Assumptions
from warpmeter.analyses.projection.work import Work
from warpmeter.analyses.resources.geometry import Geometry
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags

# The `special` pipe holds attention's exponentials. `sm` stands for a pipe that was not counted.
_OF_THE_PROBLEM = ("tensor", "fp64", "fp32", "fp16", "special", "sm", "dram")


def retuned_launches(work: Work, source: Device, target: Device, assume: Assumptions) -> Flags:
    elsewhere = source.compute_capability != target.compute_capability
    names = work.libraries
    return (names.retuned | (names.maybe_retuned & assume.templates_retuned)) & elsewhere


def as_problem(work: Work, geometry: Geometry, retuned: Flags) -> tuple[Work, Geometry]:
    """Those launches without what their kernels added. A library sizes a grid for its card."""
    if not retuned.any():
        return work, geometry
    busy = {
        name: ns if name in _OF_THE_PROBLEM else np.where(retuned, np.nan, ns)
        for name, ns in work.busy_ns.items()
    }
    return replace(work, busy_ns=busy), replace(geometry, resized=retuned)
