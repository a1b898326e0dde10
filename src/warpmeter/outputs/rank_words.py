"""A job's ranks in words, which the terminal and the report lay out."""

from collections.abc import Iterator, Sequence

from warpmeter.analyses.views import Row
from warpmeter.outputs.groups import NO_VALUE
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import count_text, number_text, scaled_text, time_text

STRAGGLERS_SHOWN, COLLECTIVES_SHOWN = 3, 5
NAME_WIDTH = 40
_PER_CALL = ("duration_ns", "waited_ns", "bytes")
_REASONS = {
    "records-lost": "their times were lost",
    "point-to-point": "point to point",
    "ranks-missing": "some ranks were not recorded",
    "unmatched": "not matched across ranks",
    "no-size": "sizes were not recorded",
}


def straggler_sentences(stragglers: Sequence[Row], verdicts: Sequence[Row]) -> Iterator[str]:
    yield from (row["description"] for row in stragglers[:STRAGGLERS_SHOWN])
    if len(stragglers) > STRAGGLERS_SHOWN:
        hosts = {row["host"] for row in stragglers}
        where = f", all on {stragglers[0]['host']}" if len(hosts) == 1 and all(hosts) else ""
        yield f"{len(stragglers):,} ranks are late{where}. The stragglers view has them."
    if not stragglers and (count := sum(row["straggler"] is not None for row in verdicts)):
        yield f"None of the {count:,} ranks stands out as late."


def clock_sentence(clocks: Sequence[Row]) -> str:
    """Empty where the clocks agree."""
    sentences, known = [], [row for row in clocks if row["reason"] is None]
    if any(row["offset_ns"] for row in known):
        errors = [row["error_ns"] for row in known]
        most = max(abs(row["offset_ns"]) for row in known)
        error = "with an unknown error" if None in errors else f"to within {time_text(max(errors))}"
        if None not in errors and most <= max(errors):
            sentences.append(f"By the collectives, the clocks agree {error}.")
        else:
            apart = f"Clocks were up to {time_text(most)} apart."
            sentences.append(f"{apart} The collectives align them {error}.")
    if len(known) < len(clocks) or len({row["reference"] for row in known}) > 1:
        sentences.append("Some ranks share no matched collective, so their clocks are not aligned.")
    return " ".join(sentences)


def spread_cells(spread: Sequence[Row]) -> list[list[str]]:
    """With a row of headings."""
    rows = [[count_text(spread[0]["ranks"], "rank"), "usual", "least", "on", "most", "on"]]
    for row in spread:
        ends = [(time_text(row[f"{end}_ns"]), row[f"{end}_on"]) for end in ("least", "most")]
        rows.append([row["quantity"], time_text(row["usual_ns"]), *ends[0], *ends[1]])
    return rows


def collective_cells(totals: Sequence[Row]) -> list[list[str]]:
    """With a row of headings. Figures are of one call on one rank."""
    rows = [["collective", "ranks", "calls", "mean", "waiting", "size", "bus bandwidth", ""]]
    for row in totals[:COLLECTIVES_SHOWN]:
        ns, waited, size = (row[x] and row[x] / row["calls"] for x in _PER_CALL)
        cells = (
            row["ranks"] and f"{row['ranks']:,}",
            number_text(row["calls"]),
            *(None if one is None else time_text(one) for one in (ns, waited)),
            size and scaled_text(size, "B"),
            row["bus_bytes_per_s"] and scaled_text(row["bus_bytes_per_s"], "B/s"),
        )
        name = short_name(row["name"] or "?", NAME_WIDTH)
        rows.append([name, *(cell or NO_VALUE for cell in cells), _REASONS.get(row["reason"], "")])
    return rows
