"""What each bound means, for every output."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from warpmeter.analyses.resources.units import (
    BUSY,
    LATENCY,
    LAUNCH,
    PIPES,
    TO_RULE_OUT,
    UNITS,
    UNWATCHED,
)

Row = Mapping[str, Any]
"""With the columns of VERDICT. For a note, `bound` will do."""

_PHRASES = {
    LATENCY: "that keep no unit busy",
    LAUNCH: "too short to outweigh their start",
    UNWATCHED: "that keep no watched unit busy",
}
_MEANINGS = {
    LATENCY: f"no unit reaches {BUSY:.0%} of its peak. The warps wait, or are too few for the card",
    LAUNCH: (
        "the kernel or its blocks are so short that the GPU spends most of the time starting them. "
        "It does not mean that the host launches slowly"
    ),
    UNWATCHED: f"no watched unit reaches {BUSY:.0%} of its peak, but another may",
}


def bound_phrase(bound: str) -> str:
    """Follows "kernels"."""
    return _PHRASES.get(bound) or f"bound by {UNITS[bound].words}"


def bound_notes(rows: Iterable[Row]) -> list[str]:
    """For those of the rows' bounds that name no unit."""
    rows = list(rows)
    notes = [
        f"`{bound}`: {_meaning(bound, own)}"
        for bound in _MEANINGS
        if (own := [row for row in rows if row["bound"] == bound])
    ]
    if any(row["bound"] in UNITS and (row.get("share_of_peak") or 1) < BUSY for row in rows):
        notes.append("A row's bound is that of most of its time. Its share is the mean of all.")
    return notes


def verdict_text(row: Row) -> str:
    if (bound := row["bound"]) is None:
        return ""
    share = f"{row['share_of_peak']:.0%} of the peak of {UNITS[row['resource']].words}"
    if bound in _MEANINGS:
        return f"Its bound is `{bound}`, at {share}: {_meaning(bound, [row])}"
    return (
        f"Its bound is `{bound}`, at {share}. "
        "That shows what is busy, not that all of this work is needed."
    )


def _meaning(bound: str, rows: Sequence[Row]) -> str:
    if bound != UNWATCHED or not all("ruled_out" in row for row in rows):
        return f"{_MEANINGS[bound]}."
    lists = Counter(row["ruled_out"] or "" for row in rows)
    idle = [unit for unit in TO_RULE_OUT if unit in lists.most_common(1)[0][0].split(", ")]
    unseen = [unit for unit in TO_RULE_OUT if unit not in idle]
    titled = {
        "Ruled out" if len(lists) == 1 else "Usually ruled out": idle,
        "Not ruled out": unseen,
    }
    named = "".join(f" {title}: {_listed(units)}." for title, units in titled.items() if units)
    return f"{_MEANINGS[bound]}.{named} `warpmeter advise` watches every unit."


def _listed(units: Sequence[str]) -> str:
    words = {unit: UNITS[unit].words for unit in units if unit != "atomic" or "l2" not in units}
    if len(pipes := [unit for unit in PIPES if unit in units]) > 1:
        which = "arithmetic" if len(pipes) == len(PIPES) else "/".join(pipes)
        words |= dict.fromkeys(pipes, f"the {which} pipes")
    return ", ".join(dict.fromkeys(words.values()))
