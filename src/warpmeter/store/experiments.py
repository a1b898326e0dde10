"""An experiment's folder: a numbered list of runs, and the findings about them as a whole."""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from warpmeter.store.folder import FACTS, RECORD, TABLE, Folder
from warpmeter.store.parquet import DamagedFileError
from warpmeter.store.receipts import SUFFIX, read_bytes, read_receipt
from warpmeter.store.schemas import from_columns
from warpmeter.store.staging import subfolders
from warpmeter.store.stored import StoredTables
from warpmeter.support.atomic import atomic_file
from warpmeter.support.redaction import Secrets, redact
from warpmeter.support.redaction.tables import redacted

NUMBER = re.compile(r"e([0-9]+)")
# Of an experiment's facts. Those of earlier versions can hold secrets.
VERSION = 1


@dataclass(frozen=True)
class Experiment:
    number: str
    """Such as `e001`. It is local to one results folder."""
    name: str
    created: datetime
    """In UTC."""
    run_ids: tuple[str, ...]
    folder: Path
    keys: tuple[str, ...] = ()
    """Where each run's capture and tables are, in the order of `run_ids`."""


def format_number(ordinal: int) -> str:
    return f"e{ordinal:03d}"


def numbers(parent: Path) -> list[str]:
    """The numbers in use, oldest first."""
    return sorted(filter(NUMBER.fullmatch, subfolders(parent)), key=lambda name: int(name[1:]))


def read_experiment(folder: Path) -> Experiment:
    path = folder / RECORD
    try:
        receipt = read_receipt(f"{folder}/{FACTS}{SUFFIX}")
        text = read_bytes(path)
        if receipt and receipt.files[RECORD].checksum != zlib.crc32(text):
            raise ValueError("it has changed since it was written")
        record = json.loads(text)
        created = datetime.fromisoformat(record["created"])
        run_ids, keys = tuple(record["run_ids"]), tuple(record["keys"])
        return Experiment(folder.name, redact(record["name"], {}), created, run_ids, folder, keys)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedFileError(path, error) from error


def listed_keys(parent: Path) -> Iterator[str]:
    """Of all experiments' runs. Whoever reads a damaged record names it."""
    for number in numbers(parent):
        with suppress(OSError, ValueError, KeyError, TypeError):
            yield from json.loads(read_bytes(f"{parent}/{number}/{RECORD}").decode())["keys"]


def recover_experiment(folder: Folder, key_of: Callable[[str], str]) -> Experiment:
    """From its table, for one whose record is damaged."""
    rows = StoredTables(folder).read("experiments").to_pylist()
    if not rows:
        raise DamagedFileError(folder.path / TABLE, "it is missing")
    name, created = rows[0]["name"], rows[0]["created"].replace(tzinfo=UTC)
    run_ids = tuple(row["run_id"] for row in rows)
    keys = tuple(map(key_of, run_ids))
    return Experiment(folder.path.name, name, created, run_ids, folder.path, keys)


def write_experiment(
    folder: Path, experiment: Experiment, origins: list[str | None], findings: pa.Table | None
) -> None:
    record = {
        "name": redact(experiment.name, {}),
        "created": experiment.created.isoformat(),
        "run_ids": experiment.run_ids,
        "keys": experiment.keys,
    }
    with atomic_file(folder / RECORD) as scratch:
        scratch.write_text(json.dumps(record), encoding="utf-8")
    rows = from_columns(
        "experiments",
        {"run_id": experiment.run_ids, "origin": origins},
        experiment=experiment.number,
        name=experiment.name,
        created=experiment.created.astimezone(UTC).replace(tzinfo=None),
    )
    tables = {"experiments": rows} | ({} if findings is None else {"findings": findings})
    (folder / f"{FACTS}{SUFFIX}").unlink(missing_ok=True)
    Folder(folder).put(
        FACTS, redacted(tables.items(), Secrets(environment={})), version=VERSION, also=[RECORD]
    )
