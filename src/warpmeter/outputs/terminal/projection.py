"""The terminal's view of a projection, and of what its first two steps found."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from warpmeter.analyses.resources import bound_notes
from warpmeter.analyses.views import Row, Views
from warpmeter.hardware.devices.device import TENSOR_KINDS
from warpmeter.outputs.terminal.layout import (
    aligned,
    print_lines,
    room_beside,
    terminal_width,
    wrapped,
)
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import count_text, scaled_text, time_text
from warpmeter.support.rows import grouped

# The rest are in the report and in SQL.
_KERNELS_SHOWN = 15
# A cell's kernels take half a screen for each target.
_CELLS_IN_FULL = 4
_TIMES = ("measured", "projected", "interval", "speed-up")
_HOST_NOTE = "Host time is not modelled: the whole program changes less than its kernels do."
_STEP_NOTE = "In the step, the host's work, copies and collectives take as long as they did."
_MARKS = {
    "projection-instructions": "rewrite",
    "projection-shared-memory": "rewrite",
    "projection-library": "library",
    "projection-tensor-type": "type?",
}
_TRAFFIC = {"L1 wavefronts": "l1_wavefronts", "L2": "l2_bytes", "DRAM": "dram_bytes"}
_PIPES_NOTE = "Pipes count warp instructions. The fp32 pipe also multiplies integers and halves."
_OPERATIONS = {
    **{pipe: f"{pipe}_instructions" for pipe in ("fp64", "fp32", "fp16", "integer", "special")},
    **{f"tensor {kind}": f"tensor_{kind}_ops" for kind in TENSOR_KINDS},
}


def print_projection(views: Views, targets: Collection[str] | None = None) -> None:
    """Onto these targets, in their order, or onto all."""
    labels = {cell["cell_id"]: cell["label"] for cell in views.rows("cells")}
    runs = {cell["cell_id"]: cell["run_id"] for cell in views.rows("cells")}
    pairs = [pair for pair in views.rows("cell_projections") if pair["timed"]]
    if targets is not None:
        pairs = [pair for target in targets for pair in pairs if pair["target"] == target]
    if len({pair["cell_id"] for pair in pairs}) > _CELLS_IN_FULL:
        print_lines(_overview(pairs, labels), wrapped(_HOST_NOTE, terminal_width()))
        return
    kernels, transfers, steps = (
        grouped(views.rows(f"{kind}_projections"), "cell_id", "target")
        for kind in ("kernel", "transfer", "step")
    )
    sections: list[list[str]] = []
    for pair in pairs:
        key = pair["cell_id"], pair["target"]
        caveats = _caveats(pair, _STEP_NOTE if steps[key] else _HOST_NOTE)
        sections += [
            [_title(pair, labels[pair["cell_id"]]), *_totals(pair, steps[key], transfers[key])],
            _kernels([kernel for kernel in kernels[key] if kernel["timed"]]),
            wrapped(_stretch_note(views, runs[pair["cell_id"]]) + caveats, terminal_width()),
        ]
    if sections:
        print_lines(*sections)


def print_workloads(kernels: pa.Table, *, surveyed: bool) -> None:
    """Traffic after the survey; instructions by pipe and tensor operations after the next step."""
    every = kernels.to_pylist()
    columns = _TRAFFIC if surveyed else _OPERATIONS
    columns = {title: name for title, name in columns.items() if any(row[name] for row in every)}
    rows = [["launches", "time", "occupancy", *columns]]
    for kernel in every[:_KERNELS_SHOWN]:
        rows.append(
            [
                f"{kernel['launches']:,}",
                _amount(kernel, "duration_ns"),
                "-" if kernel["occupancy"] is None else f"{kernel['occupancy']:.0%}",
                *(_amount(kernel, name) for name in columns.values()),
            ]
        )
    print_lines(_with_names(rows, every, left=()), [] if surveyed else [_PIPES_NOTE])


def _overview(pairs: Sequence[Row], labels: dict[str, str]) -> list[str]:
    rows = [["cell", "origin", "from", "to", *_TIMES, "validated for", ""]]
    for pair in pairs:
        names = (labels[pair["cell_id"]], pair["origin"], pair["source"], pair["target"])
        validated = f"{pair['validated_launches']:,} of {count_text(pair['launches'], 'launch')}"
        rows.append([*names, *_times(pair), validated, "sampled" * pair["sampled"]])
    return [*aligned(rows, left={0, 1, 2, 3}), "Each kernel: warpmeter sql kernel_projections"]


def _title(pair: Row, label: str) -> str:
    title = f"{label}: {pair['origin']} on {pair['source']}, projected to {pair['target']}"
    return f"{title} (the median of {pair['runs']} runs)" if pair["runs"] > 1 else title


def _amount(row: Row, column: str) -> str:
    if row[column] is None:
        return "-"
    if column.endswith("_ns"):
        return time_text(row[column])
    return scaled_text(row[column], "B" if column.endswith("bytes") else "").strip()


def _totals(pair: Row, steps: Sequence[Row], transfers: Sequence[Row]) -> list[str]:
    count = count_text(pair["launches"], "launch")
    if pair["timed"] < pair["launches"]:
        count = f"{pair['timed']:,} of {count}"
    rows = [["", "", *_TIMES], *(["a step", "", *_times(step)] for step in steps)]
    rows.append(["kernels", count, *_times(pair)])
    for row in transfers:
        direction = (row["direction"] or "other copies").replace("_", " ")
        rows.append([direction, _amount(row, "bytes"), *_times(row)])
    return aligned(rows, left={0}, indent="  ")


def _kernels(kernels: Sequence[Row]) -> list[str]:
    rows = [[*_TIMES, "bound", "flags"]]
    for kernel in kernels[:_KERNELS_SHOWN]:
        bounds = dict.fromkeys(kernel[side] or "unknown" for side in ("source_bound", "bound"))
        marks = sorted({_MARKS.get(code, code) for code in kernel["flags"]})
        rows.append([*_times(kernel), " -> ".join(bounds), ", ".join(marks)])
    if not any(row[-1] for row in rows[1:]):
        rows[0][-1] = ""
    shown = kernels[:_KERNELS_SHOWN]
    notes = bound_notes({"bound": one[side]} for one in shown for side in ("source_bound", "bound"))
    lines = (line for note in notes for line in wrapped(note, terminal_width()))
    return [*_with_names(rows, kernels, left=(5, 6)), *lines]


def _stretch_note(views: Views, run_id: str) -> str:
    return "".join(
        f"A kernel's row is of {row['description']}. The total also holds the "
        f"{count_text(row['launches_outside'], 'launch')} outside them. "
        for row in views.rows("stretch", run_id)
        if row["launches_outside"]
    )


def _caveats(pair: Row, host: str) -> str:
    if pair["unchanged"]:
        return f"The target is the source, so these are the measured times. {host}"
    if pair["sampled"]:
        return f"{host} The counters were sampled: the accuracy is low, and not validated."
    if not pair["validated_on"]:
        return f"{host} This pair of devices has not been validated."
    notes = [host, f"This pair was validated on {pair['validated_on']}."]
    if not pair["validated"]:
        covered = (
            f"{pair['validated_launches']:,} of these {count_text(pair['launches'], 'launch')}"
        )
        notes.append(f"That covers {covered}.")
    return " ".join([*notes, "See: warpmeter docs projection"])


def _times(row: Row) -> list[str]:
    if not (projected := row["projected_ns"]):
        return [_amount(row, "measured_ns"), "not modelled", "", ""]
    below, above = (abs(row[end] / projected - 1) for end in ("low_ns", "high_ns"))
    times = (time_text(row["measured_ns"]), time_text(projected))
    return [*times, f"-{below:.0%} +{above:.0%}", f"{row['speedup']:#.3g}x"]


def _with_names(
    rows: Sequence[Sequence[str]], kernels: Sequence[Row], left: Sequence[int]
) -> list[str]:
    room = room_beside(rows, terminal_width() - 2)
    shown = (short_name(one["kernel"] or "unnamed", room) for one in kernels[:_KERNELS_SHOWN])
    named = [[name, *row] for name, row in zip(["kernel", *shown], rows, strict=True)]
    lines = aligned(named, {0, *left}, "  ")
    if len(kernels) > _KERNELS_SHOWN:
        lines.append(f"  and {count_text(len(kernels) - _KERNELS_SHOWN, 'shorter kernel')}")
    return lines
