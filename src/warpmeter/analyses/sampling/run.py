"""A run's sampled metrics, and what the samples leave in doubt."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain, groupby

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from warpmeter.analyses.sampling.attribution import Attributed, Attribution
from warpmeter.analyses.sampling.rows import Values, launch_values, metric_rows
from warpmeter.analyses.sampling.samples import COLUMNS, Samples, wide_samples
from warpmeter.analyses.sampling.work import Shapes, read_work
from warpmeter.store.schemas import from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags
from warpmeter.support.findings import Finding, finding
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import count_text

# The driver runs a few kernels of its own, which are not traced. More than this is someone's work.
MOST_STRAY_INSTRUCTIONS = 0.02
NAMED_KERNELS, NAME_WIDTH = 3, 50


def attribute(run: StoredRun) -> Iterator[tuple[str, pa.Table]]:
    # On matrices this small, the threads of NumPy's BLAS only wait for each other, 5 times as long.
    with threadpool_limits(1, "blas"):
        yield from _pieces(run)


def _pieces(run: StoredRun) -> Iterator[tuple[str, pa.Table]]:
    work, shapes = read_work(run)
    gaps = _Gaps(shapes)
    samples = wide_samples(run.batches("counter_samples", COLUMNS))
    units: dict[str, str] = {}

    def rows(attribution: Attribution, blocks: Iterator[Samples]) -> Iterator[tuple[str, pa.Table]]:
        for found in attribution.follow(blocks):
            values = list(launch_values(found, units, shapes, run.row))
            gaps.add(found, values)
            yield "metrics", metric_rows(found, values, shapes, **run.identity)

    strays = []
    for device, blocks in groupby(samples, lambda block: block.device):
        first = next(blocks)
        units = first.units
        if own := work.pop(device, None):
            attribution = Attribution(own, shapes, units)
            yield from rows(attribution, chain([first], blocks))  # noqa: B031
            if attribution.stray_instructions > MOST_STRAY_INSTRUCTIONS * attribution.instructions:
                share = attribution.stray_instructions / attribution.instructions
                strays.append(f"{share:.0%} of GPU {device}'s instructions ran outside any launch")
    for unsampled in work.values():
        yield from rows(Attribution(unsampled, shapes, units), iter(()))

    findings = list(gaps.findings())
    if others := run.row["other_processes"]:
        strays.append(f"the card had {count_text(others, 'other process')}")
    if strays:
        findings.append(finding("samples-shared", "; ".join(strays)))
    yield "findings", from_rows("findings", map(asdict, findings), **run.identity)


@dataclass
class _Gaps:
    """The launches in scope that lack a value, by reason."""

    shapes: Shapes
    total_ns: int = 0
    launches: Counter[str] = field(default_factory=Counter)
    times: dict[str, Counter[str | None]] = field(default_factory=dict)

    def add(self, found: Attributed, values: list[Values]) -> None:
        in_scope = found.work.launch != MISSING
        unresolved = np.any([each.unresolved for each in values], axis=0) & ~found.lost
        self.total_ns += int((found.work.end - found.work.start)[in_scope].sum())
        self._add("samples-lost", found, found.lost & in_scope)
        self._add("samples-unresolved", found, unresolved & in_scope)

    def _add(self, code: str, found: Attributed, which: Flags) -> None:
        work = found.work[which]
        times = np.bincount(work.shape, work.end - work.start)
        self.launches[code] += len(work)
        for shape in np.flatnonzero(times).tolist():
            self.times.setdefault(code, Counter())[self.shapes.kernel[shape]] += int(times[shape])

    def findings(self) -> Iterator[Finding]:
        for code, times in self.times.items():
            count, share = count_text(self.launches[code], "launch"), times.total() / self.total_ns
            named = ", ".join(
                short_name(kernel or "?", NAME_WIDTH)
                for kernel, _ in times.most_common(NAMED_KERNELS)
            )
            yield finding(code, f"{count} with {share:.1%} of the kernels' time, mostly {named}")
