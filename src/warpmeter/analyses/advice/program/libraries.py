"""Work that libraries do and need not: conversions, unfused chains and slow matrix products."""

import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.advice.program.waste import Scope, Waste
from warpmeter.support.columns import MISSING, Flags, codes, integers, reals
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.quantities import count_text, time_text

COLUMNS = (
    *("kernel", "duration_ns", "in_scope", "process", "stream"),
    *("operator", "python_file", "python_line"),
)
_CHAINS, _CASTS = "unfused-elementwise", "type-conversions"
# An element-wise kernel of any size counts, but a chain must recur to be worth a rewrite.
_FEWEST_LAUNCHES = {_CHAINS: 8, _CASTS: 8}


@cache
def _kinds() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Found:
    """The launches of one kind, and the Python line with most of their time."""

    code: str
    launches: int
    ns: float
    file: str | None
    line: int | None


def find_kinds(batches: Iterable[pa.Table]) -> list[Found]:
    """`batches` are those of `launches`, in order."""
    places: dict[str, Counter[tuple[str | None, int]]] = {code: Counter() for code in _kinds()}
    launches: Counter[str] = Counter()
    for batch in batches:
        timed = (reals(batch, "in_scope") != 0) & (reals(batch, "duration_ns") > 0)
        for code, rows in _matches(batch).items():
            if (own := rows & timed).any():
                launches[code] += int(own.sum())
                places[code].update(_by_place(batch.filter(pa.array(own))))
    found = []
    for code, times in places.items():
        if launches[code] >= _FEWEST_LAUNCHES.get(code, 1):
            (file, line), _ = times.most_common(1)[0]
            found.append(Found(code, launches[code], times.total(), file, line if file else None))
    return found


def library_waste(found: Iterable[Found], scope: Scope) -> Iterator[Waste]:
    for one in found:
        kind = _kinds()[one.code]
        # A launch that goes also takes its share of the wait for the host with it.
        gone = one.launches / scope.launches if kind["launches_go"] else 0
        at_stake = one.ns * scope.kernels_matter + gone * scope.launching_ns
        evidence = (
            f"{count_text(one.launches, 'launch')} spend {time_text(one.ns)}, "
            f"{one.ns / scope.kernels_ns:.0%} of the kernels' time, {kind['doing']}."
        )
        least, likely, most = kind["shares"]
        yield Waste(one.code, at_stake, (least, likely, most), evidence, one.file, one.line)


def _matches(batch: pa.Table) -> dict[str, Flags]:
    (kernel, kernels), (operator, operators) = codes(batch, "kernel"), codes(batch, "operator")
    found: dict[str, Flags] = {}
    taken = np.zeros(len(batch), bool)
    for code, kind in _kinds().items():
        rows = of_kind(kernels, kind.get("kind", code))[kernel]
        if "operators" in kind:
            rows |= np.array([name in kind["operators"] for name in operators], bool)[operator]
        if code == _CHAINS:
            rows &= _follows_one_of(rows, batch)
        found[code] = rows & ~taken
        taken |= rows
    return found


def _follows_one_of(rows: Flags, batch: pa.Table) -> Flags:
    """Whether the launch before it on its stream is among `rows`."""
    keys = np.stack([integers(batch, "stream"), integers(batch, "process")])
    order = np.lexsort(keys)
    follows = np.zeros(len(rows), bool)
    follows[order[1:]] = rows[order[:-1]] & (keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0)
    return follows


def _by_place(launches: pa.Table) -> dict[tuple[str | None, int], int]:
    files, names = codes(launches, "python_file")
    lines = integers(launches, "python_line") - MISSING
    keys, place = np.unique(lines * len(names) + files, return_inverse=True)
    times = np.bincount(place, reals(launches, "duration_ns"))
    return {
        (names[key % len(names)], key // len(names) + MISSING): round(ns)
        for key, ns in zip(keys.tolist(), times.tolist(), strict=True)
    }
