"""One run's launches and copies in scope, projected onto one target."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.projection import carry_over
from warpmeter.analyses.projection.assumptions import CENTRAL, Assumptions
from warpmeter.analyses.projection.basis import BASES, SAMPLED, TIME_ONLY
from warpmeter.analyses.projection.intervals import interval
from warpmeter.analyses.projection.model import Estimate, estimate
from warpmeter.analyses.projection.notes import Notes
from warpmeter.analyses.projection.subject import Batch, Subject
from warpmeter.analyses.projection.transfers import project_transfers
from warpmeter.analyses.projection.validation import validation
from warpmeter.analyses.resources.verdict import judge
from warpmeter.hardware.devices.device import Device
from warpmeter.store.schemas import from_columns, from_rows
from warpmeter.store.schemas.types import TEXTS
from warpmeter.support.columns import (
    MISSING,
    Flags,
    Integers,
    coded_text,
    encoded_text,
    nullable,
    reals,
)
from warpmeter.support.row_keys import combined_keys

Pieces = Iterator[tuple[str, pa.Table]]

# A kernel that must be rewritten for the target can come out this much slower or faster.
_REWRITE_DOUBT = 1.25
_TIMES = ("projected_ns", "low_ns", "high_ns")
_ROWS_AT_ONCE = 200_000


def projection_pieces(
    subject: Subject, transfers: pa.Table | None, target: Device, assume: Assumptions = CENTRAL
) -> Pieces:
    source = subject.device
    identity = {**subject.identity, "target": target.name}
    notes, verdicts = Notes(subject, target), []
    for counted_batch in subject.batches(subject.modelled):
        batch = replace(counted_batch, work=subject.work_for(counted_batch, target))
        central = estimate(batch.work, batch.geometry, source, target, assume)
        flags = carry_over.flags(batch.launches, batch.work, batch.geometry, source, target)
        verdicts.append(_verdicts(subject, batch, central, flags, target, assume))
        notes.add(batch, flags)
        counted = subject.basis[batch.rows] != TIME_ONLY
        yield "projection_parts", _parts(batch.launches, central, counted, identity)
    for columns in _launches(subject, pa.concat_tables(verdicts) if verdicts else None):
        yield "projections", from_columns("projections", columns, **identity, source=source.name)
    figures = {
        "source_figures": source.model_dump_json(),
        "target_figures": target.model_dump_json(),
    }
    yield "projection_devices", from_rows("projection_devices", [figures], **identity)
    yield "findings", from_rows("findings", map(asdict, notes.findings()), **subject.identity)
    if transfers is not None:
        copies = project_transfers(transfers, source, target, **identity, source=source.name)
        yield "projected_transfers", copies


def _verdicts(
    subject: Subject,
    batch: Batch,
    central: Estimate,
    flags: list[carry_over.Flag],
    target: Device,
    assume: Assumptions,
) -> pa.Table:
    """What a modelled launch hands on to those that follow it. Times are shares of its own."""
    work, basis = batch.work, subject.basis[batch.rows].astype(np.int64)
    low, high = interval(work, batch.geometry, subject.device, target, central.ns, basis, assume)
    doubt = np.ones(len(basis))
    for flag in flags:
        doubt[flag.launches & flag.needs_rewrite] = _REWRITE_DOUBT
    times = (central.ns, low / doubt, high * doubt)

    on_source, on_target = (
        judge(seen, batch.geometry.blocks, device).bound
        for seen, device in ((work.seen, subject.device), (central.seen(), target))
    )
    checked = validation(subject.device, target)
    covered = np.array([bool(checked and checked.covers(one)) for one in on_target])
    return pa.table(
        {
            **{name: ns / work.duration_ns for name, ns in zip(_TIMES, times, strict=True)},
            "bound": encoded_text(pa.array(on_target, pa.string())),
            "source_bound": encoded_text(pa.array(on_source, pa.string())),
            "flags": _codes(flags, len(basis)),
            "validated": covered & (SAMPLED not in subject.basis),
        }
    )


def _launches(subject: Subject, verdicts: pa.Table | None) -> Iterable[dict[str, Any]]:
    for start in range(0, len(subject.launches), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(subject.launches)))
        launches = subject.launches.take(rows)
        measured, follows = subject.duration_ns[rows], subject.follows[rows]
        columns = {
            "launch": launches["launch"],
            "kernel": encoded_text(launches["kernel"]),
            "invocations": launches["invocations"],
            "measured_ns": nullable(measured),
            "basis": _basis(subject, rows),
        }
        if verdicts:
            places: Any = pa.array(follows, mask=follows == MISSING)
            like = verdicts.take(places)
            columns |= {name: like[name] for name in like.column_names}
            columns |= {name: nullable(reals(like, name) * measured) for name in _TIMES}
        yield columns


def _basis(subject: Subject, rows: Integers) -> Any:
    """`similar` for a launch without counters that follows one with them."""
    own, follows = subject.basis[rows], subject.follows[rows]
    lent = np.append(subject.basis[subject.modelled], TIME_ONLY)[follows]
    similar = (own == TIME_ONLY) & (lent != TIME_ONLY)
    return coded_text(np.where(similar, len(BASES), own), [*BASES, "similar"])


def _codes(flags: list[carry_over.Flag], count: int) -> Any:
    key, first = combined_keys(count, (flag.launches.astype(np.int64) for flag in flags))
    return pa.array([[f.code for f in flags if f.launches[row]] for row in first], TEXTS).take(key)


def _parts(
    launches: pa.Table, times: Estimate, wanted: Flags, identity: dict[str, Any]
) -> pa.Table:
    names = list(times.source.parts)
    before = np.stack([times.source.parts[name] for name in names], axis=1)
    after = np.stack([times.target.parts[name] for name in names], axis=1)
    rows, parts = np.nonzero(wanted[:, None] & (before + after > 0))
    columns = {
        "launch": launches["launch"].take(rows),
        "kernel": encoded_text(launches["kernel"]).take(rows),
        "part": coded_text(parts, names),
        "source_ns": before[rows, parts],
        "target_ns": after[rows, parts],
    }
    return from_columns("projection_parts", columns, **identity)
