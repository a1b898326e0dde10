"""The summary's lines on peak memory."""

from collections.abc import Sequence

from warpmeter.analyses.views import Row
from warpmeter.outputs.terminal.layout import GUTTER, aligned, room_beside
from warpmeter.support.kernel_names import short_path
from warpmeter.support.quantities import scaled_text
from warpmeter.support.rows import grouped

# Of each phase, with `--by module`.
MODULES_SHOWN = 3


def memory_lines(peaks: Sequence[Row], by: str, width: int) -> list[str]:
    """`peaks` are a run's `module_memory`, largest first."""
    count = MODULES_SHOWN if by == "module" else 1
    shown = [row for rows in grouped(peaks, "phase").values() for row in rows[:count]]
    if not shown:
        return []
    rows = [[scaled_text(row["peak_bytes"], "B"), row["phase"] or "other"] for row in shown]
    room = room_beside(rows, width - len(GUTTER + "in "))
    for cells, row in zip(rows, shown, strict=True):
        module = row["peak_module"]
        cells.append(f"in {short_path(module, room)}" if module else "outside any module")
    return ["The most memory that PyTorch had allocated:", *aligned(rows, {1, 2}, GUTTER)]
