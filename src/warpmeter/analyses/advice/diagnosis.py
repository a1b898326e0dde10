"""Which faults of each kernel and shape are worth fixing, and what each fix would save."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from warpmeter.analyses.advice.causes import arithmetic, atomics, memory, tiles, warps
from warpmeter.analyses.advice.causes.fault import Fault
from warpmeter.analyses.advice.load import Load, measured_load
from warpmeter.analyses.advice.readings import Readings
from warpmeter.analyses.resources.work import ATOMICS
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known

CAUSES: Mapping[str, Callable[[Readings, Load], Fault]] = {
    "uncoalesced-access": memory.uncoalesced_access,
    "narrow-access": memory.narrow_access,
    "bank-conflicts": memory.bank_conflicts,
    "local-memory": memory.local_memory,
    "atomic-contention": atomics.atomic_contention,
    "divergence": warps.divergence,
    "partial-warps": warps.partial_warps,
    "small-grid": warps.small_grid,
    "tail-wave": warps.tail_wave,
    "low-occupancy": warps.low_occupancy,
    "fp64-arithmetic": arithmetic.fp64_arithmetic,
    "repeated-global-loads": arithmetic.repeated_global_loads,
    "repeated-shared-loads": arithmetic.repeated_shared_loads,
    "tensor-cores-unused": arithmetic.tensor_cores_unused,
    "small-tiles": tiles.small_tiles,
    "no-pipelining": tiles.no_pipelining,
    "repeated-reads": tiles.repeated_reads,
}

# A root makes these symptoms too. Where its fix saves a good part of what theirs would, it stands
# for them. Wider accesses, for one, also make up for too few warps.
SYMPTOMS = {
    "partial-warps": ("low-occupancy", "narrow-access", "uncoalesced-access"),
    "atomic-contention": ("divergence", "bank-conflicts", "narrow-access"),
    "local-memory": ("narrow-access", "low-occupancy", "repeated-reads"),
    "uncoalesced-access": ("narrow-access", "low-occupancy"),
    "divergence": ("narrow-access",),
    "tail-wave": ("small-grid", "narrow-access"),
    "small-grid": ("narrow-access",),
    "low-occupancy": ("narrow-access",),
    "small-tiles": ("low-occupancy", "narrow-access", "bank-conflicts", "uncoalesced-access"),
    "no-pipelining": ("low-occupancy", "narrow-access"),
    "repeated-reads": ("low-occupancy", "narrow-access"),
}
GOOD_PART = 0.6
# The steps of a matrix product, each of which the next builds on. Of halves, the tensor cores
# lose no precision, so there is no reason to tune the ordinary pipes first.
_REPAIRS = ("uncoalesced-access", "bank-conflicts")
_TILINGS = ("repeated-global-loads", "repeated-shared-loads")
_TENSORS = "tensor-cores-unused"
# These are told by what a kernel does not do, which a missing counter would feign.
_BY_ABSENCE = ("narrow-access", "local-memory", *_TILINGS, _TENSORS)

# A smaller saving is within the model's error. So is the second, for a kernel near its roof.
WORTH_FIXING, WORTH_FIXING_AT_ROOF = 0.05, 0.1
NEAR_ROOF = 0.8


@dataclass(frozen=True)
class Diagnosis:
    row: int
    code: str
    variant: str
    saving: float
    evidence: str


def unchecked(seen: Readings) -> dict[str, Flags]:
    """For each cause, where a counter that it rests on is missing."""
    total, get = seen.counters.total, seen.counters.get

    def accesses(*kinds: str) -> list[Reals]:
        return [
            total(f"l1tex__t_{n}_pipe_lsu_mem_{k}") for k in kinds for n in ("sectors", "requests")
        ]

    conflicts = (f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}" for op in ("ld", "st"))
    counted = np.sum([*map(total, conflicts)], axis=0)
    excess = first_known(get("derived__memory_l1_wavefronts_shared_excessive"), counted)
    moved = np.where(seen.has_traffic, 0, np.nan)
    traffic = [moved, np.where(seen.loads.exact & seen.stores.exact, 0, np.nan)]
    shared_loads = total("smsp__sass_inst_executed_op_shared_ld")
    product = [
        *traffic,
        shared_loads,
        *map(seen.operations, ("ffma", "hadd")),
        seen.share("tensor"),
    ]
    needs = {
        "uncoalesced-access": traffic,
        "narrow-access": [*traffic, shared_loads],
        "bank-conflicts": [excess, total("l1tex__data_pipe_lsu_wavefronts_mem_shared")],
        "local-memory": [*traffic, *accesses("local_op_ld", "local_op_st")],
        "atomic-contention": [
            *accesses("global_op_atom", "global_op_red"),
            *(seen.counters.share_of_peak(ATOMICS, of=which) for which in ("avg", "max")),
            *(total("smsp__inst_executed_op_shared_atom"), shared_loads, seen.working_lanes),
        ],
        "divergence": [seen.working_lanes],
        "low-occupancy": [moved, *accesses("global_op_ld")],
        "fp64-arithmetic": [seen.share("fp64")],
        **{code: [get("sm__cycles_active.max")] for code in ("small-grid", "tail-wave")},
        **dict.fromkeys((*_TILINGS, _TENSORS), product),
        "small-tiles": [moved, seen.share("tensor")],
        "no-pipelining": [
            *(total(f"smsp__sass_inst_executed_op_{op}") for op in ("global_ld", "shared_st")),
            seen.share("tensor"),
        ],
    }
    return {code: np.isnan(np.sum(values, axis=0)) for code, values in needs.items()}


def diagnose(seen: Readings) -> Iterator[Diagnosis]:
    """Each row's advice, with the largest saving first."""
    with np.errstate(all="ignore"):
        load = measured_load(seen)
        faults = {code: cause(seen, load) for code, cause in CAUSES.items()}
        now = load.time()
        savings = {code: 1 - fault.fixed.time() / now for code, fault in faults.items()}
    busiest = np.fmax.reduce([*seen.unit_ns.values()]) / seen.work.elapsed_ns
    least = np.where(busiest >= NEAR_ROOF, WORTH_FIXING_AT_ROOF, WORTH_FIXING)
    worth = {code: faults[code].shown & (savings[code] >= least) for code in CAUSES}
    for code, lacking in unchecked(seen).items():
        worth[code] &= ~lacking | (code not in _BY_ABSENCE)
    for row in np.flatnonzero(seen.complete & np.any([*worth.values()], axis=0)).tolist():
        found = {code: float(savings[code][row]) for code in CAUSES if worth[code][row]}
        kept, later = _roots(found, faults[_TENSORS].variant(row) == "halves")
        for code in sorted(kept, key=lambda code: -found[code]):
            evidence = faults[code].evidence(row)
            if step := later.get(code):
                evidence += f" With the later steps, up to {step}, {found[step]:.0%} would go."
            yield Diagnosis(row, code, faults[code].variant(row), found[code], evidence)


def _roots(found: Mapping[str, float], of_halves: bool) -> tuple[list[str], dict[str, str]]:
    """The causes to name, and for some a later step that saves more."""
    explained = {
        symptom
        for root, symptoms in SYMPTOMS.items()
        for symptom in symptoms
        if symptom in found and found.get(root, 0) >= GOOD_PART * found[symptom]
    }
    later = {}
    steps = [
        one
        for one in ((_TENSORS, *_TILINGS) if of_halves else (*_TILINGS, _TENSORS))
        if one in found
    ]
    if steps:
        repairs = [one for one in _REPAIRS if found.get(one, 0) >= GOOD_PART * found[steps[0]]]
        first = max(repairs, key=found.__getitem__, default=steps[0])
        explained |= {*steps, "narrow-access", "repeated-reads"} - {first}
        if found[best := max(steps, key=found.__getitem__)] > found[first]:
            later[first] = best
    return [code for code in found if code not in explained], later
