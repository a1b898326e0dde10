"""The trials of a program, and the lines that make its best one."""

from collections.abc import Iterator, Sequence

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.terminal.layout import aligned, print_lines
from warpmeter.support.quantities import count_text, scaled_text, time_text

HEADINGS = ("fixes", "status", "step", "saves", "interval", "memory", "start-up", "changes")
_CHANGES = {
    "precision": "It computes with less precision, so check a long run before you rely on it.",
    "data": "It gives the model other random data, or the same in another order.",
}


def print_trials(views: Views, *, apart: bool = False) -> None:
    """`apart` puts an empty line first."""
    if trials := views.rows("trials"):
        print(end="\n" * apart)
        print_lines(*_sections(trials))


def _sections(trials: Sequence[Row]) -> Iterator[list[str]]:
    for baseline in dict.fromkeys(row["baseline_cell_id"] for row in trials):
        rows = [row for row in trials if row["baseline_cell_id"] == baseline]
        table = [HEADINGS, *map(_cells, rows)]
        used = [n for n in range(len(HEADINGS)) if any(row[n] for row in table[1:])]
        left = [place for place, n in enumerate(used) if n in (0, 1, len(HEADINGS) - 1)]
        title = f"{rows[0]['program']}: a step is {rows[0]['step']}" if rows[0]["step"] else ""
        yield [*filter(None, [title]), *aligned([[row[n] for n in used] for row in table], left)]
        yield [
            f"{', '.join(row['fixes'] for row in rows if row['reason'] == reason)}: {reason}"
            for reason in dict.fromkeys(row["reason"] for row in rows if row["reason"])
        ]
        if baseline:
            yield _conclusion(next(row for row in rows if row["cell_id"] == baseline), rows)


def _cells(row: Row) -> list[str]:
    startup, memory = row["added_startup_ns"], row["peak_memory_bytes"]
    return [
        row["fixes"],
        row["status"],
        time_text(row["step_ns"]) if row["step_ns"] else "",
        _percent(row["saving"]) if row["saving"] is not None else "",
        _interval(row) if row["low"] is not None else "",
        scaled_text(float(f"{memory:.3g}"), "B") if memory else "",
        ""
        if startup is None
        else f"{round(startup / 1e9):+} s" + ", cached" * bool(row["startup_cached"]),
        row["changes"] or "",
    ]


def _conclusion(baseline: Row, rows: Sequence[Row]) -> list[str]:
    if not (best := next((row for row in rows if row["best"]), None)):
        return [
            f"No fix was shown to make it faster. A step takes {time_text(baseline['step_ns'])}."
        ]
    before = best["baseline_step_ns"]
    share = f"{100 * best['difference']:.2g}%" if best["difference"] >= 1e-5 else "under 0.001%"
    checked = (
        f"{share} from the baseline's, and rounding and chance explain "
        f"{100 * best['tolerance']:.2g}%"
    )
    checked = checked if best["difference"] else "exactly as the baseline's"
    return [
        f"Best: {time_text(best['step_ns'])} a step in place of {time_text(before)}, which is "
        f"{before / best['step_ns']:.2f} times as fast.",
        f"It saves {_percent(best['saving'])} ({_interval(best)}), in "
        f"{count_text(best['runs'], 'run')}. Its {best['compared']} came out {checked}.",
        *(text for change, text in _CHANGES.items() if change in (best["changes"] or "")),
        "Add these:",
        *(f"  {line}" for line in (best["patch"] or best["fixes"]).splitlines()),
    ]


def _percent(share: float) -> str:
    return f"{round(100 * share)}%"


def _interval(row: Row) -> str:
    return f"{_percent(row['low'])} to {_percent(row['high'])}"
