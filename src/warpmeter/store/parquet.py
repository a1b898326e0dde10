"""One Parquet file of one view, written and read a piece at a time.

Text is kept as dictionaries on the way, so that a long name is in memory once. The file holds
plain strings for any other reader.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from warpmeter import __version__
from warpmeter.store.schemas import FORMAT_KEY, TABLE_FORMAT
from warpmeter.store.schemas.types import TEXT
from warpmeter.support.columns import ENCODED_TEXT, encoded_text, repeated_text
from warpmeter.support.errors import InputError, WarpmeterError

# DuckDB's own row group size: it scans one group a thread, and skips groups by their statistics.
ROWS_PER_GROUP = 122_880
# Past its limit a dictionary gives way to plain text. Parquet's default holds 500 long names.
_DICTIONARY_BYTES = 1 << 29


class DamagedFileError(WarpmeterError):
    """A stored file cannot be read."""

    def __init__(self, path: Path, detail: object) -> None:
        reason = str(detail).strip().partition("\n")[0]
        super().__init__(f"{path} is damaged ({reason})", "Restore it, or run: warpmeter rebuild")
        self.path = path


def encoded_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([f.with_type(ENCODED_TEXT) if f.type == TEXT else f for f in schema])


def conform(schema: pa.Schema, table: pa.Table) -> pa.Table:
    """The table under the schema, plain or encoded. Columns that it lacks are NULL."""
    present = set(table.column_names)
    no_text = cache(lambda: repeated_text(None, len(table)))

    def column(name: str, kind: pa.DataType) -> Any:
        if kind == ENCODED_TEXT:
            return encoded_text(table[name]) if name in present else no_text()
        return table[name].cast(kind) if name in present else pa.nulls(len(table), kind)  # type: ignore[call-overload]

    return pa.Table.from_arrays([column(f.name, f.type) for f in schema], schema=schema)


class TableWriter:
    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._schema = encoded_schema(schema)
        self._waiting: list[pa.Table] = []
        self._rows_waiting = 0
        # A full group is written while the next one is made.
        self._thread = ThreadPoolExecutor(1)
        self._written: Callable[[], None] = lambda: None
        self._file = path.open("wb")
        self._writer = pq.ParquetWriter(
            self._file,
            self._schema,
            compression="zstd",
            # Trying a dictionary on numbers doubles the time, and zstd packs them as well.
            use_dictionary=[field.name for field in schema if field.type == TEXT],  # type: ignore[arg-type]
            dictionary_pagesize_limit=_DICTIONARY_BYTES,
            write_page_checksum=True,
            store_schema=False,
        )

    def add(self, table: pa.Table) -> None:
        if unknown := set(table.column_names) - set(self._schema.names):
            raise KeyError(f"the view has no column {sorted(unknown)}")
        while len(table):
            piece = table.slice(0, ROWS_PER_GROUP - self._rows_waiting)
            table = table.slice(len(piece))
            self._waiting.append(conform(self._schema, piece))
            self._rows_waiting += len(piece)
            if self._rows_waiting == ROWS_PER_GROUP:
                self._written()
                self._written = self._thread.submit(self._write_group, self._waiting).result
                self._waiting, self._rows_waiting = [], 0

    def finish(self, *, durable: bool) -> None:
        """A `durable` file is on the disk, so that a rename never publishes an empty one."""
        self._written()
        self._write_group(self._waiting)
        self._writer.add_key_value_metadata({FORMAT_KEY.decode(): str(TABLE_FORMAT)})
        self._writer.close()
        self._file.flush()
        if durable:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._thread.shutdown()
            self._writer.close()

    def _write_group(self, pieces: list[pa.Table]) -> None:
        if len(pieces) > 1:
            pieces = [conform(self._schema, pa.concat_tables(pieces))]
        for group in pieces:
            self._writer.write_table(group)


def read_pieces(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """A piece for each row group, with those of the columns that the file has."""
    with _opened(path) as file:
        stored = file.schema_arrow.names
        wanted = stored if columns is None else [name for name in columns if name in stored]
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, wanted, use_threads=False)


def read_as(path: Path, schema: pa.Schema) -> Iterator[pa.Table]:
    """A piece for each row group, under a plain or an encoded schema."""
    names, types = schema.names, schema.types
    with _opened(path, encoded=ENCODED_TEXT in types) as file:
        stored = set(file.schema_arrow.names)
        wanted = [name for name in names if name in stored]
        for group in range(file.num_row_groups):
            # Each thread keeps memory of its own, which a small file does not repay.
            piece = file.read_row_group(group, wanted, use_threads=file.num_row_groups > 1)
            # A row group's dictionaries are already as `encoded_text` would make them.
            if piece.schema.types == types and all(one.num_chunks == 1 for one in piece.columns):
                yield pa.Table.from_arrays(piece.columns, schema=schema)
            else:
                yield conform(schema, piece)


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """As it was written, with plain text."""
    with _opened(path, encoded=False) as file:
        return file.read(None if columns is None else list(columns), use_threads=False)


def describe(path: Path) -> tuple[int, list[str]]:
    """Its rows and columns."""
    with _opened(path, encoded=False) as file:
        return file.metadata.num_rows, file.schema_arrow.names


def refuse_newer(path: Path | str, written: int) -> None:
    if written > TABLE_FORMAT:
        raise InputError(
            f"{path} has table format {written}, "
            f"and warpmeter {__version__} reads up to format {TABLE_FORMAT}",
            "Upgrade warpmeter to read these results.",
        )


@contextmanager
def _opened(path: Path, *, encoded: bool = True) -> Iterator[pq.ParquetFile]:
    try:
        # Arrow takes only names that are UTF-8, and its threads would queue at a Python file.
        with path.open("rb") as opened, pa.OSFile(f"/dev/fd/{opened.fileno()}", "r") as source:
            options: dict[str, Any] = {"pre_buffer": False, "page_checksum_verification": True}
            file = pq.ParquetFile(source, **options)
            written = (file.metadata.metadata or {}).get(FORMAT_KEY, b"")
            if not written.isdigit():
                raise DamagedFileError(path, "warpmeter did not write it")
            refuse_newer(path, int(written))
            if encoded:
                texts = [field.name for field in file.schema_arrow if field.type == TEXT]
                file = pq.ParquetFile(
                    source, metadata=file.metadata, read_dictionary=texts, **options
                )
            yield file
    except FileNotFoundError:
        raise DamagedFileError(path, "it is missing") from None
    except (OSError, ValueError, pa.ArrowException) as error:
        raise DamagedFileError(path, error) from error
