"""What a results folder keeps of an import, from which the run's facts can be made again.

    imports/KEY/facts.zip         what was read from a trace, as Parquet files
    imports/KEY/profile.json.gz   the profiler's part of a file of Nsight Compute, and the options

The file itself can hold the program's output and environment, so it is never copied. Earlier
releases did copy Nsight Compute's, and the second wrote the options to `.import.json`.
"""

import gzip
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import product, tee
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from warpmeter.hardware.devices.lookup import device_files
from warpmeter.sources.ncu.export import ExportError
from warpmeter.sources.ncu.files import Export, read_export
from warpmeter.sources.ncu.numbers import DecimalMark
from warpmeter.sources.ncu.report_file import COMPRESSED_MAGIC
from warpmeter.sources.ncu.report_framing import REPORT_MAGIC
from warpmeter.sources.ncu.run import ImportedFile, run_id_of
from warpmeter.sources.ncu.tables import export_tables
from warpmeter.store.folder import RUNS_FILE
from warpmeter.store.parquet import DamagedFileError, read_table
from warpmeter.store.results import Results
from warpmeter.store.schemas import Piece
from warpmeter.store.staging import subfolders
from warpmeter.support.atomic import atomic_file
from warpmeter.support.columns import repeated_text
from warpmeter.support.decoding import decode
from warpmeter.support.redaction import redact
from warpmeter.support.redaction.tables import redacted

FACTS = "facts.zip"
PROFILE = "profile.json.gz"
OPTIONS = ".import.json"
# This release wrote no options. They are part of the run's id, so trying them finds them.
_FIRST_RELEASE = "0.1.0"
_MOST_KINDS_OF_CARD = 8


class _Options(msgspec.Struct, frozen=True):
    name: str
    source: str | None
    decimal: DecimalMark | None
    position: int
    """Which of the file's runs this is."""
    created: datetime | None = None


class _Profile(msgspec.Struct, frozen=True):
    options: _Options
    export: Export


def kept_keys(results: Results) -> list[str]:
    return subfolders(results.root / "imports")


def kept_facts(results: Results, key: str) -> Iterator[Piece]:
    """The facts of an imported run, as they were when it was imported."""
    folder = results.root / "imports" / key
    is_trace = (folder / FACTS).exists()
    pieces = _read_facts(folder / FACTS) if is_trace else _tables(results, folder)
    for view, table in redacted(pieces):
        for name, value in (("run_id", key), ("origin", "imported")):
            others = table.drop_columns([name] if name in table.column_names else [])
            table = others.append_column(name, repeated_text(value, len(table)))
        yield view, table


def add_facts(archive: Path, pieces: Iterable[Piece]) -> None:
    with zipfile.ZipFile(archive, "a") as members:
        for view, table in pieces:
            name = f"{view}/{len(members.filelist)}.parquet"
            with members.open(name, "w", force_zip64=True) as member:
                pq.write_table(table, member, compression="zstd")


def keep_facts(results: Results, key: str, archive: Path) -> None:
    with atomic_file(results.root / "imports" / key / FACTS) as scratch:
        shutil.copyfile(archive, scratch)


def keep_profile(results: Results, file: ImportedFile, position: int) -> str:
    """Returns the key of the file's run at that position."""
    (run,) = file.runs[position]["runs"].to_pylist()
    options = _Options(file.name, file.source, file.decimal, position, run["created"])
    _write_profile(results.root / "imports" / run["run_id"], _Profile(options, file.export))
    return str(run["run_id"])


def kept_secret(results: Results, key: str) -> Path | None:
    """The file of an earlier release that holds one. A report has its program's environment."""
    folder = results.root / "imports" / key
    if (archive := folder / FACTS).exists():
        stored, searched = tee(_read_facts(archive))
        pairs = zip(stored, redacted(searched), strict=True)
        return archive if any(one[1] is not other[1] for one, other in pairs) else None
    for path in (path for path in folder.iterdir() if path.name != PROFILE and path.is_file()):
        content = path.read_bytes()
        is_report = content.startswith((REPORT_MAGIC, COMPRESSED_MAGIC))
        if is_report or redact(text := decode(content)) != text:
            return path
    return None


def remove_kept_secrets(results: Results, key: str) -> None:
    folder = results.root / "imports" / key
    if (folder / FACTS).exists():
        with atomic_file(folder / FACTS) as scratch:
            add_facts(scratch, redacted(_read_facts(folder / FACTS)))
    else:
        _write_profile(folder, _read_profile(results, folder))


def _write_profile(folder: Path, profile: _Profile) -> None:
    """In place of an earlier release's copy."""
    with atomic_file(folder / PROFILE) as scratch:
        scratch.write_bytes(gzip.compress(msgspec.json.encode(profile), compresslevel=1))
    copies = {path.name for path in folder.glob("[!.]*")} - {PROFILE}
    for name in {*copies, _stored_name(profile.options.name), OPTIONS}:
        (folder / name).unlink(missing_ok=True)


def _stored_name(name: str) -> str:
    # The tail keeps the extension, and leaves room for a scratch name within 255 bytes.
    stored = name.encode()[-200:].decode(errors="ignore")
    return os.fsdecode((f"_{stored}" if stored in (FACTS, PROFILE, OPTIONS) else stored).encode())


def _read_facts(path: Path) -> Iterator[Piece]:
    try:
        with zipfile.ZipFile(path) as members:
            for name in members.namelist():
                file = pq.ParquetFile(pa.BufferReader(members.read(name)))
                yield name.partition("/")[0], file.read(use_threads=False)
    except (OSError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise DamagedFileError(path, error) from error


def _read_profile(results: Results, folder: Path) -> _Profile:
    try:
        if (folder / PROFILE).exists():
            text = gzip.decompress((folder / PROFILE).read_bytes())
            return msgspec.json.decode(text, type=_Profile)
        if (folder / OPTIONS).exists():
            options = msgspec.json.decode((folder / OPTIONS).read_bytes(), type=_Options)
        else:
            options = _first_release_options(results, folder)
        return _Profile(options, read_export((folder / _stored_name(options.name)).read_bytes()))
    except (OSError, EOFError, zlib.error, msgspec.DecodeError, ExportError) as error:
        raise DamagedFileError(folder, error) from error


def _tables(results: Results, folder: Path) -> Iterator[Piece]:
    profile = _read_profile(results, folder)
    options = profile.options
    try:
        tables = export_tables(
            profile.export, options.name, str, source=options.source, decimal=options.decimal
        )[options.position]
    except (ExportError, IndexError) as error:
        raise DamagedFileError(folder, error) from error
    if options.created:
        runs, created = tables["runs"], pa.array([options.created], pa.timestamp("us"))
        tables["runs"] = runs.set_column(runs.column_names.index("created"), "created", created)
    yield from tables.items()


def _first_release_options(results: Results, folder: Path) -> _Options:
    run: dict[str, Any] = {}
    with suppress(DamagedFileError):
        (run,) = read_table(results.tables_folder(folder.name) / RUNS_FILE).to_pylist()
    sources = (None, run.get("gpu_type"), *device_files())
    for path in sorted(folder.iterdir()):
        ids = run_id_of(path.read_bytes(), _FIRST_RELEASE)
        for source, decimal, position in product(
            sources, (None, *DecimalMark), range(_MOST_KINDS_OF_CARD)
        ):
            if ids(source, decimal, position) == folder.name:
                return _Options(path.name, source, decimal, position, run.get("created"))
    raise DamagedFileError(folder, "its file changed, or was imported --from a device file")
