"""A kernel's page: its verdict, and the figures of its counted shape that takes most time."""

import math
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from warpmeter.analyses.advice.causes.tiles import given_bytes
from warpmeter.analyses.advice.diagnosis import NEAR_ROOF, unchecked
from warpmeter.analyses.advice.readings import Readings
from warpmeter.analyses.resources import verdict_text
from warpmeter.analyses.resources.groups import judge_groups
from warpmeter.analyses.resources.operations import counted_flops
from warpmeter.analyses.resources.peaks import SECTOR_BYTES
from warpmeter.analyses.resources.units import UNITS
from warpmeter.analyses.resources.warps import STALLS, stalled
from warpmeter.analyses.resources.work import l2_bytes
from warpmeter.analyses.sql import query
from warpmeter.support.columns import Reals
from warpmeter.support.unknowns import first_known

Row = dict[str, Any]

ADVISED, AT_ROOF, NO_FAULT, UNCOUNTED = "advised", "near-roof", "no-known-fault", "too-few-counters"
_LIMITERS = {
    "warps": "the SM's warps",
    "registers": "registers",
    "shared_mem": "shared memory",
    "blocks": "the SM's blocks",
}
# A smaller share is left off the page.
_VISIBLE = 0.02
# As in `kernels`, launches outside the stretch describe a kernel only if it has none inside.
_PARTS = """
    SELECT kernel AS owner, launches, grid,
        if(sum(launches) OVER (PARTITION BY kernel) > 0, total_ns, outside_ns) AS total_ns
    FROM (SELECT *, row_number() OVER () AS place FROM shapes) ORDER BY place
"""


class Details:
    def __init__(self, seen: Readings) -> None:
        self._seen = seen
        self._roofs = seen.device.roofs()
        counted = np.where(seen.complete, 1, np.nan)
        loads, stores = seen.loads, seen.stores
        self._columns: dict[str, Reals] = {
            "useful_bytes": np.where(
                loads.exact & stores.exact, counted * (loads.bytes + stores.bytes), np.nan
            ),
            "l1_bytes": counted
            * SECTOR_BYTES
            * (loads.sectors + stores.sectors + seen.local.sectors),
            "l2_bytes": l2_bytes(seen.counters),
            "dram_bytes": seen.work.dram_bytes,
            "resident_warps": seen.resident_warps,
            "possible_warps": np.where(seen.threads > 0, seen.possible_warps, np.nan),
        }
        parts = query(_PARTS, shapes=seen.shapes)
        verdicts, shares = judge_groups(seen.work, parts, seen.device)
        place = pc.index_in(parts["owner"], verdicts["owner"]).to_numpy()
        self._verdicts = verdicts.take(place).to_pylist()
        self._units = {unit: share[place] for unit, share in shares.items()}
        """Both are those of the shape's whole kernel."""
        self._unchecked = unchecked(seen)
        self._may_reread = np.isnan(given_bytes(seen)) & ~seen.uses_tensor_cores
        self._stalls = {reason: stalled(seen.counters, reason) for reason in STALLS}
        self._waves = seen.waves
        self._roof_names = _roof_names(seen)

    def figures(self, row: int) -> Row:
        device, roof = self._seen.device, self._roof_names[row]
        figures: Row = {name: _known(values[row]) for name, values in self._columns.items()}
        if figures["possible_warps"]:
            limiter = _LIMITERS[self._seen.limiter(row)]
            figures["limiter"] = "the grid" if self._waves[row] < 1 else limiter
        return figures | {
            "roof": roof,
            "peak_flops_per_s": self._roofs.get(roof),
            "peak_dram_bytes_per_s": device.dram_bandwidth,
            "most_warps": device.warps_per_sm,
        }

    def shares(self, row: int) -> Iterator[Row]:
        units = {name: unit.words for name, unit in UNITS.items()}
        for kind, values, words in (
            ("unit", self._units, units),
            ("stall", self._stalls, STALLS),
        ):
            shown = {name: float(one[row]) for name, one in values.items() if one[row] >= _VISIBLE}
            for name in sorted(shown, key=lambda name: -shown[name]):
                yield {"kind": kind, "name": name, "meaning": words[name], "share": shown[name]}

    def verdict(self, row: int, codes: Collection[str]) -> Row:
        """`codes` are those of the kernel's advice, the first one first."""
        judged = self._verdicts[row]
        gaps = [code for code, lack in self._unchecked.items() if lack[row] and code not in codes]
        if codes:
            verdict, found = ADVISED, f"Of the faults found, {next(iter(codes))} costs it most."
        elif gaps:
            verdict, found = UNCOUNTED, "Its counters show no fault that costs it much."
        else:
            verdict = AT_ROOF if judged["share_of_peak"] >= NEAR_ROOF else NO_FAULT
            found = "No fault that was checked costs it much."
        lacking = f" Not checked, for lack of counters: {', '.join(gaps)}." * bool(gaps)
        if self._may_reread[row] and not codes:
            lacking += " Not checked, for lack of its arguments' sizes: repeated-reads."
        return {"verdict": verdict, "summary": f"{verdict_text(judged)} {found}{lacking}"}


def uncounted(run: Mapping[str, Any], *, has_figures: bool, has_counters: bool) -> Row:
    """The verdict on a kernel that cannot be judged, and the command that would change that."""
    if run["origin"] == "imported" and has_counters:
        command = "ncu --set full --page raw --csv PROGRAM > full.csv; warpmeter import full.csv"
    elif run["nvcc"]:
        command = f"warpmeter advise {shlex.quote(run['program'] + '.cu')}"
    else:
        command = f"warpmeter advise -- {shlex.join(run['command'] or ['COMMAND'])}"
    lack = "too few counters" if has_figures else "too few counters or figures of its card"
    return {"verdict": UNCOUNTED, "summary": f"It has {lack} for advice.", "command": command}


def _roof_names(seen: Readings) -> list[str]:
    """The roof of the pipe that does most of the arithmetic. Uncounted tensor work is 16-bit."""
    flops = {kind: counted_flops(seen.counters, kind) for kind in ("fp32", "fp64", "fp16")}
    pipes = {kind: first_known(flops[kind], seen.work.busy_ns[kind], 0) for kind in flops}
    tensors = {"tensor_fp16": np.full(len(seen.threads), 1e-9)}
    tensors |= {kind: np.fmax(ns, tensors.get(kind, 0)) for kind, ns in seen.work.tensor_ns.items()}

    def largest(amounts: Mapping[str, Reals]) -> np.ndarray:
        return np.asarray(np.take([*amounts], np.argmax([*amounts.values()], axis=0)))

    return [
        str(name) for name in np.where(seen.uses_tensor_cores, largest(tensors), largest(pipes))
    ]


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
