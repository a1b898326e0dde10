"""Each kernel's shared-memory figures from `kernel_metrics`, side by side in one row."""

from warpmeter.analyses.views import Row
from warpmeter.outputs.groups import Groups, described
from warpmeter.support.columns import equals


def shared_memory_rows(kernels: Groups, cells: list[Row]) -> list[Row]:
    """The most bytes first. Bytes are totals, and None unless every launch has them."""
    if not equals(kernels.all_metrics, "source", "shared_memory").any():
        return []
    rows = []
    for cell in cells:
        for kernel in kernels.of_cell(cell):
            if own := {one["metric"]: one for one in kernels.metrics(kernel, "shared_memory")}:
                row = {name: one["total"] for name, one in own.items()}
                share = own.get("share_of_peak", {})
                row |= {
                    "share_of_peak": share["per_launch"] if share.get("complete") else None,
                    "complete": own["complete"]["per_launch"] == 1,
                    "estimated": own["complete"]["estimated"],
                }
                keys = {key: cell[key] for key in ("run_id", "origin")} | {"cell": cell["label"]}
                keys |= {"kernel": kernel["name"], "launches": described(kernel)[0]}
                rows.append(keys | row)
    return sorted(rows, key=lambda row: -(row.get("total_bytes") or 0))
