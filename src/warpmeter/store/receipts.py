"""A receipt lists the files that were written together, with a checksum of each.

Parquet's own checksums leave out the footer, DuckDB does not read them, and they cannot tell that
a file is gone. The receipt of a run's facts also repeats its row of `runs`: opening a Parquet file
for one wide row takes fifty times as long.
"""

import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from warpmeter.store.parquet import refuse_newer
from warpmeter.store.schemas import SCHEMAS, TABLE_FORMAT

SUFFIX = ".receipt"
_BLOCK_BYTES = 1 << 16
# Enough for every file of a few thousand runs.
_CHECKSUMS_KEPT = 65_536
_TIMES = [field.name for field in SCHEMAS["runs"] if pa.types.is_timestamp(field.type)]


class Seal(NamedTuple):
    checksum: int
    rows: int
    layout: int
    """Equal for files with the same columns."""


@dataclass(frozen=True)
class Receipt:
    version: int
    inputs: str
    """A digest of what the files were made from."""
    files: Mapping[str, Seal]
    row: Mapping[str, Any] | None = None
    """Without its NULLs. Only the facts of a run have one, once they need no upgrade."""

    def text(self) -> str:
        """Led by its own checksum."""
        body = json.dumps({"format": TABLE_FORMAT, **vars(self)}, default=datetime.isoformat)
        return f"{zlib.crc32(body.encode())} {body}\n"


def read_receipt(path: Path | str) -> Receipt | None:
    """None for one that is damaged. Its files are then checked as those without one are."""
    try:
        stated, _, body = read_bytes(path).strip().partition(b" ")
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stated != b"%d" % zlib.crc32(body) or not body:
        return None
    record = json.loads(body.decode())
    refuse_newer(path, record["format"])
    files = {name: Seal(*seal) for name, seal in record["files"].items()}
    if row := record.get("row"):
        row.update({name: datetime.fromisoformat(row[name]) for name in _TIMES if name in row})
    return Receipt(record["version"], record["inputs"], files, row)


def read_bytes(path: Path | str) -> bytes:
    """For many small files, where `pathlib` and buffering take longer than the reading."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, os.fstat(descriptor).st_size)
    finally:
        os.close(descriptor)


def layout_of(columns: list[str]) -> int:
    return zlib.crc32(" ".join(columns).encode())


def checksum(path: Path | str) -> int:
    status = os.stat(path)  # noqa: PTH116 (speed)
    return _checksum(os.fspath(path), status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(_CHECKSUMS_KEPT)
def _checksum(path: str, *_state: int) -> int:
    value = 0
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while block := file.read(_BLOCK_BYTES):
            value = zlib.crc32(block, value)
    return value
