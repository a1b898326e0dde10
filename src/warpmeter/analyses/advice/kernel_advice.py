"""Each kernel's advice, from that of its shapes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from warpmeter.analyses.advice.diagnosis import Diagnosis
from warpmeter.analyses.advice.entry import Entry, fix_for, fixes
from warpmeter.analyses.advice.places import place_of
from warpmeter.analyses.advice.program.waste import Scope
from warpmeter.support.library_kernels import is_kind

Row = Mapping[str, Any]

# The interval reaches this far each way, and further by a share of the saving or of what is left,
# whichever is less. docs/advice.md says how many measured savings it holds.
_MARGIN, _SPREAD = 0.04, 0.4
# Where the fix is a rewrite, a library leaves as little as this share of what a first try does.
_BEST_REWRITE = {"tensor-cores-unused": 0.25}


def kernel_entries(
    found: Iterable[Diagnosis],
    shapes: Sequence[Row],
    instructions: Mapping[str, Sequence[Row]],
    scope: Scope,
) -> Iterator[Entry]:
    """A shape that was not counted saves nothing. The evidence is of the one that saves most."""
    totals: dict[str, float] = defaultdict(float)
    for shape in shapes:
        totals[shape["kernel"]] += shape["total_ns"] or 0
    causes: dict[tuple[str, str], list[tuple[float, Diagnosis]]] = defaultdict(list)
    for one in found:
        if ns := shapes[one.row]["total_ns"]:
            causes[shapes[one.row]["kernel"], one.code].append((ns, one))

    for (kernel, code), parts in causes.items():
        low, saved, high = (sum(ns * _interval(one)[end] for ns, one in parts) for end in range(3))
        _, main = max(parts, key=lambda part: part[0] * part[1].saving)
        file, line = place_of(code, instructions.get(kernel, ())) or (None, None)
        yield Entry(
            kernel=kernel,
            code=code,
            saving=saved / totals[kernel],
            low=low / totals[kernel],
            high=high / totals[kernel],
            evidence=main.evidence,
            fix=fix_of(main, shapes[main.row], file),
            file=file,
            line=line,
            saved_ns=saved,
            program_saving=min(saved * scope.kernels_matter / scope.ns, 1),
        )


def fix_of(found: Diagnosis, shape: Row, file: str | None) -> str:
    """In the terms of whoever wrote the kernel."""
    name, code = shape["kernel"] or "", found.code
    if any(is_kind(name, kind) for kind in ("library", "retuned", "maybe-retuned", "framework")):
        return fix_for("library", code if code in fixes()["library"] else "other")
    # Triton's symbols are plain names, its blocks are rows of warps, and its shared memory dynamic.
    symbol, block = shape["symbol"] or "", shape["block"] or [0]
    is_plain = symbol.isidentifier() and not symbol.startswith("_Z")
    is_row = block[0] == math.prod(block) and not shape["static_shared_bytes"]
    in_cuda, in_triton = fix_for(code, found.variant), fixes()["triton"].get(code)
    is_triton = "triton" in name or (is_plain and is_row and (file or ".py").endswith(".py"))
    if not (is_triton and in_triton):
        return in_cuda
    return (
        str(in_triton)
        if file or "triton" in name
        else f"In Triton: {in_triton} In CUDA C: {in_cuda}"
    )


def _interval(one: Diagnosis) -> tuple[float, float, float]:
    left = 1 - one.saving
    reach = _MARGIN + _SPREAD * min(one.saving, left)
    high = max(one.saving + reach, 1 - left * _BEST_REWRITE.get(one.code, 1))
    return max(one.saving - reach, 0), one.saving, min(high, 1 - left / 10)
