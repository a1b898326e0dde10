"""A run's advice, and its kernels' pages."""

from collections.abc import Iterator, Sequence

from warpmeter.outputs import kernel_pages as text
from warpmeter.outputs.kernel_pages import Line, Page, Row
from warpmeter.outputs.terminal.layout import aligned, terminal_width, wrapped
from warpmeter.support.kernel_names import short_name
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.quantities import count_text
from warpmeter.support.quantity_names import WHOLE_PROGRAM

# The rest is in --format json, and in SQL.
MOST_ADVICE, MOST_OTHERS = 10, 8
WIDEST_PROSE = 100
BAR_WIDTH = 20
# An instruction is listed under its line from this share of the kernel's samples, up to so many.
HOT_INSTRUCTION, MOST_INSTRUCTIONS = 0.01, 4


def advice_sections(advice: Sequence[Row], details: Sequence[Row]) -> Iterator[list[str]]:
    """The advice in order, and then a word on the kernels that got none."""
    for row in advice[:MOST_ADVICE]:
        subject = short_name(row["kernel"] or WHOLE_PROGRAM, _width() - 32)
        yield [f"{row['rank']}. {row['code']} in {subject}", *_entry(row)]
    if more := advice[MOST_ADVICE:]:
        yield [f"{len(more):,} more, each saving less: see --format json."]
    if not advice:
        yield ["No advice." if any(not row["command"] for row in details) else "No advice yet."]

    judged = [row for row in details if row["verdict"] != "advised" and not row["command"]]
    for row in judged[:MOST_OTHERS]:
        yield [short_name(row["kernel"] or "?", _width()), *_prose("   ", row["summary"])]
    if more := judged[MOST_OTHERS:]:
        yield [f"{count_text(len(more), 'shorter kernel')} got no advice either."]


def uncounted_note(details: Sequence[Row], *, collected_now: bool, scope: str | None) -> str:
    """Empty where each kernel of the stretch has enough counters, or is never counted."""
    own = [r for r in details if r["share"] != 0 and not is_kind(r["kernel"], "communication")]
    if not (lacking := [row for row in own if row["command"]]):
        return ""
    share = sum(row["share"] or 0 for row in lacking)
    kernels = count_text(len(lacking), "kernel")
    kernels += f", with {share:.0%} of the kernels' time," if share else ""
    has = "has" if len(lacking) == 1 else "have"
    remedy = lacking[0]["command"]
    if collected_now and len(lacking) < len(own):
        remedy = "Raise --top, or name one with --kernel."
    elif scope:
        remedy += (
            "\nThat runs the whole program again. For a part, add --nvtx, or --count and --kill."
        )
    return f"{kernels} {has} too few counters for advice. To get them:\n  {remedy}"


def page_sections(page: Page) -> Iterator[list[str]]:
    yield [page.row["kernel"] or "?", *_prose("", page.row["summary"])]
    yield aligned(page.figures, left=(0, 1), indent="  ")
    for title, rows in (("share of each unit's peak", page.units), ("a warp's time", page.stalls)):
        bars = [
            [f"{row['share']:.0%}", "#" * round(BAR_WIDTH * row["share"]), _meaning(row)]
            for row in rows
        ]
        yield [f"  {title}", *aligned(bars, left=(1, 2), indent="    ")] if bars else []
    for file, lines in page.files.items():
        table = [[*text.COST_HEADINGS, "line", file]]
        for line in lines:
            table.append([*text.cost_cells(line.row), str(line.number or ""), line.text])
            table += [[*text.cost_cells(one), "", f"  | {one['sass']}"] for one in _hot(line, page)]
        used = [n for n in range(len(table[0])) if any(row[n] for row in table[1:])]
        left = [place for place, n in enumerate(used) if n in (2, len(table[0]) - 1)]
        yield aligned([[row[n] for n in used] for row in table], left, indent="  ")


def _meaning(share: Row) -> str:
    return str(share["meaning"] + f" ({share['name']})" * (share["kind"] == "stall"))


def _hot(line: Line, page: Page) -> list[Row]:
    least = HOT_INSTRUCTION * page.samples
    hot = [row for row in line.instructions if (row["samples"] or 0) > least or text.excess(row)]
    return text.costliest(hot, MOST_INSTRUCTIONS if line.number else len(hot))


def _entry(advice: Row) -> list[str]:
    parts = {
        "saves": text.saving_text(advice),
        "where": text.place_text(advice),
        "why": advice["evidence"],
        "fix": advice["fix"],
    }
    return [line for name, part in parts.items() for line in _prose(f"   {name:7}", part)]


def _prose(label: str, words: str) -> list[str]:
    lines = wrapped(words, max(_width() - len(label), 20))
    return [(" " * len(label) if n else label) + line for n, line in enumerate(lines)]


def _width() -> int:
    return max(min(terminal_width(), WIDEST_PROSE), 56)
