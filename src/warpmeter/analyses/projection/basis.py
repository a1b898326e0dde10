"""How much is known about each launch."""

import numpy as np

from warpmeter.analyses.projection.waiting import stalled_on_memory
from warpmeter.analyses.projection.work import Work
from warpmeter.support.columns import Integers
from warpmeter.support.unknowns import sum_known

# From least to most. The last three are the accuracy levels.
BASES = ("time", "shapes", "partial", "sampled", "low", "medium", "high")
TIME_ONLY, SHAPES, SAMPLED = map(BASES.index, ("time", "shapes", "sampled"))


def basis_of(work: Work) -> Integers:
    """Each launch's place in BASES."""
    known = {name: ~np.isnan(ns) for name, ns in work.busy_ns.items()}
    any_counter = np.logical_or.reduce(list(known.values()))
    low = known["dram"] & known["issue"] & known["l2_requests"] & ~work.counters.sampled
    medium = low & ~np.isnan(stalled_on_memory(work))
    levels = {
        "partial": any_counter,
        "sampled": any_counter & work.counters.sampled,
        "low": low,
        "medium": medium,
        "high": medium & ~np.isnan(sum_known(*work.tensor_ns.values())),
    }
    basis = np.full(len(low), TIME_ONLY)
    for name, reached in levels.items():
        basis[reached] = BASES.index(name)
    return basis
