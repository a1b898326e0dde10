"""Each kernel's advice, from that of its shapes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from warpmeter.analyses.advice.diagnosis import Diagnosis
from warpmeter.analyses.advice.entry import Entry
from warpmeter.analyses.advice.places import place_of
from warpmeter.analyses.advice.program.waste import Scope
from warpmeter.analyses.advice.wording import fix_of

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
        totals[shape["kernel"]] += _time(shape, "kept_ns")
    causes: dict[tuple[str, str], list[tuple[float, Diagnosis]]] = defaultdict(list)
    for one in found:
        if ns := _time(shapes[one.row], "build_ns"):
            causes[shapes[one.row]["kernel"], one.code].append((ns, one))

    for (kernel, code), parts in causes.items():
        low, saved, high = (sum(ns * _interval(one)[end] for ns, one in parts) for end in range(3))
        _, main = max(parts, key=lambda part: part[0] * part[1].saving)
        shape = shapes[main.row]
        defined = shape.get("file"), shape.get("line")
        file, line = place_of(code, instructions.get(kernel, ())) or defined
        yield Entry(
            kernel=kernel,
            code=code,
            saving=saved / totals[kernel],
            low=low / totals[kernel],
            high=high / totals[kernel],
            evidence=main.evidence,
            fix=fix_of(main, shape, file),
            file=file,
            line=line,
            saved_ns=saved,
            program_saving=min(saved * scope.kernels_matter / scope.ns, 1),
        )


def _time(shape: Row, part: str) -> float:
    """That part of its time, where its builds are known."""
    return float((shape["total_ns"] if shape.get(part) is None else shape[part]) or 0)


def _interval(one: Diagnosis) -> tuple[float, float, float]:
    left = 1 - one.saving
    reach = _MARGIN + _SPREAD * min(one.saving, left)
    high = max(one.saving + reach, 1 - left * _BEST_REWRITE.get(one.code, 1))
    return max(one.saving - reach, 0), one.saving, min(high, 1 - left / 10)
