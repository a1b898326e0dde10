"""Ratios of single-pass counters, which cost many passes when CUPTI computes them."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

# A launch's time from the timing pass, which counters do not inflate.
DURATION = "duration_ns"

Row = dict[str, Any]

# Each term is divided by its own launches or time, and a ratio covers what its scarcest term does.
RATIOS = """
INSERT INTO filled BY NAME
SELECT atom, ratio AS number, min(measured) AS measured, min(n) AS n, min(ns) AS ns,
    min(covered_ns) AS covered_ns,
    min(size) * sum(scale * COLUMNS('^(above|low|high)$') / size) FILTER (is_above),
    min(size) * coalesce(sum(above / size) FILTER (NOT is_above), 1) AS below
FROM (
    SELECT atom, ratio, term, is_above, scale, if(per_time, sum(ns), sum(n)) AS size,
        sum(COLUMNS('^(measured|n|ns|covered_ns|above|low|high)$'))
    FROM filled JOIN terms ON term = number GROUP BY atom, ratio, term, is_above, scale, per_time
)
GROUP BY atom, ratio HAVING min(coalesce(size, 0)) > 0
"""


@cache
def _known() -> list[Row]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return list(tomllib.loads(text)["ratio"])


def ratios_of(counters: Mapping[str, Row]) -> Iterator[tuple[Row, list[Row]]]:
    """Each that these counters allow, and its terms. A list is one counter's names on all chips."""
    for ratio in _known():
        above, below = (
            [
                next(filter(None, map(counters.get, [term] if isinstance(term, str) else term)), {})
                for term in ratio[side]
                if term != DURATION
            ]
            for side in ("numerator", "denominator")
        )
        if all(above + below):
            whole = {"scale": float(ratio.get("scale", 1)), "per_time": not below}
            terms = [
                {"term": one["number"], "is_above": side is above, **whole}
                for side in (above, below)
                for one in side
            ]
            named = {"metric": ratio["name"], "unit": ratio["unit"], "method": above[0]["method"]}
            yield named | {"source": "ratio", "rollup": "rate"}, terms
