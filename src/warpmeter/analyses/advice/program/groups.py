"""The stretch's launches, in groups that a cause takes or leaves as a whole."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.sql import query
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, Reals, codes, integers, positions
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.operator_inputs import Tensor, parse

Row = Mapping[str, Any]

_BATCHED = ("aten::bmm", "aten::baddbmm")
_GROUPS = r"""
WITH layers AS (
    SELECT kernel, operator, inputs, phase, python_file, python_line, scores, chained, module,
        count(*) AS launches, sum(duration_ns) AS ns, count(DISTINCT operator_call) AS calls,
        sum(if(in_graph, 0, host_ns)) AS host_ns,
        sum(floor_ns) AS floor_ns, sum(flops) AS flops, sum(bytes) AS bytes
    FROM launches POSITIONAL JOIN (SELECT in_stretch FROM launch_steps)
    POSITIONAL JOIN (SELECT floor_ns, flops, bytes FROM launch_floors) POSITIONAL JOIN marks
    WHERE in_stretch AND duration_ns > 0 GROUP BY ALL
)
SELECT kernel, operator, shapes, arguments, phase, python_file, python_line, scores, chained,
    regexp_replace(module, '({numbered})\d+\b', '\1N', 'g') AS layer, min(module) AS module,
    min(module) != max(module) AS repeats,
    sum(launches)::BIGINT AS launches, sum(calls)::BIGINT AS calls, sum(ns)::DOUBLE AS ns,
    sum(host_ns) AS host_ns, sum(floor_ns) AS floor_ns, sum(flops) AS flops, sum(bytes) AS bytes
FROM layers LEFT JOIN operator_inputs USING (inputs) GROUP BY ALL ORDER BY ALL
"""


def tensors(arguments: str | None) -> list[Tensor]:
    return [one for one in parse(arguments or "[]") if isinstance(one, Tensor)]


def read_groups(run: StoredRun, host_ns: Reals) -> list[Row]:
    """`chained` marks an element-wise kernel that directly follows another of its size.

    In an unfused attention, `scores` is the number of its scores, or MISSING. Elsewhere it is 0.
    """
    launches = run.read("launches", ("process", "stream", "kernel", "operator", "inputs"))
    order = np.lexsort((integers(launches, "stream"), integers(launches, "process")))
    (kernel, kernels), (operator, operators) = (codes(launches, n) for n in ("kernel", "operator"))
    kernel, elements = kernel[order], _elements(run, integers(launches, "inputs"))[order]

    def kind(name: str) -> Flags:
        return of_kind(kernels, name)[kernel]

    loops, unknown = kind("elementwise"), elements == MISSING
    alike = (np.diff(elements) == 0) | unknown[1:] | unknown[:-1]
    chained = np.append(False, loops[1:] & loops[:-1] & alike)
    may_attend = np.array([name in (*_BATCHED, None) for name in operators])[operator[order]]
    scores, back = _scores(kind, may_attend, elements), np.argsort(order)
    marks = pa.table({"chained": chained[back], "scores": scores[back], "host_ns": host_ns})
    # A trace numbers its modules by class, as in Linear_3.
    numbered = "_" if run.row["origin"] == "imported" else r"\."
    rows = query(_GROUPS.format(numbered=numbered), run, marks=marks).to_pylist()
    return [row | {"module": row["layer"]} if row["repeats"] else row for row in rows]


def _elements(run: StoredRun, inputs: Integers) -> Integers:
    """Of each launch's largest tensor."""
    known = run.read("operator_inputs", ("inputs", "arguments"))
    sizes = [
        max((math.prod(one.sizes) for one in tensors(arguments)), default=MISSING)
        for arguments in known["arguments"].to_pylist()
    ]
    return np.array([*sizes, MISSING])[positions(integers(known, "inputs"), inputs)]


def _scores(kind: Callable[[str], Flags], may_attend: Flags, elements: Integers) -> Integers:
    """Attention is a softmax between two batched products, or backward between four.

    All that lies between them belongs to it, and so do the copies of heads next to them.
    """
    product, backward = kind("product"), kind("softmax-backward")
    softmax, copy = kind("softmax"), kind("type-conversions")
    # A section is a product and the launches up to the next. Two on each side stay empty.
    section = np.cumsum(product) + 2
    size = int(section.max(initial=0)) + 4
    batched, foreign, holding = (
        np.bincount(section[flags], minlength=size) > 0
        for flags in (product & may_attend, ~(product | softmax | kind("around-softmax")), softmax)
    )
    at = np.flatnonzero(softmax)
    own, reach = section[at], 1 + backward[at]
    fits = ~(foreign[own] | holding[own - 1] | holding[own + 1])
    fits &= batched[own] & batched[own + 1] & batched[own + 1 - reach] & batched[own + reach]
    at, own, reach = at[fits], own[fits], reach[fits]
    of_products, of_copies, of_rest = np.zeros((3, size), np.int64)
    for offset in range(-2, 3):
        of_copies[(own + offset)[abs(offset) <= reach]] = elements[at][abs(offset) <= reach]
    for offset in (0, 1, 1 - reach, reach):
        of_products[own + offset] = elements[at]
    of_rest[own] = elements[at]
    scores = np.select(
        [product, copy], [of_products[section], of_copies[section]], of_rest[section]
    )
    return np.asarray(scores)
