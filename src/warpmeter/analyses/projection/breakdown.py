"""A measured time, taken apart into what each resource and the waiting account for.

    time = floor + (sm^p + memory^p + dispatch^p + waiting^p)^(1/p)

`sm` and `memory` are the busiest resource of each side. `waiting` is whatever is left, so the
parts always add up to the measured time. A launch that overlaps its work better than the assumed
`p` allows has no waiting, and a larger `p` of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warpmeter.analyses.projection.assumptions import Assumptions
from warpmeter.analyses.projection.work import Work
from warpmeter.analyses.resources.geometry import Geometry
from warpmeter.analyses.resources.peaks import IN_MEMORY, IN_SM
from warpmeter.analyses.resources.work import dispatch_ns, floor_ns
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Reals
from warpmeter.support.unknowns import first_known, quotient

# No launch hides one side behind the other perfectly: two equal sides cost 12% more than one.
_BEST_OVERLAP = 6.0
_BISECTIONS = 20


@dataclass(frozen=True)
class Breakdown:
    parts: Mapping[str, Reals]
    """Nanoseconds, for each resource and `floor`, `dispatch` and `latency`; 0 where unknown."""
    overlap: Reals
    measured_rest: Reals | float = 0
    """The measured time beyond the floor. The parts can add up to a little more."""

    def side(self, resources: tuple[str, ...]) -> Reals:
        return np.asarray(np.maximum.reduce([self.parts[name] for name in resources]))

    def throughputs(self) -> Reals:
        return np.stack([self.side(IN_SM), self.side(IN_MEMORY), self.parts["dispatch"]])

    def busiest(self) -> Reals:
        """The time of the resource that does most of the work."""
        return np.maximum(self.side(IN_SM), self.side(IN_MEMORY))

    def overlapped(self) -> Reals:
        """All but the floor."""
        terms = np.vstack([self.throughputs(), self.parts["latency"]])
        largest = terms.max(axis=0).clip(min=np.finfo(float).tiny)
        return np.asarray(
            largest * ((terms / largest) ** self.overlap).sum(0) ** (1 / self.overlap)
        )

    def time_with(self, parts: Mapping[str, Reals | float]) -> Reals:
        """The launch's time if these parts took that long. With none, it is the measured time."""
        given = {name: np.zeros_like(self.overlap) + ns for name, ns in parts.items()}
        changed = Breakdown({**self.parts, **given}, self.overlap)
        fit = first_known(quotient(changed.overlapped(), self.overlapped()), 1)
        # Where the parts exceeded the time, that correction must not beat any one resource.
        rest = np.maximum(self.measured_rest * fit, changed.throughputs().max(axis=0))
        return np.asarray(changed.parts["floor"] + rest)


def break_down(work: Work, geometry: Geometry, source: Device, assume: Assumptions) -> Breakdown:
    floor = np.minimum(work.duration_ns, floor_ns(work, source))
    rest = work.duration_ns - floor
    # Counters add up all SMs, and the busiest one decides.
    crowding = geometry.turns(source, source, assume.tail) * source.sm_count / geometry.all_blocks()
    reached = {
        "dram": source.dram_efficiency,
        "l2": source.l2_efficiency,
        "issue": assume.issue_efficiency,
    }
    needed = {
        **{name: work.busy_ns[name] * crowding / reached.get(name, 1) for name in IN_SM},
        **{name: work.busy_ns[name] / reached.get(name, 1) for name in IN_MEMORY},
        "dispatch": dispatch_ns(geometry.blocks, work, source),
    }
    parts = {name: np.minimum(first_known(ns, 0), rest) for name, ns in needed.items()}

    least = np.full_like(rest, assume.overlap)
    shares = Breakdown(parts, least).throughputs() / np.where(rest > 0, rest, 1)
    explained = (shares**assume.overlap).sum(axis=0)
    latency = rest * np.maximum(1 - explained, 0) ** (1 / assume.overlap)
    overlap = least.copy()
    overlap[explained > 1] = _fitting_overlap(shares[:, explained > 1], assume.overlap)
    return Breakdown({**parts, "latency": latency, "floor": floor}, overlap, rest)


def _fitting_overlap(shares: Reals, least: float) -> Reals:
    """The power at which the shares add up to 1."""
    low = np.full(shares.shape[1], least)
    high = np.full(shares.shape[1], max(least, _BEST_OVERLAP))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        too_long = (shares**middle).sum(axis=0) > 1
        low, high = np.where(too_long, middle, low), np.where(too_long, high, middle)
    return high
