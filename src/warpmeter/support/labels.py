"""Cells in words. A cell's axes are AXES, and `param.NAME` for each swept parameter."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from warpmeter.support.model import AXES

Axes = Mapping[str, Any]
PARAM = "param."
# Set only where runs agree in all other axes, and still did different work.
SIZE = "size"


def axes_of(row: Mapping[str, Any]) -> dict[str, Any]:
    """From a row of `runs` or `cells`."""
    params = json.loads(row["params"] or "{}")
    swept = {PARAM + name: value for name, value in params.items()}
    return swept | {axis: row.get(axis) for axis in (*AXES, SIZE)}


def axis_values(cells: Iterable[Axes], axis: str) -> set[Any]:
    """A cell that never ran knows no GPU, which does not make it another one."""
    values = {axes.get(axis) for axes in cells}
    return (values - {None} if axis == "gpu" else values) or {None}


def varying_axes(cells: Sequence[Axes]) -> list[str]:
    """Those that tell the cells apart."""
    names = dict.fromkeys(axis for axes in cells for axis in axes)
    return [axis for axis in names if len(axis_values(cells, axis)) > 1]


def cell_label(axes: Axes, shown: Iterable[str]) -> str:
    """The program, and then the axes that are to be shown: `gemm TILE=16 cuda=13.0`."""
    values = {
        axis.removeprefix(PARAM): axes[axis]
        for axis in shown
        if axis != "program" and axes.get(axis) is not None
    }
    return f"{axes['program']} {params_label(values)}".strip()


def params_label(params: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in params.items())


def rank_label(row: Mapping[str, Any]) -> str:
    """Of a row about one process on one device."""
    return f"GPU {row['device'] or 0}" if row["rank"] is None else f"rank {row['rank']}"
