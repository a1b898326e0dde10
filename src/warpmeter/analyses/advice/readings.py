"""What the counters say of each kernel and shape, whichever tool counted. NaN is "not measured"."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from warpmeter.analyses.resources import warps
from warpmeter.analyses.resources.counters import Counters
from warpmeter.analyses.resources.geometry import Geometry, read_geometry, shape_size
from warpmeter.analyses.resources.peaks import SECTOR_BYTES, TENSOR_NOISE, WARP_LANES
from warpmeter.analyses.resources.work import Work, read_work
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags, Reals, nullable, reals
from warpmeter.support.unknowns import first_known, quotient, sum_known

# The widest access of a thread: 16 bytes, and 32 from Blackwell on.
_WIDEST_BYTES, _BLACKWELL = 16, 10


@dataclass(frozen=True)
class Access:
    """One kind of access to the L1: a request is a warp's, and a sector is 32 bytes."""

    requests: Reals
    sectors: Reals
    bytes: Reals
    """What the threads asked for. Those of one request that share an address count once."""
    exact: Flags
    """Elsewhere `bytes` was not counted, and is the most that it can be."""

    @property
    def needed(self) -> Reals:
        """The fewest sectors that would do."""
        return np.minimum(np.maximum(self.bytes / SECTOR_BYTES, self.requests), self.sectors)


@dataclass(frozen=True)
class Readings:
    shapes: pa.Table
    work: Work
    geometry: Geometry
    threads: Reals
    """Of one block."""
    device: Device

    @property
    def counters(self) -> Counters:
        return self.work.counters

    def count(self, *names: str) -> Reals:
        """0 where it was not counted. A cause that rests on it says so in `diagnosis.unchecked`."""
        return first_known(self.counters.total(*names), 0)

    @cached_property
    def unit_ns(self) -> dict[str, Reals]:
        return self.work.unit_ns()

    def share(self, unit: str) -> Reals:
        """Of its peak, as the verdict has it."""
        return np.minimum(self.unit_ns[unit] / self.work.duration_ns, 1)

    @property
    def uses_tensor_cores(self) -> Flags:
        return self.share("tensor") > TENSOR_NOISE

    @cached_property
    def complete(self) -> Flags:
        """Without these, there is no telling what would bound a kernel next."""
        needed = (
            *(self.share(name) for name in ("issue", "l1", "l2", "dram")),
            self.instructions,
            warps.stalled(self.counters, "long_scoreboard"),
            self.counters.total("l1tex__t_sectors_pipe_lsu_mem_global_op_ld"),
            self.resident_warps,
            self.geometry.blocks,
        )
        return np.asarray(np.isfinite(needed).all(axis=0))

    @cached_property
    def instructions(self) -> Reals:
        return self.counters.total("smsp__inst_executed")

    def busy_instructions(self, unit: str, lanes_per_clock: float) -> Reals:
        """The warp instructions that keep a pipe of that width as busy as it was."""
        return first_known(self.clocks(unit), 0) * lanes_per_clock / WARP_LANES

    def clocks(self, limit: str) -> Reals:
        """For which it was busy, on all SMs together."""
        return self.work.busy_ns[limit] * self.work.clock_hz * self.device.sm_count / 1e9

    def operations(self, *opcodes: str) -> Reals:
        """Thread instructions, such as `ffma`."""
        names = (f"smsp__sass_thread_inst_executed_op_{opcode}_pred_on" for opcode in opcodes)
        return sum_known(*map(self.counters.total, names))

    @cached_property
    def working_lanes(self) -> Reals:
        """The threads that take part in an average instruction."""
        counted = self.counters.total("smsp__thread_inst_executed_pred_on")
        ratio = self.counters.ratio(
            "smsp__thread_inst_executed_pred_on_per_inst_executed", WARP_LANES
        )
        return first_known(ratio, quotient(counted, self.instructions))

    @property
    def launched_lanes(self) -> Reals:
        return self.threads / self.geometry.warps

    @property
    def warps(self) -> Reals:
        return self.geometry.blocks * self.geometry.warps

    @cached_property
    def resident_warps(self) -> Reals:
        return warps.resident_warps(self.counters, self.device)

    @cached_property
    def crowding(self) -> Reals:
        """How much longer the busiest SM worked than the average one."""
        most, mean = (self.counters.get(f"sm__cycles_active.{one}") for one in ("max", "avg"))
        # Over several launches `most` is the longest one's, and the mean launch ended sooner.
        most = np.minimum(most, first_known(self.counters.cycles(), most))
        return first_known(quotient(most, mean), 1).clip(min=1)

    def access(self, *kinds: str) -> Access:
        """Of kinds such as `global_op_ld`."""
        is_wide = float(self.device.compute_capability) >= _BLACKWELL
        parts, exact = [], []
        for kind in kinds:
            own = f"pipe_lsu_mem_{kind}"
            sectors = self.counters.total(f"l1tex__t_sectors_{own}")
            each_request = self.counters.get(f"l1tex__average_t_sectors_per_request_{own}.ratio")
            counted = self.counters.total(f"l1tex__t_requests_{own}")
            requests = first_known(counted, quotient(sectors, each_request))
            name = f"smsp__sass_average_data_bytes_per_sector_mem_{kind}"
            each = self.counters.ratio(name, SECTOR_BYTES)
            widest = requests * WARP_LANES * _WIDEST_BYTES * (1 + is_wide)
            asked = np.fmin(sectors * SECTOR_BYTES, np.where(each > 0, sectors * each, widest))
            # Sectors say nothing without their requests.
            parts.append(np.stack([requests, sectors, asked]) + 0 * requests)
            exact.append((sectors == 0) | np.isfinite(sectors + requests + each))
        requests, sectors, asked = np.nansum(parts, axis=0)
        return Access(requests, sectors, asked, np.all(exact, axis=0))

    @cached_property
    def loads(self) -> Access:
        """The bytes of a sector are counted for plain loads. Asynchronous copies fill theirs."""
        every = self.access("global_op_ld")
        plain = quotient(
            self.counters.total("smsp__sass_inst_executed_op_global_ld"), every.requests
        )
        unused = (every.sectors * SECTOR_BYTES - every.bytes) * first_known(plain, 1).clip(max=1)
        return replace(every, bytes=every.sectors * SECTOR_BYTES - unused)

    @cached_property
    def stores(self) -> Access:
        return self.access("global_op_st")

    @cached_property
    def atomics(self) -> Access:
        return self.access("global_op_atom", "global_op_red")

    @cached_property
    def local(self) -> Access:
        return self.access("local_op_ld", "local_op_st")

    @cached_property
    def has_traffic(self) -> Flags:
        """Whether what passes between the L1, the L2 and DRAM was counted."""
        sectors = (f"lts__t_sectors_srcunit_tex_op_{op}" for op in ("read", "write"))
        counted = [self.counters.total(name) for name in (*sectors, "dram__bytes_read")]
        return np.asarray(np.isfinite(counted).all(axis=0))

    @cached_property
    def l2_reads(self) -> Reals:
        """Sectors, as are the next three."""
        return self.count("lts__t_sectors_srcunit_tex_op_read")

    @cached_property
    def l2_writes(self) -> Reals:
        return self.count("lts__t_sectors_srcunit_tex_op_write")

    @cached_property
    def dram_reads(self) -> Reals:
        return self.count("dram__bytes_read") / SECTOR_BYTES

    @cached_property
    def dram_writes(self) -> Reals:
        return self.count("dram__bytes_write") / SECTOR_BYTES

    @cached_property
    def wavefronts(self) -> Reals:
        """The rounds of the L1, for global, local and shared memory together: one a clock."""
        return self.clocks("l1")

    @cached_property
    def shared_wavefronts(self) -> Reals:
        return self.count("l1tex__data_pipe_lsu_wavefronts_mem_shared")

    @cached_property
    def shared_atomics(self) -> Reals:
        return self.count("smsp__inst_executed_op_shared_atom")

    @cached_property
    def shared_requests(self) -> Reals:
        kinds = ("ld", "st")
        return sum_known(*(self.count(f"smsp__sass_inst_executed_op_shared_{k}") for k in kinds))

    @cached_property
    def limits(self) -> dict[str, Reals]:
        """The blocks that an SM has room for, by each thing that can run out."""
        device, geometry = self.device, self.geometry
        computed = {
            "warps": device.warps_per_sm / geometry.warps,
            "registers": device.registers_per_sm / np.maximum(geometry.registers, 1),
            "shared_mem": device.shared_per_sm / (geometry.shared_bytes + self._reserved_bytes),
            "blocks": np.full_like(geometry.warps, device.blocks_per_sm),
        }
        return {
            name: first_known(self.counters.get(f"launch__occupancy_limit_{name}"), np.floor(own))
            for name, own in computed.items()
        }

    @property
    def _reserved_bytes(self) -> float:
        """The driver keeps this much of an SM's shared memory for each block."""
        return max(self.device.shared_per_sm - self.device.shared_per_block, 1)

    @cached_property
    def resident_blocks(self) -> Reals:
        return np.asarray(np.minimum.reduce([*self.limits.values()]).clip(min=1))

    def limiter(self, row: int) -> str:
        """A key of `limits`. Among equals the first, so a full SM is limited by its warps."""
        return min(self.limits, key=lambda name: self.limits[name][row])

    @property
    def possible_warps(self) -> Reals:
        """On an SM, given enough blocks."""
        return self.resident_blocks * self.geometry.warps

    @property
    def waves(self) -> Reals:
        """How often the grid fills the card."""
        return self.geometry.blocks / (self.resident_blocks * self.device.sm_count)


def read_shapes(shapes: pa.Table, shape_metrics: pa.Table, device: Device) -> Readings:
    """A shape's mean launch stands for all of them."""
    # Counters belong to the time of the launches that were counted.
    duration = first_known(reals(shapes, "counted_ns"), reals(shapes, "mean_ns"))
    launches = shapes.select(
        ["grid", "block", "registers", "static_shared_bytes", "dynamic_shared_bytes"]
    )
    launches = launches.append_column("launch", shapes["shape"]).append_column(
        "duration_ns", nullable(duration)
    )
    counted = shape_metrics.select(["shape", "metric", "per_launch"])
    work = read_work(launches, counted.rename_columns(["launch", "metric", "value"]), device)
    geometry = read_geometry(launches, work.counters)
    return Readings(shapes, work, geometry, shape_size(launches, "block"), device)
