"""Ratios of single-pass counters, which cost many passes when CUPTI computes them."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

# A launch's time from the timing pass, which counters do not inflate.
DURATION = "duration_ns"

Row = dict[str, Any]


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
