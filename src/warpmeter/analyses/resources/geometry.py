"""How a launch's blocks fill a device: occupancy, waves and idle SMs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.resources.counters import Counters
from warpmeter.analyses.resources.peaks import WARP_LANES
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags, Reals, reals
from warpmeter.support.unknowns import first_known, sum_known

# A warp gets registers in steps of this many a thread.
_REGISTER_STEP = 8
# What a launch of unknown shape is taken to be: ordinary blocks, and enough to fill any device.
_USUAL_THREADS = 256
_MANY_BLOCKS = 1e9
# A library that leaves more of the SMs idle than this has run out of work.
_FILLS_A_CARD = 0.75


@dataclass(frozen=True)
class Geometry:
    blocks: Reals
    """NaN where the grid is unknown."""
    warps: Reals
    registers: Reals
    shared_bytes: Reals
    """The last three are for one block."""
    resized: Flags | bool = False
    """Where the grid will be chosen anew for the target, if there is work to fill it."""

    def resident(self, device: Device) -> Reals:
        """Blocks on one SM at once. A block that does not fit counts as one that just does."""
        limits = (
            device.warps_per_sm / self.warps,
            device.registers_per_sm / np.maximum(self.registers, 1),
            device.shared_per_sm / np.maximum(self.shared_bytes, 1),
        )
        return np.asarray(np.floor(np.minimum.reduce(limits)).clip(1, device.blocks_per_sm))

    def turns(self, device: Device, source: Device, tail: float) -> Reals:
        """The blocks that the busiest SM works through. An SM's throughput is shared by them."""
        return self._rounds(device.sm_count, source, tail)

    def waves(self, device: Device, source: Device, tail: float) -> Reals:
        """How often the device is filled. The blocks of one wave wait at the same time."""
        wanted = np.where(self._fitted_to(source), self.blocks / source.sm_count, np.inf)
        places = device.sm_count * np.minimum(self.resident(device), wanted)
        return self._rounds(places, source, tail)

    def all_blocks(self) -> Reals:
        return first_known(self.blocks, _MANY_BLOCKS)

    def _fitted_to(self, source: Device) -> Flags:
        """One wave that fills the SMs evenly was sized for the card, and will be for the next."""
        one_wave = self.blocks <= source.sm_count * self.resident(source)
        resized = self.resized & (self.blocks >= _FILLS_A_CARD * source.sm_count)
        return np.asarray(resized | (one_wave & (self.blocks % source.sm_count == 0)))

    def _rounds(self, places: Reals | float, source: Device, tail: float) -> Reals:
        """At `tail` 0 blocks flow freely. At 1 they move in step: a partial round costs a whole."""
        exact = self.all_blocks() / places
        flowing = np.maximum(exact, 1)
        return np.where(self._fitted_to(source), exact, flowing + tail * (np.ceil(exact) - flowing))


def read_geometry(launches: pa.Table, counters: Counters) -> Geometry:
    threads = first_known(shape_size(launches, "block"), counters.get("launch__block_size"))
    warps = np.ceil(
        first_known(np.where(threads > 0, threads, np.nan), _USUAL_THREADS) / WARP_LANES
    )
    registers = first_known(reals(launches, "registers"), 0)
    shared = sum_known(*(reals(launches, f"{kind}_shared_bytes") for kind in ("static", "dynamic")))
    blocks = first_known(shape_size(launches, "grid"), counters.get("launch__grid_size"))
    return Geometry(
        blocks=np.where(blocks > 0, blocks, np.nan),
        warps=warps,
        registers=np.ceil(registers / _REGISTER_STEP) * _REGISTER_STEP * WARP_LANES * warps,
        shared_bytes=first_known(shared, 0),
    )


def shape_size(launches: pa.Table, column: str) -> Reals:
    """The product of a grid's, block's or cluster's sides."""
    shapes = launches[column].combine_chunks()
    sides = np.asarray(pc.list_flatten(shapes).cast(pa.float64()), dtype=np.float64)
    product = np.ones(len(launches))
    np.multiply.at(product, np.asarray(pc.list_parent_indices(shapes)), sides)
    return np.where(np.asarray(shapes.is_valid()), product, np.nan)
