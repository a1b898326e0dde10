"""Imports and projections with no results folder, for the benchmarks and the tests."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from warpmeter.analyses.projection.assumptions import CENTRAL, Assumptions
from warpmeter.analyses.projection.launches import Launches
from warpmeter.analyses.projection.run import projection_pieces
from warpmeter.analyses.projection.subject import Subject
from warpmeter.hardware.devices.device import Device
from warpmeter.hardware.devices.source import lasting_name
from warpmeter.sources.ncu.export import ExportError
from warpmeter.sources.ncu.files import load
from warpmeter.sources.ncu.numbers import DecimalMark
from warpmeter.sources.ncu.run import ImportedFile, read_content
from warpmeter.store.schemas import SCHEMAS
from warpmeter.support.redaction import as_text

VIEWS = ("projections", "projection_parts", "projection_devices", "projected_transfers", "findings")


def read_file(
    path: Path, *, source: str | None = None, decimal: DecimalMark | None = None
) -> ImportedFile:
    source = lasting_name(source) if source else None
    name = as_text(path.name)
    try:
        return read_content(load(path), name, source=source, decimal=decimal)
    except ExportError as error:
        raise error.in_file(str(path)) from error


def project_run(
    tables: Mapping[str, pa.Table], source: Device, target: Device, assume: Assumptions = CENTRAL
) -> dict[str, pa.Table]:
    """For a run in memory: its `runs`, `launches` and `metrics`, and what else it has."""
    (run,), launches = tables["runs"].to_pylist(), Launches([tables["launches"]])
    subject = Subject(
        run, launches, lambda _: [tables["metrics"]], source, tables.get("launch_floors")
    )
    pieces = defaultdict(list)
    for view, table in projection_pieces(subject, tables.get("transfers"), target, assume):
        pieces[view].append(table.cast(SCHEMAS[view]))
    return {view: pa.concat_tables(pieces[view] or [SCHEMAS[view].empty_table()]) for view in VIEWS}
