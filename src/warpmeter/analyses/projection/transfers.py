"""Copies in scope, grouped by direction and allocation, and their time on another device."""

import numpy as np
import pyarrow as pa

from warpmeter.analyses.resources.peaks import memory_rate
from warpmeter.hardware.devices.device import Device
from warpmeter.store.schemas import from_rows
from warpmeter.support.columns import Flags, Reals, in_scope, reals
from warpmeter.support.row_keys import row_keys

_GROUP = ("direction", "host_memory", "allocation")
TRANSFER_COLUMNS = (*_GROUP, "bytes", "duration_ns", "in_scope")
# The link's time and the rest add as this power. A pinned copy is set up and then flows. A
# pageable one flows while the host stages it, and the slower of the two decides.
_IN_TURN, _OVERLAPPED = 1.0, 4.0
# Hosts differ in more than their link.
_MARGIN = 1.15


def project_transfers(
    transfers: pa.Table, source: Device, target: Device, /, **constants: object
) -> pa.Table:
    """Copies between cards or within the host are listed, and have no projection."""
    transfers = in_scope(transfers)
    members, first = row_keys(transfers, _GROUP)
    groups = transfers.select(_GROUP).take(first).to_pylist()

    def where(column: str, *values: str) -> Flags:
        return np.array([group[column] in values for group in groups], dtype=bool)[members]

    pageable = where("host_memory", "pageable")
    size, measured = reals(transfers, "bytes"), reals(transfers, "duration_ns")

    def flowing_ns(device: Device) -> Reals:
        over_link = where("direction", "host_to_device", "device_to_host")
        # Within a card, every byte is read and written.
        copying = memory_rate(device, "dram") / 2
        within = np.where(where("direction", "device_to_device"), copying, np.nan)
        return 1e9 * size / np.where(over_link, device.host_bandwidth, within)

    before = np.minimum(flowing_ns(source), measured)
    scale = np.divide(
        flowing_ns(target), flowing_ns(source), out=np.ones_like(size), where=size > 0
    )

    def projected(power: Reals | float) -> Reals:
        return np.asarray((measured**power + before**power * (scale**power - 1)) ** (1 / power))

    margin = np.where(scale == 1, 1, _MARGIN)
    extremes = np.stack([projected(_IN_TURN), projected(_OVERLAPPED)])
    values = {
        "copies": np.ones_like(size),
        "bytes": size,
        "measured_ns": measured,
        "projected_ns": projected(np.where(pageable, _OVERLAPPED, _IN_TURN)),
        "low_ns": extremes.min(axis=0) / margin,
        "high_ns": extremes.max(axis=0) * margin,
    }
    sums = {name: np.bincount(members, column, len(groups)) for name, column in values.items()}
    rows = (
        group | {name: _cell(name, column[place]) for name, column in sums.items()}
        for place, group in enumerate(groups)
    )
    return from_rows("projected_transfers", rows, **constants)


def _cell(name: str, value: float) -> float | None:
    if np.isnan(value):
        return None
    return float(value) if name.endswith("_ns") else int(value)
