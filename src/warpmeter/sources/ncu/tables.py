"""From an export to the tables of its runs: one run for each kind of GPU in the file."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from warpmeter import __version__
from warpmeter.sources.ncu.files import Export
from warpmeter.sources.ncu.hardware import card_of, device_columns
from warpmeter.sources.ncu.launches import drop_placeholders, launch_row, process_of, program_of
from warpmeter.sources.ncu.numbers import DecimalMark
from warpmeter.sources.ncu.values import Measured, Remarks, Value, decimal_mark, interpret
from warpmeter.sources.ncu.verdict import judge
from warpmeter.store.schemas import from_columns, from_rows
from warpmeter.support.model import digest

Tables = dict[str, pa.Table]


def export_tables(
    export: Export,
    file: str,
    run_id: Callable[[int], str],
    *,
    source: str | None = None,
    decimal: DecimalMark | None = None,
) -> list[Tables]:
    """`run_id` names each run by its position."""
    mark = DecimalMark.point if export.exact else decimal_mark(export.entries, decimal)
    return [
        _run_tables(launches, remarks, export.errors, file, run_id(index), source)
        for index, (launches, remarks) in enumerate(_by_card(export, mark))
    ]


def _by_card(export: Export, mark: DecimalMark) -> list[tuple[list[Measured], Remarks]]:
    entries = export.entries
    remarks = [Remarks() for _ in entries]
    launches = [interpret(entry, mark, own) for entry, own in zip(entries, remarks, strict=True)]
    cards = [card_of(launch) for launch in launches]
    # A failed launch may have lost its card's attributes. It stays with the launch before it.
    current = min(cards, key=lambda card: card.count(None))
    runs: dict[object, tuple[list[Measured], Remarks]] = defaultdict(lambda: ([], Remarks()))
    for launch, own, card in zip(launches, remarks, cards, strict=True):
        if any(
            None not in (said, before) and said != before
            for said, before in zip(card, current, strict=True)
        ):
            current = card
        drop_placeholders(launch)
        runs[current][0].append(launch)
        runs[current][1].add(Remarks(own.unreadable) if export.exact else own)
    return list(runs.values())


def _run_tables(
    measured: list[Measured],
    remarks: Remarks,
    errors: Sequence[str],
    file: str,
    run_id: str,
    source: str | None,
) -> Tables:
    processes = {process: n for n, process in enumerate(dict.fromkeys(map(process_of, measured)))}
    measured = sorted(measured, key=lambda launch: processes[process_of(launch)])
    rows = [
        launch_row(launch) | {"launch": number, "process": processes[process_of(launch)]}
        for number, launch in enumerate(measured)
    ]
    status, findings = judge(file, measured, errors, remarks)
    device = device_columns(measured, source, file)
    program = next(filter(None, map(program_of, measured)), PurePath(file).stem)
    run = device | {
        "cell_id": digest("imported", program, device["gpu"], device.get("gpu_type")),
        "program": program,
        "params": "{}",
        "status": status,
        "reason": None if status == "ok" else findings[0].code,
        "ranges": len(rows),
        "launches": sum(row["invocations"] or 1 for row in rows),
        "repeat": 0,
        "created": datetime.now(UTC),
        "metrics": list(dict.fromkeys(name for launch in measured for name in launch.metrics)),
        "warpmeter": __version__,
    }

    constants = {"run_id": run_id, "origin": "imported"}
    tables = {
        "runs": from_rows("runs", [run], **constants),
        "launches": from_rows("launches", rows, selected=True, **constants),
        "metrics": from_columns("metrics", _metric_columns(measured, rows), **constants),
    }
    return tables | {"findings": from_rows("findings", map(asdict, findings), **constants)}


def _metric_columns(measured: list[Measured], rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    numbers = [number for number, launch in enumerate(measured) for _ in launch.metrics]
    values = [value for launch in measured for value in launch.metrics.values()]
    return {
        "range": numbers,
        "launch": numbers,
        "kernel": [rows[number]["kernel"] for number in numbers],
        "metric": [name for launch in measured for name in launch.metrics],
        **{column: [value[i] for value in values] for i, column in enumerate(Value._fields)},
    }
