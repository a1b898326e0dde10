"""What a launch relies on that the target lacks. Such a launch is projected as if rewritten."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from warpmeter.analyses.projection.intervals import distance
from warpmeter.analyses.projection.work import Work
from warpmeter.analyses.resources.geometry import Geometry, shape_size
from warpmeter.analyses.resources.peaks import TENSOR_NOISE
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags
from warpmeter.support.unknowns import first_known, sum_known

_PIPES = {"wgmma": "tensor_op_gmma", "tma": "tma", "tcgen05": "tc"}


@dataclass(frozen=True)
class Flag:
    code: str
    detail: str
    launches: Flags
    needs_rewrite: Flags | bool = False


def flags(
    launches: pa.Table, work: Work, geometry: Geometry, source: Device, target: Device
) -> list[Flag]:
    if not distance(source, target) and source.features == target.features:
        return []
    lacking = {
        feature: used
        for feature, used in _features(launches, work).items()
        if feature in source.features and feature not in target.features and used.any()
    } | {
        kind.replace("_", " "): ns > 0
        for kind, ns in work.tensor_ns.items()
        if not target.figure(f"{kind}_per_clock") and (ns > 0).any()
    }
    found = []
    if lacking:
        detail = f"{target.name} has no {', no '.join(lacking)}"
        affected = np.logical_or.reduce(list(lacking.values()))
        found.append(Flag("projection-instructions", detail, affected, True))
    limit = f"{target.name} allows {target.shared_per_block:,.0f} bytes a block"
    too_much = geometry.shared_bytes > target.shared_per_block
    found.append(Flag("projection-shared-memory", limit, too_much, True))
    if source.compute_capability != target.compute_capability:
        change = f"compute capability {source.compute_capability} to {target.compute_capability}"
        found.append(Flag("projection-library", change, work.library, work.maybe_retuned))
        untyped = np.isnan(sum_known(*work.tensor_ns.values()))
        uses_tensor = work.busy_ns["tensor"] > TENSOR_NOISE * work.duration_ns
        found.append(Flag("projection-tensor-type", change, untyped & uses_tensor))
    return [flag for flag in found if flag.launches.any()]


def _features(launches: pa.Table, work: Work) -> dict[str, Flags]:
    used = {feature: work.counters.pipe_use(pipe) > 0 for feature, pipe in _PIPES.items()}
    cluster = first_known(
        shape_size(launches, "cluster"), work.counters.get("launch__cluster_size")
    )
    return {"clusters": cluster > 1, **used}
