"""A run's metrics as one array a counter, in any of its spellings. NaN is "not measured"."""

import copy
import re
from collections.abc import Iterable, Sequence
from functools import cache, reduce

import numpy as np
import pyarrow as pa

from warpmeter.analyses.metric_matrix import metric_columns
from warpmeter.analyses.resources.peaks import SECTOR_BYTES
from warpmeter.support.columns import (
    MISSING,
    Integers,
    Reals,
    coded_text,
    codes,
    equals,
    integers,
    reals,
)
from warpmeter.support.sampled_names import is_of_sms
from warpmeter.support.unknowns import first_known, quotient

_RATES = (".sum.per_cycle_elapsed", ".sum.per_cycle_active", ".sum.per_second")
# A pattern, what replaces it in another spelling, and how many of the first one of those is.
_SPELLINGS = (
    ("^sm__", "smsp__", 1),
    ("^smsp__", "sm__", 1),
    ("^(dram__bytes)_(read|write)", r"\1_op_\2", 1),
    ("^(dram__|lts__t_|l1tex__t_)bytes", r"\1sectors", SECTOR_BYTES),
    ("^(lts__t_|l1tex__t_)sectors", r"\1bytes", 1 / SECTOR_BYTES),
)
# These run on the SMs' clock.
_CLOCKED = ("sm", "gpc", "smsp")
# Keeps a counter's sampled values apart from its counted ones while they are read.
_SAMPLED = "sampled "


class Counters:
    def __init__(self, launches: pa.Table, metrics: pa.Table | Iterable[pa.Table]) -> None:
        pieces = [metrics] if isinstance(metrics, pa.Table) else metrics
        self._values = metric_columns(map(_usable, pieces), integers(launches, "launch"))
        self._totals: dict[tuple[str, ...], Reals] = {}
        self.sampled = np.zeros(len(launches), dtype=bool)
        """The launches for which some total comes from samples, because it was not counted."""
        for marked in [name for name in self._values if name.startswith(_SAMPLED)]:
            name, values = marked.removeprefix(_SAMPLED), self._values.pop(marked)
            if name.endswith(".sum"):
                self.sampled |= np.isnan(self.get(name)) & ~np.isnan(values)
            self._values[name] = first_known(self.get(name), values)

    def take(self, rows: Integers) -> "Counters":
        """Those of some launches. A row that is MISSING has none."""
        known = rows != MISSING
        part = copy.copy(self)
        part.sampled = np.zeros(len(rows), dtype=bool)
        part.sampled[known] = self.sampled[rows[known]]
        part._values, part._totals = {}, {}
        for name, values in self._values.items() if known.any() else ():
            part._values[name] = np.where(known, values[rows], np.nan)
        return part

    def get(self, *names: str) -> Reals:
        """The first of these counters that each launch has."""
        found = [self._values[name] for name in names if name in self._values]
        values = reduce(first_known, found) if found else np.full(len(self.sampled), np.nan)
        values.flags.writeable = False
        return values

    def total(self, *bases: str) -> Reals:
        """A counter's sum, which Nsight Compute's sections often give only as a rate."""
        if bases not in self._totals:
            self._totals[bases] = self._total(bases)
            self._totals[bases].flags.writeable = False
        return self._totals[bases]

    def _total(self, bases: tuple[str, ...]) -> Reals:
        found = self.get()
        for base, size in _spellings(bases):
            if f"{base}.sum" in self._values:
                found = first_known(found, size * self.get(f"{base}.sum"))
            if any(base + rate in self._values for rate in _RATES):
                spans = self.cycles(), self.active_cycles(), self.elapsed_ns() / 1e9
                rates = (size * self.get(base + rate) for rate in _RATES)
                found = first_known(found, *map(np.multiply, rates, spans))
        return found

    def share_of_peak(self, *bases: str, of: str = "avg") -> Reals:
        """Over the whole launch, for the average unit of its kind or the busiest (`max`)."""
        found = self.get()
        for base, _ in _spellings(bases):
            name = f"{base}.{of}.pct_of_peak_sustained"
            if f"{name}_elapsed" in self._values:
                found = first_known(found, self.get(f"{name}_elapsed") / 100)
            if f"{name}_active" in self._values:
                own = self.get(f"{base.partition('__')[0]}__cycles_active.avg")
                active = first_known(own if is_of_sms(base) else np.nan, self.active_cycles())
                part = first_known(quotient(active, self.cycles()), 1).clip(max=1)
                found = first_known(found, self.get(f"{name}_active") / 100 * part)
        return found

    def busy_ns(self, bases: Sequence[str], clock_hz: Reals, elapsed_ns: Reals) -> Reals:
        """What a unit of the SMs would need at its peak, from its share of that peak."""
        return self.share_of_peak(*bases) * first_known(1e9 * self.cycles() / clock_hz, elapsed_ns)

    def ratio(self, base: str, most: float) -> Reals:
        """Its `.pct` is a share of the `most` that it can be."""
        names = [name for name, _ in _spellings((base,))]
        percent = self.get(*(f"{name}.pct" for name in names))
        return first_known(self.get(*(f"{name}.ratio" for name in names)), percent * most / 100)

    def pipe_use(self, pipe: str) -> Reals:
        """Above 0 for a launch that sent any instruction to the pipe."""
        base = f"sm__inst_executed_pipe_{pipe}"
        return first_known(self.total(base), self.share_of_peak(base))

    def active_cycles(self) -> Reals:
        """Those in which the average SM had work."""
        return self.get("sm__cycles_active.avg", "smsp__cycles_active.avg")

    def cycles(self) -> Reals:
        return self.get(
            *(f"{unit}__cycles_elapsed.{of}" for unit in _CLOCKED for of in ("avg", "max"))
        )

    def clock_hz(self) -> Reals:
        return first_known(
            self.get(*(f"{unit}__cycles_elapsed.avg.per_second" for unit in _CLOCKED)),
            1e9 * quotient(self.cycles(), self.get("gpu__time_duration.sum")),
        )

    def elapsed_ns(self) -> Reals:
        """The time that the counters ran for. A launch's own duration can be shorter."""
        return first_known(
            self.get("gpu__time_duration.sum"), 1e9 * quotient(self.cycles(), self.clock_hz())
        )


@cache
def _spellings(bases: tuple[str, ...]) -> list[tuple[str, float]]:
    """In the order given, each with its size in the unit that was asked for."""
    found: dict[str, float] = {}
    for base in bases:
        own = {base: 1.0}
        for pattern, other, size in _SPELLINGS:
            for name, factor in list(own.items()):
                own.setdefault(re.sub(pattern, other, name), factor * size)
        found |= own
    return list(found.items())


def _usable(piece: pa.Table) -> pa.Table:
    code, names = codes(piece, "metric")
    if "method" in piece.column_names:
        code = code + len(names) * equals(piece, "method", "sampled")
    value = reals(piece, "value")
    return pa.table(
        {
            "launch": piece["launch"],
            "metric": coded_text(code, [*names, *(f"{_SAMPLED}{name}" for name in names)]),
            "value": np.where(np.isfinite(value) & (value >= 0), value, np.nan),
        }
    )
