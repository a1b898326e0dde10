"""Advice and kernels' pages as text, which the terminal and the report lay out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from warpmeter.analyses.views import Views
from warpmeter.support.quantities import LEAST_SHARE, scaled_text, time_text
from warpmeter.support.rows import grouped

Row = Mapping[str, Any]
Key = tuple[str, Any]
"""A run, and a kernel or a launch of it."""

COST_HEADINGS = ("instructions", "samples", "stall", "excess sectors", "excess wavefronts")
NO_LINE = "(no line information)"


@dataclass(frozen=True)
class Line:
    """A source line, and the instructions that were compiled from it."""

    number: int | None
    text: str
    row: Row
    instructions: Sequence[Row]
    cells: Sequence[str]
    """Its figures, in words."""
    heat: float
    """How far its bar reaches, from 0 to 1."""


@dataclass(frozen=True)
class Page:
    row: Row
    """Of `kernel_details`."""
    advice: Sequence[Row]
    figures: Sequence[tuple[str, str]]
    units: Sequence[Row]
    stalls: Sequence[Row]
    files: Mapping[str, Sequence[Line]]
    samples: int


def kernel_pages(views: Views, details: Sequence[Row], listings: int | None = None) -> list[Page]:
    """For those rows of `kernel_details`. Only the first `listings` that have source get it."""
    run_ids = {row["run_id"] for row in details}
    only = next(iter(run_ids)) if len(run_ids) == 1 else None
    wanted = {(row["run_id"], row["kernel"]) for row in details}
    advice, shares = (
        _grouped(views.table(view, only), "kernel", wanted) for view in ("advice", "kernel_shares")
    )
    launches = [(row["run_id"], row["listed_launch"]) for row in details]
    listed = {*[key for key in launches if key[1] is not None][:listings]}
    lines: dict[Key, list[Row]] = {}
    instructions: dict[Key, list[Row]] = {}
    for run_id in {run_id for run_id, _ in listed}:
        lines |= _grouped(views.table("lines", run_id), "launch", listed)
        instructions |= _grouped(views.table("instructions", run_id), "launch", listed)
    pages = []
    for row, launch in zip(details, launches, strict=True):
        kernel = row["run_id"], row["kernel"]
        executed, own = instructions.get(launch, []), shares.get(kernel, [])
        samples = sum(one["samples"] or 0 for one in executed)
        page = Page(
            row=row,
            advice=advice.get(kernel, []),
            figures=list(_figures(row)),
            units=[one for one in own if one["kind"] == "unit"],
            stalls=[one for one in own if one["kind"] == "stall"],
            files=_files(lines.get(launch, []), executed, samples),
            samples=samples,
        )
        pages.append(page)
    return pages


def _grouped(table: pa.Table, column: str, kept: set[Key]) -> dict[Key, list[Row]]:
    keys = zip(table["run_id"].to_pylist(), table[column].to_pylist(), strict=True)
    places = [place for place, key in enumerate(keys) if key in kept]
    return dict(grouped(table.take(places).to_pylist() if places else (), "run_id", column))


def costliest(instructions: Sequence[Row], most: int) -> list[Row]:
    """By samples and then by excess traffic, in the order of their addresses."""
    chosen = sorted(instructions, key=lambda row: (row["samples"] or 0, excess(row)), reverse=True)
    return sorted(chosen[:most], key=lambda row: row["address"])


def excess(row: Row) -> float:
    return float((row["excess_sectors"] or 0) + (row["excess_wavefronts"] or 0))


def saving_text(advice: Row) -> str:
    if tried := advice.get("tried"):
        saving, low, high = (round(100 * advice[name]) for name in ("saving", "low", "high"))
        return f"{saving}% ({low}% to {high}%) of a step, measured with the fix {tried}"
    whole = "the program's" if advice["counts_idle"] else "all kernels'"
    whose = "this kernel's time" if advice["kernel"] else f"{whole} time"
    rounded = float(f"{advice['saved_step_ns'] or advice['saved_ns']:.2g}")
    text = (
        f"about {advice['saving']:.0%} ({advice['low']:.0%} to {advice['high']:.0%}) of {whose}, "
        f"or {time_text(rounded)}{' a step' if advice['saved_step_ns'] else ''}"
    )
    if not advice["kernel"]:
        return text
    share = advice["program_saving"]
    return f"{text}: {f'{share:.0%}' if share >= LEAST_SHARE else 'under 1%'} of {whole}"


def place_text(advice: Row) -> str:
    return f"{advice['file']}:{advice['line']}" if advice["file"] else ""


def cost_cells(row: Row) -> list[str]:
    """Under COST_HEADINGS, for a row of `lines` or `instructions`."""
    stall = (
        f"{row['stall']} {row['stall_samples'] / row['samples']:.0%}" if row.get("stall") else ""
    )
    executed, samples, sectors, wavefronts = (
        f"{row[name]:,.0f}" if row.get(name) else ""
        for name in ("inst_executed", "samples", "excess_sectors", "excess_wavefronts")
    )
    return [executed, samples, stall, sectors, wavefronts]


def _figures(row: Row) -> Iterator[tuple[str, str]]:
    if row["mean_ns"] is not None:
        sides = (" x ".join(map(str, row[name] or ["?"])) for name in ("grid", "block"))
        yield (
            "launch",
            "{} for a grid of {} in blocks of {}".format(time_text(row["mean_ns"]), *sides),
        )
    if row["method"] == "sampled":
        yield "counters", "sampled, so what follows is estimated"
    if row["flops_per_s"] is not None and row["peak_flops_per_s"]:
        roof = row["roof"].removeprefix("tensor_").upper() + " tensor" * ("tensor" in row["roof"])
        reached, peak = row["flops_per_s"] / 1e12, row["peak_flops_per_s"] / 1e12
        bound = "at most " * bool(row["flops_estimated"])
        yield "arithmetic", f"{bound}{reached:.3g} TFLOP/s, of the card's {peak:.4g} in {roof}"
    if row["dram_bytes_per_s"] is not None and row["peak_dram_bytes_per_s"]:
        reached, peak = row["dram_bytes_per_s"] / 1e9, row["peak_dram_bytes_per_s"] / 1e9
        yield "DRAM", f"{reached:,.{0 if reached >= 10 else 2}f} GB/s, of the card's {peak:,.0f}"
    levels = {"useful": "useful", "l1": "through L1", "l2": "through L2", "dram": "through DRAM"}
    moved = [
        f"{scaled_text(row[f'{level}_bytes'], 'B')} {words}"
        for level, words in levels.items()
        if row[f"{level}_bytes"] is not None
    ]
    if moved:
        yield "bytes", ", ".join(moved)
    if row["resident_warps"] is not None and row["limiter"]:
        yield (
            "occupancy",
            f"{row['resident_warps']:.1f} of {row['most_warps']:.0f} warps an SM, with room for "
            f"{row['possible_warps']:.0f}; limited by {row['limiter']}",
        )


def _files(lines: Sequence[Row], instructions: Sequence[Row], every: int) -> dict[str, list[Line]]:
    compiled: dict[tuple[str | None, int | None], list[Row]] = defaultdict(list)
    for row in instructions:
        if row["inst_executed"]:
            compiled[row["file"], row["line"]].append(row)
    files: dict[str, list[Line]] = defaultdict(list)
    for row in lines:
        text = row["source"] if row["source"] is not None else PurePosixPath(row["file"]).name
        own = compiled[row["file"], row["line"]]
        figures = cost_cells(row), (row["samples"] or 0) / (every or 1)
        files[row["file"]].append(Line(row["line"], text.expandtabs(4), row, own, *figures))
    if unplaced := compiled[None, None]:
        files[NO_LINE].append(Line(None, "", {}, unplaced, cost_cells({}), 0))

    def samples(file: str) -> float:
        return float(sum(line.row.get("samples") or 0 for line in files[file]))

    return {file: files[file] for file in sorted(files, key=samples, reverse=True)}
