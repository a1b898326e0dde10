"""A kernel's time as the demand on each unit and the warps' own waiting. A fix changes those.

    time = floor + (math^p + l1^p + l2^p + dram^p + dispatch^p + (core + trips)^p)^(1/p)

The largest term decides, and those near it add a little. `core` and `trips` are what the resident
warps would take if no unit had a queue: running their instructions, and waiting for loads.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from warpmeter.analyses.advice.readings import Readings
from warpmeter.analyses.resources.units import PIPES, UNITS
from warpmeter.analyses.resources.warps import stalled
from warpmeter.analyses.resources.work import dispatch_ns, floor_ns
from warpmeter.support.columns import Reals
from warpmeter.support.unknowns import first_known, quotient

# p above. Two equal terms take 15% longer than one.
OVERLAP = 5
# A load in a busy kernel takes this much longer than one on an idle card.
LOADED_LATENCY = 1.3
# Clocks until a result from the L1 or shared memory is there.
L1_CLOCKS = 30
# Beside a saturated unit, waiting cannot be told from queueing. It is taken to be at most this.
HIDDEN_WAITING = 0.45
# Counters start and stop up to this much outside a kernel.
COUNTING_NS = 2500
# A warp's time for an instruction that waits for nothing but the one before it.
_OWN_STALLS = ("selected", "wait", "branch_resolving", "no_instruction")
# The units of one side handle the same work in step, so only the busiest one costs time.
_SIDES = {
    name: unit.bound if unit.bound in ("l1", "l2", "dram") else "math"
    for name, unit in UNITS.items()
}
# These work in proportion to the warps' instructions, however many threads take part.
_PER_INSTRUCTION = ("issue", *PIPES, "sm", "lsu")

Factor = Reals | float


@dataclass(frozen=True)
class Load:
    """Nanoseconds of one launch."""

    units: Mapping[str, Reals]
    """With the work spread evenly over the SMs."""
    crowding: Reals
    """The busiest SM's work over the average SM's."""
    dispatch: Reals
    core: Reals
    trips: Reals
    floor: Reals

    def crowded(self, unit: str) -> Reals:
        return self.units[unit] * (self.crowding if _SIDES[unit] in ("math", "l1") else 1)

    def terms(self) -> dict[str, Reals]:
        sides: dict[str, Reals] = {}
        for unit, side in _SIDES.items():
            sides[side] = np.maximum(sides.get(side, 0), self.crowded(unit))
        return sides | {"dispatch": self.dispatch, "waiting": self.core + self.trips}

    def time(self) -> Reals:
        powers = np.sum([term**OVERLAP for term in self.terms().values()], axis=0)
        return np.asarray(self.floor + powers ** (1 / OVERLAP))

    def scaled(self, **factors: Factor) -> "Load":
        """With those units or fields multiplied. A factor that is not known changes nothing."""
        known = {name: first_known(factor, 1) for name, factor in factors.items()}
        units = {name: ns * known.pop(name, 1) for name, ns in self.units.items()}
        fields = {name: getattr(self, name) * factor for name, factor in known.items()}
        return replace(self, units=units, **fields)

    def with_instructions(self, factor: Factor) -> "Load":
        return self.scaled(**dict.fromkeys((*_PER_INSTRUCTION, "core"), factor))

    def with_warps(self, factor: Factor) -> "Load":
        """With that many times the warps waiting at once."""
        return self.scaled(core=quotient(1, factor), trips=quotient(1, factor))

    def with_units(self, **ns: Reals) -> "Load":
        return replace(self, units={**self.units, **ns})


def measured_load(seen: Readings) -> Load:
    """Its `time` is close to the measured one. A saving is a ratio of two such times."""
    counting = first_known(seen.work.elapsed_ns - seen.work.duration_ns, 0).clip(0, COUNTING_NS)
    floor = np.minimum(seen.work.elapsed_ns, floor_ns(seen.work, seen.device) + counting)
    rest = seen.work.elapsed_ns - floor
    units = {name: first_known(ns, 0) for name, ns in seen.unit_ns.items()}
    units["dram"] = dram_ns(seen)
    dispatch = dispatch_ns(seen.geometry.blocks, seen.work, seen.device)
    core, trips = _waiting(seen, rest)
    load = Load(units, seen.crowding, np.minimum(dispatch, rest), core, trips, floor)

    busy = np.sum([ns**OVERLAP for name, ns in load.terms().items() if name != "waiting"], axis=0)
    room = np.maximum(rest**OVERLAP - busy, (HIDDEN_WAITING * rest) ** OVERLAP) ** (1 / OVERLAP)
    return _filled(load.with_warps(quotient(core + trips, room).clip(min=1)), rest)


def dram_ns(seen: Readings) -> Reals:
    """At the best rate that the card's DRAM reaches."""
    return first_known(seen.unit_ns["dram"], 0) / seen.device.dram_efficiency


def _waiting(seen: Readings, rest: Reals) -> tuple[Reals, Reals]:
    """A stall counts up to what it would be on an idle card. Beyond that it is a queue."""
    device = seen.device
    at_once = seen.resident_warps * device.sm_count / seen.crowding
    near_ns = 1e9 * L1_CLOCKS / seen.work.clock_hz

    def waited(reason: str) -> Reals:
        return first_known(stalled(seen.counters, reason), 0) * rest

    short = seen.shared_requests + seen.busy_instructions("special", device.special_per_clock)
    core = np.sum([waited(reason) for reason in _OWN_STALLS], axis=0)
    core += np.fmin(waited("short_scoreboard"), short * near_ns / at_once)

    reads = seen.access("global_op_ld", "local_op_ld", "global_op_atom")
    past_l1 = first_known(quotient(seen.l2_reads, reads.sectors), 0).clip(max=1)
    past_l2 = first_known(quotient(seen.dram_reads, seen.l2_reads), 0).clip(max=1)
    far_ns = device.l2_latency + past_l2 * (device.dram_latency - device.l2_latency)
    trip_ns = near_ns + past_l1 * LOADED_LATENCY * far_ns
    trips = np.fmin(waited("long_scoreboard"), reads.requests * trip_ns / at_once)
    # A warp at a barrier waits for whatever the others do.
    others = (1 - first_known(stalled(seen.counters, "barrier"), 0)).clip(min=0.1)
    return core / others, trips / others


def _filled(load: Load, rest: Reals) -> Load:
    """Time that no term explains goes to the largest: a unit loses most where it is busiest."""
    powers = {name: quotient(ns, rest) ** OVERLAP for name, ns in load.terms().items()}
    unexplained = np.maximum(1 - np.sum([*powers.values()], axis=0), 0)
    weights = np.sum([power**2 for power in powers.values()], axis=0)
    growth = {
        name: (1 + quotient(unexplained * power, weights)) ** (1 / OVERLAP)
        for name, power in powers.items()
    }
    terms = load.terms()
    factors = {
        unit: 1 + (growth[side] - 1) * quotient(load.crowded(unit), terms[side]) ** OVERLAP
        for unit, side in _SIDES.items()
    }
    waiting = growth["waiting"]
    return load.scaled(**factors, dispatch=growth["dispatch"], core=waiting, trips=waiting)
