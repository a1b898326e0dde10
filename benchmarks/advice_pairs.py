"""Replays what was recorded of the pairs in samples/advice, and scores advice against it."""

import csv
import statistics
import tarfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warpmeter.analyses.views import Views
from warpmeter.collect.capture import read_capture, write_capture
from warpmeter.sources.capture.run import store_capture
from warpmeter.store.results import Results
from warpmeter.support.signatures import kernel_name
from warpmeter.workflows.importing import import_files

KEPT = Path(__file__).parents[1] / "tests" / "captures" / "advice"
TILES = ("triton.zip", "cuda.zip")
PEER_FILES = "nsight-compute.tar.xz"
# Nsight Compute's rules for each cause. Causes for which it estimates nothing are left out.
PEER_RULES = {
    "uncoalesced-access": ("UncoalescedGlobalAccess", "MemoryCacheAccessPattern"),
    "bank-conflicts": ("UncoalescedSharedAccess", "SharedMemoryConflicts"),
    "divergence": ("ThreadDivergence",),
    "partial-warps": ("LaunchConfiguration",),
    "small-grid": ("LaunchConfiguration",),
    "tail-wave": ("LaunchConfiguration",),
    "low-occupancy": ("TheoreticalOccupancy",),
    "fp64-arithmetic": ("SOLFPRoofline",),
}

Advice = Mapping[str, Sequence[Mapping[str, Any]]]
"""By kernel, in order. A kernel that was counted and got none has an empty list."""


@dataclass(frozen=True)
class Pair:
    kernel: str
    cause: str
    harmless: bool
    left_out: bool
    saving: float


@dataclass(frozen=True)
class Score:
    costly: int
    named: int
    error: float
    held: int
    """Measured savings inside the first advice's interval."""
    harmless: int
    overpromised: Sequence[str]
    """Harmless symptoms that were promised over 10%."""
    otherwise_promised: Sequence[str]
    """Their kernels, where another cause was."""


def read_pairs(folder: Path) -> list[Pair]:
    faulty, fixed = (_rows(folder / f"{build}.csv") for build in ("faulty", "fixed"))
    return [
        Pair(
            *(before["kernel"], before["cause"]),
            *(before["harmless"] == "1", before["left_out"] == "1"),
            1 - float(after["median_us"]) / float(before["median_us"]),
        )
        for before, after in zip(faulty, fixed, strict=True)
    ]


def tile_pairs(capture: Path) -> list[Pair]:
    """By the times that tiles.py or tiles.cu printed in the timing pass."""
    printed = read_capture(capture).read("pass-0/stdout.txt").decode()
    return [
        Pair(
            *(row["kernel"], row["cause"], row["harmless"] == "1", row["left_out"] == "1"),
            1 - float(row["fixed_us"]) / float(row["faulty_us"]),
        )
        for row in csv.DictReader(printed.splitlines())
    ]


def replay(capture: Path, results: Results, nvtx: str | None = None) -> Views:
    """As a new experiment. With `nvtx`, as if only that range had been asked for."""
    opened, key = read_capture(capture), (nvtx or capture.stem).replace(" ", "-")
    manifest = opened.manifest
    if nvtx:
        selection = manifest.request.selection.model_copy(update={"nvtx": nvtx})
        request = manifest.request.model_copy(update={"selection": selection})
        manifest = manifest.model_copy(update={"request": request, "run_id": key})
    files = {name: opened.read(name) for name in opened.names}
    write_capture(results.capture_path(key), manifest, files)
    store_capture(results, key)
    return Views(results, results.add_experiment(key, [key]))


def program_savings(folder: Path) -> dict[str, float]:
    """By cause, as measured without a profiler."""
    rows = _rows(folder / "programs.csv")
    return {row["cause"]: 1 - float(row["fixed_us"]) / float(row["faulty_us"]) for row in rows}


def peer_files(folder: Path, scratch: Path) -> Path:
    with tarfile.open(folder / PEER_FILES) as archive:
        archive.extractall(scratch / "peer", filter="data")
    return scratch / "peer"


def imported_advice(files: Path, results: Results) -> Advice:
    return kernel_advice(Views(results, import_files(sorted(files.glob("*.raw.csv")), results)))


def kernel_advice(views: Views) -> Advice:
    counted = (row["kernel"] for row in views.rows("kernel_details") if not row["command"])
    found: dict[str, list[dict[str, Any]]] = {kernel: [] for kernel in counted}
    for row in views.rows("advice"):
        if row["kernel"]:
            found[row["kernel"]].append(row)
    return found


def peer_estimates(files: Path, pairs: Sequence[Pair]) -> Advice:
    """Nsight Compute's largest estimate among its rules for the planted cause."""
    rules: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for path in files.glob("*.details.csv"):
        for row in _rows(path):
            own = rules[kernel_name(row["Kernel Name"])]
            estimate = float(row["Estimated Speedup"] or 0) / 100
            own[row["Rule Name"]] = max(own[row["Rule Name"]], estimate)
    found: dict[str, list[dict[str, Any]]] = {}
    for pair in (one for one in pairs if one.kernel in rules and one.cause in PEER_RULES):
        saving = max(rules[pair.kernel][rule] for rule in PEER_RULES[pair.cause])
        found[pair.kernel] = [{"code": pair.cause, "saving": saving, "low": 1, "high": 0}]
    return found


def score(pairs: Sequence[Pair], advice: Advice) -> Score:
    """A costly pair with no advice counts as a promise of nothing."""
    counted = [pair for pair in pairs if pair.kernel in advice]
    nothing = {"code": None, "saving": 0, "low": 0, "high": 0}
    costly = [(p, next(iter(advice[p.kernel]), nothing)) for p in counted if not p.harmless]
    harmless = [pair for pair in counted if pair.harmless]
    return Score(
        costly=len(costly),
        named=sum(first["code"] == pair.cause for pair, first in costly),
        error=statistics.fmean(abs(first["saving"] - pair.saving) for pair, first in costly),
        held=sum(first["low"] <= pair.saving <= first["high"] for pair, first in costly),
        harmless=len(harmless),
        overpromised=[
            pair.kernel
            for pair in harmless
            if any(row["code"] == pair.cause and row["saving"] > 0.1 for row in advice[pair.kernel])
        ],
        otherwise_promised=[
            pair.kernel
            for pair in harmless
            if any(row["code"] != pair.cause and row["saving"] > 0.1 for row in advice[pair.kernel])
        ],
    )


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
