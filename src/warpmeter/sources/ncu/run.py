"""From a file to the tables of its runs."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from warpmeter import __version__
from warpmeter.sources.ncu.files import Export, read_export
from warpmeter.sources.ncu.numbers import DecimalMark
from warpmeter.sources.ncu.tables import Tables, export_tables
from warpmeter.support.model import digest


@dataclass(frozen=True)
class ImportedFile:
    name: str
    export: Export
    source: str | None
    decimal: DecimalMark | None
    runs: list[Tables]


def read_content(
    content: bytes, name: str, *, source: str | None, decimal: DecimalMark | None
) -> ImportedFile:
    run_id = partial(run_id_of(content, __version__), source, decimal)
    export = read_export(content)
    runs = export_tables(export, name, run_id, source=source, decimal=decimal)
    return ImportedFile(name, export, source, decimal, runs)


def run_id_of(content: bytes, version: str) -> Callable[[str | None, DecimalMark | None, int], str]:
    """The same file with the same options has the same ids, one for each of its runs."""
    content_hash = hashlib.sha256(content).hexdigest()
    return lambda source, decimal, position: digest(
        digest(content_hash, source, decimal, version), position
    )
