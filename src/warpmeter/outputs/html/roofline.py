"""The roofline chart's data: each device's roofs, and each kernel on the source and the targets."""

from collections.abc import Iterator, Sequence
from typing import Any

from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.hardware.devices.device import Device
from warpmeter.outputs.groups import coverage_mark, described
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell
from warpmeter.support.kernel_names import short_name

# More roofs than these lie too close together to read.
ROOFS = {"fp64": "FP64", "fp32": "FP32", "tensor_fp16": "FP16 tensor"}


def roofline_chart(cells: Sequence[ReportCell], kernels: t.Table) -> list[dict[str, Any]]:
    """A chart for each source device and target, or for the source alone without a target."""
    listed = {(row["run_id"], row["kernel"]): n for n, row in enumerate(kernels.page_rows)}
    charts: dict[tuple[str, str | None], dict[str, Any]] = {}
    for cell in cells:
        points = list(_points(cell, listed))
        for source, target in _devices(cell) if points else ():
            name = target.name if target else None
            roofs = {"source": _roofs(source), "target": target and _roofs(target)}
            charts.setdefault((source.name, name), {**roofs, "points": []})["points"] += [
                {**point, "speedup": kernels.rows[point["row"]].get(f"speedup_{name}")}
                for point in points
            ]
    return list(charts.values())


def _devices(cell: ReportCell) -> Sequence[tuple[Device, Device | None]]:
    if cell.projected:
        return cell.projected
    source = device_of_run(cell.run)
    return [(source, None)] if source else []


def _points(cell: ReportCell, listed: dict[tuple[str, str], int]) -> Iterator[dict[str, Any]]:
    for kernel in cell.kernels:
        row = listed.get((cell.run_id, kernel["name"]))
        # A logarithmic axis has no place for a kernel without arithmetic or without traffic.
        if row is not None and kernel["intensity"] and kernel["flops_per_s"]:
            yield {
                "row": row,
                "name": short_name(kernel["name"], t.NAME_WIDTH),
                "cell": cell.label,
                "note": coverage_mark(kernel) and "of only some of its launches",
                "intensity": kernel["intensity"],
                "rate": kernel["flops_per_s"],
                "time": described(kernel)[1],
                "estimated": bool(kernel["flops_estimated"]),
            }


def _roofs(device: Device) -> dict[str, Any]:
    peaks = device.roofs()
    roofs = {label: peaks[kind] for kind, label in ROOFS.items() if kind in peaks}
    return {"name": device.name, "bandwidth": device.dram_bandwidth, "roofs": roofs}
