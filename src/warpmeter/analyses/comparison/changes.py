"""Holds two sides against each other, cell by cell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.comparison import AdviceChange, Change, Comparison
from warpmeter.analyses.comparison.advice import advice_changes
from warpmeter.analyses.comparison.cell_changes import CellChanges, one_sided
from warpmeter.analyses.comparison.matching import CellPair, match_cells
from warpmeter.analyses.comparison.pace import same_step
from warpmeter.analyses.comparison.samples import Samples, is_sampled
from warpmeter.support.columns import equals
from warpmeter.support.errors import InputError
from warpmeter.support.labels import PARAM
from warpmeter.support.quantity_names import WHOLE_PROGRAM


def compare(before: Sequence[Cell], after: Sequence[Cell], by: str = "kernel") -> Comparison:
    pairs, subject = match_cells(before, after)
    notes = [
        f"{axis.removeprefix(PARAM)} differs: {old} against {new}."
        for axis, (old, new) in subject.items()
        if old is not None and new is not None
    ]
    compared, broken, shared = [], [], 0
    seen = {run.run_id for cell in before for run in cell.runs}
    for pair in pairs:
        old, new = pair.before, pair.after
        fresh = tuple(run for run in (new.runs if new else ()) if run.run_id not in seen)
        if new and new.failure and not (old and old.failure):
            broken.append(f"{pair.label}: {new.failure}")
        elif failure := old and old.failure:
            notes.append(f"{pair.label} is left out. On the first side: {failure}")
        elif old and new and not fresh:
            shared += 1
        else:
            broken += [] if new else [f"{pair.label}: the second side lacks it"]
            compared.append(replace(pair, after=new and replace(new, runs=fresh or new.runs)))
    if shared:
        notes.append(f"Cells left out because both sides hold the very same runs: {shared}.")
    cells = [cell for pair in compared for cell in (pair.before, pair.after) if cell]
    _require_groups(cells, by)
    both = [(p.label, p.before, p.after) for p in compared if p.before and p.after]
    ranks = {label: (_ranks(old), _ranks(new)) for label, old, new in both}
    notes += [f"The ranks of {n} differ: {a} against {b}." for n, (a, b) in ranks.items() if a != b]
    stepped = {label: same_step(old, new) for label, old, new in both}
    per_step = bool(stepped) and all(stepped.values())
    old_origins, new_origins = (frozenset(c.axes["origin"] for c in s) for s in (before, after))
    changes: list[Change] = []
    advice: list[AdviceChange] = []
    for pair in compared:
        if pair.before and pair.after:
            sides = pair.before, pair.after
            found = CellChanges(pair.label, *sides, stepped=stepped[pair.label], cells=len(both))
            pace, own = list(found.pace()), list(found.of_kernels())
            changes += pace
            changes += own if by == "kernel" else found.of_groups(by, per_step=per_step)
            runs = pair.before.typical.stored, pair.after.typical.stored
            advice += advice_changes(pair.label, *runs, [*pace, *own])
        elif cell := pair.before or pair.after:
            side = Samples(cell, by)
            changes += one_sided(pair.label, side, side.names, "gone" if pair.before else "added")
    return Comparison(
        changes=tuple(changes),
        advice=tuple(advice),
        notes=(*notes, *dict.fromkeys(note for pair in compared for note in _scopes(pair))),
        broken=tuple(broken),
        origins=(old_origins, new_origins),
        sampled=(any(map(is_sampled, before)), any(map(is_sampled, after))),
        only_shared_runs=all(run.run_id in seen for cell in after for run in cell.runs),
        lacks_ranks=any(new < old for old, new in ranks.values()),
        by=by,
        per="launch" if by == "kernel" else "step" if per_step else "run",
    )


def _ranks(cell: Cell) -> int:
    return min(len(run.stored.read("rank_groups", ["rank"])["rank"].unique()) for run in cell.used)


def _scopes(pair: CellPair) -> Iterator[str]:
    if pair.before and pair.after:
        old, new = (cell.typical.row["scope"] for cell in (pair.before, pair.after))
        if old != new:
            yield f"The scope differs: {old or WHOLE_PROGRAM} against {new or WHOLE_PROGRAM}."


def _require_groups(cells: Sequence[Cell], by: str) -> None:
    tables = (cell.typical.stored.read("rank_groups", ["kind"]) for cell in cells)
    if any(len(table) and not equals(table, "kind", by).any() for table in tables):
        raise InputError(
            f"a side has no launch with a known {by}",
            "Collect both sides with --python, or compare --by kernel or nvtx.",
        )
