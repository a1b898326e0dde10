"""The interval around a projection: what other readings of the counters give, and a margin.

The parts are independent, so their logarithms add as squares. All vanish for the source itself.
"""

from collections.abc import Iterable

import numpy as np

from warpmeter.analyses.projection.assumptions import Assumptions, alternatives, other_waits
from warpmeter.analyses.projection.basis import BASES
from warpmeter.analyses.projection.model import estimate
from warpmeter.analyses.projection.work import Work
from warpmeter.analyses.resources.geometry import Geometry
from warpmeter.hardware.devices.device import FIGURES, Device
from warpmeter.support.columns import Integers, Reals

# What the model leaves out, within one architecture and across two. See docs/projection.md.
_MARGIN_SAME_ARCHITECTURE = 0.04
_MARGIN_OTHER_ARCHITECTURE = 0.10
# Devices whose figures all differ by less than this get a share of the margin.
_FULL_MARGIN_FROM = 0.2
# Two cards start a kernel this differently, which matters only to the shortest.
_FLOOR_DOUBT_NS = 600
# How far off a figure marked `estimated` is taken to be.
_ESTIMATE_DOUBT = 1.1
_LOWER_IS_BETTER = ("dram_latency", "l2_latency", "launch_floor")
# By basis: how many margins, and how much of the way to the extremes of `other_waits`.
_DOUBT = {
    "time": (4.0, 1.0),
    "shapes": (2.0, 0.8),
    "partial": (2.0, 0.8),
    "sampled": (2.0, 0.8),
    "low": (1.1, 0.5),
    "medium": (1.0, 0.3),
    "high": (1.0, 0.3),
}


def interval(
    work: Work,
    geometry: Geometry,
    source: Device,
    target: Device,
    central: Reals,
    basis: Integers,
    assume: Assumptions,
) -> tuple[Reals, Reals]:
    def spread(cases: Iterable[tuple[Device, Assumptions]]) -> Reals:
        """Two rows: how far the cases reach below and above the central projection."""
        times = [central, *(estimate(work, geometry, source, *case).ns for case in cases)]
        return np.asarray(
            np.abs(np.log(np.stack([np.min(times, axis=0), np.max(times, axis=0)]) / central))
        )

    margins, reach = np.array([_DOUBT[name] for name in BASES])[basis].T
    same = source.compute_capability == target.compute_capability
    margin = margins * (_MARGIN_SAME_ARCHITECTURE if same else _MARGIN_OTHER_ARCHITECTURE)
    margin = np.hypot(margin, _FLOOR_DOUBT_NS / np.maximum(central, _FLOOR_DOUBT_NS))
    settled = {
        "templates_retuned": same or not work.maybe_retuned.any(),
        "unknown_grid": not np.isnan(geometry.blocks).any(),
        "target_clock": not work.ran_slow(source).any(),
    }
    below, above = np.sqrt(
        spread((target, other) for other in alternatives(assume, settled)) ** 2
        + (reach * spread((target, other) for other in other_waits(assume))) ** 2
        + spread((other, assume) for other in _misjudged(source, target)) ** 2
        + (margin * min(distance(source, target) / _FULL_MARGIN_FROM, 1)) ** 2
    )
    return central * np.exp(-below), central * np.exp(above)


def distance(source: Device, target: Device) -> float:
    """The largest relative difference between the two devices' figures."""
    pairs = ((source.figure(name), target.figure(name)) for name in FIGURES)
    return max((abs(a - b) / min(a, b) if a and b else float(a != b)) for a, b in pairs)


def _misjudged(source: Device, target: Device) -> list[Device]:
    """The target with the estimated figures all better, and all worse. Shared ones cancel."""
    doubted = [
        name
        for name in FIGURES
        if name in source.estimated + target.estimated
        and source.figure(name) != target.figure(name)
    ]
    return [
        target.model_copy(
            update={
                name: target.figure(name) * (1 / factor if name in _LOWER_IS_BETTER else factor)
                for name in doubted
            }
        )
        for factor in (_ESTIMATE_DOUBT, 1 / _ESTIMATE_DOUBT)
        if doubted
    ]
