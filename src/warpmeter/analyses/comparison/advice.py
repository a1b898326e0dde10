"""What became of the first side's advice: the saving that was predicted, and the one that came."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warpmeter.analyses.comparison import AdviceChange, AdviceStatus, Change
from warpmeter.store.stored import StoredRun
from warpmeter.support.quantity_names import DURATION, STEP, TOTAL

# A smaller saving is none that one can count on.
LEAST_SAVING = 0.01

Row = Mapping[str, Any]


def advice_changes(
    cell: str, before: StoredRun, after: StoredRun, changes: Sequence[Change]
) -> Iterator[AdviceChange]:
    """Of each side's typical run. `changes` are the cell's, and say which kernel became which."""
    old, new = (_advice(run) for run in (before, after))
    if not old and not new:
        return
    judged_before, judged_after = _judged(before), _judged(after)
    times = {c.kernel_before or c.kernel: c for c in changes if c.metric == DURATION}
    whole = next((c for c in changes if c.metric in (STEP, TOTAL)), None)
    program_saving = _saved(whole) if whole and whole.like_for_like else None

    for (kernel, code), row in old.items():
        time = times.get(kernel) if kernel else None
        now = time.kernel if time else kernel
        saved = _saved(time) if kernel else program_saving
        status: AdviceStatus = "remains" if new.pop((now, code), None) else "resolved"
        if kernel and (time is None or time.verdict == "gone"):
            status = "kernel-gone"
        elif status == "resolved" and (now not in judged_after if kernel else saved is None):
            status = "not-checked"
        elif status == "resolved" and saved is not None and saved < LEAST_SAVING:
            status = "no-gain"
        yield _change(cell, now, status, row, saved)

    earlier = {time.kernel: name for name, time in times.items() if time.verdict != "added"}
    for (kernel, _), row in new.items():
        # Advice is not new where the first side merely lacked the counters.
        if kernel not in earlier or earlier[kernel] in judged_before:
            yield _change(cell, kernel, "new", row, None)


def _change(
    cell: str, kernel: str | None, status: AdviceStatus, row: Row, saved: float | None
) -> AdviceChange:
    return AdviceChange(
        cell, kernel, row["code"], status, row["saving"], row["low"], row["high"], saved
    )


def _advice(run: StoredRun) -> dict[tuple[Any, str], Row]:
    return {(row["kernel"], row["code"]): row for row in run.read("advice").to_pylist()}


def _judged(run: StoredRun) -> set[str | None]:
    rows = run.read("kernel_details", ("kernel", "command")).to_pylist()
    return {row["kernel"] for row in rows if not row["command"]}


def _saved(time: Change | None) -> float | None:
    return 1 - time.after / time.before if time and time.before and time.after else None
