"""Work that libraries do and need not: conversions, unfused chains and slow matrix products."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from warpmeter.analyses.advice.program.causes import causes
from warpmeter.analyses.advice.program.waste import Scope, Waste
from warpmeter.analyses.sql import query
from warpmeter.store.stored import StoredRun
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.quantities import count_text, time_text

Row = Mapping[str, Any]

_CHAINS, _CASTS = "unfused-elementwise", "type-conversions"
# An element-wise kernel of any size counts, but a chain must recur to be worth a rewrite.
_FEWEST_LAUNCHES = {_CHAINS: 8, _CASTS: 8}
# Turing's smaller chips.
_NO_TENSOR_CORES = re.compile(r"GTX|MX\d|\bT\d{3,4}\b")
# Each kind's launches in the stretch, and the Python line with most of their time.
_FOUND = f"""
WITH kinded AS (
    SELECT duration_ns, python_file, python_line, in_stretch, in_graph,
        if(k.code = '{_CHAINS}' OR k.code IS NULL, coalesce(o.code, k.code), k.code) AS code,
        lag(k.elementwise) OVER (PARTITION BY process, stream ORDER BY launch) AS follows
    FROM launches POSITIONAL JOIN (SELECT in_stretch FROM launch_steps)
    LEFT JOIN by_kernel k USING (kernel) LEFT JOIN by_operator o USING (operator)
), places AS (
    SELECT code, python_file, python_line, count(*) AS launches, sum(duration_ns) AS ns,
        count(*) FILTER (in_graph IS NOT true) AS eager
    FROM kinded WHERE in_stretch AND duration_ns > 0
        AND (code != '{_CHAINS}' OR code = '{_CHAINS}' AND follows)
    GROUP BY ALL
)
SELECT code, sum(launches)::BIGINT AS launches, sum(eager)::BIGINT AS eager, sum(ns)::DOUBLE AS ns,
    first(python_file ORDER BY ns DESC, python_file, python_line) AS file,
    first(python_line ORDER BY ns DESC, python_file, python_line) AS line
FROM places GROUP BY code ORDER BY code
"""


def find_kinds(run: StoredRun, shapes: Sequence[Row]) -> list[Row]:
    kinds = {code: cause for code, cause in causes().items() if "doing" in cause}
    codes = {
        kernel: code
        for code, cause in reversed(kinds.items())
        for kernel in {shape["kernel"] for shape in shapes}
        if is_kind(kernel, cause.get("kind", code))
    }
    if not codes:
        return []
    elementwise = [is_kind(kernel, "elementwise") for kernel in codes]
    by_kernel = pa.table(
        {"kernel": [*codes], "code": [*codes.values()], "elementwise": elementwise}
    )
    operators = kinds[_CASTS]["operators"]
    by_operator = pa.table({"operator": operators, "code": [_CASTS] * len(operators)})
    found = query(_FOUND, run, by_kernel=by_kernel, by_operator=by_operator).to_pylist()
    return [row for row in found if row["launches"] >= _FEWEST_LAUNCHES.get(row["code"], 1)]


def library_waste(found: Iterable[Row], scope: Scope, eager_ns: float, run: Row) -> Iterator[Waste]:
    """`eager_ns` is the wait for launches outside graphs."""
    major = int((run["compute_capability"] or "7").partition(".")[0])
    for one in found:
        cause, variant = causes()[one["code"]], None
        if one["code"] == "fp32-matmul":
            # Tensor cores came with Volta. TF32 and bfloat16 came with Ampere.
            if major < 7 or (major == 7 and _NO_TENSOR_CORES.search(run["gpu"] or "")):
                continue
            variant = "float16" if major == 7 else None
        # A launch that goes also takes its share of the gaps with it.
        goes = cause["launches_go"] / scope.launches
        at_stake = one["ns"] * scope.kernels_matter + goes * one["eager"] * eager_ns
        queued_ns = goes * one["launches"] * scope.idle_ns("queued")
        evidence = (
            f"{count_text(one['launches'], 'launch')} spend {time_text(one['ns'])}, "
            f"{one['ns'] / scope.kernels_ns:.0%} of the kernels' time, {cause['doing']}."
        )
        if at_stake > 2 * one["ns"] * scope.kernels_matter:
            evidence += (
                f" They are {one['launches'] / scope.launches:.0%} of the launches, "
                "and the GPU waits for each."
            )
        yield Waste(one["code"], at_stake, evidence, one["file"], one["line"], variant, queued_ns)
