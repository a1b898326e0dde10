"""What a run's bounds and shares of peak lack, because of its card."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from warpmeter.analyses.resources.groups import watches_dram
from warpmeter.store.schemas import from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.findings import Finding, finding


def find(run: StoredRun) -> Iterator[tuple[str, pa.Table]]:
    if watches_dram(run.read("shape_metrics", ["metric"])):
        found = _doubts(run.row, is_projected=run.count("projection_devices") > 0)
        yield "findings", from_rows("findings", map(asdict, found), **run.identity)


def _doubts(run: Mapping[str, Any], *, is_projected: bool) -> Iterator[Finding]:
    from warpmeter.hardware.devices.cards import device_of_run, is_described

    card = run["gpu"] or run["gpu_type"] or "a GPU that is not named"
    if (device := device_of_run(run)) is None:
        # A projection of such a run was told the device, which then gives the bounds too.
        if not is_projected:
            capability = run["compute_capability"] or "unknown"
            yield finding("roofline-no-device", f"{card}, of compute capability {capability}")
        return
    if is_described(device):
        yield finding("roofline-assumed-device", f"{card} is described by {device.description}")
    if "integrated" in device.features:
        yield finding("roofline-no-dram-counters", card)
