"""The tables of one run or experiment. They come in parts, each with a receipt.

    facts           VIEW.parquet          what a source recorded
    answers-NAME    VIEW.parquet          what the analysis NAME made of it,
                    VIEW.by-NAME.parquet  and the rows that it adds to another's view
    added-NAME      VIEW.NAME.parquet     what a user added, such as a projection

A view with no rows has no file. Each file appears by one rename, and the receipt comes last. A
folder is listed and changed under its lock.
"""

import ctypes
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from warpmeter.store.locks import locked
from warpmeter.store.parquet import DamagedFileError, TableWriter, describe, read_pieces, read_table
from warpmeter.store.receipts import SUFFIX, Receipt, Seal, checksum, layout_of, read_receipt
from warpmeter.store.schemas import SCHEMAS, Schemas
from warpmeter.store.staging import staged
from warpmeter.support.progress import with_progress

Pieces = Mapping[str, pa.Table] | Iterable[tuple[str, pa.Table]]
"""Tables by view. A view may come in many pieces."""

FACTS = "facts"
ANSWERS = "answers-"
ADDED = "added-"
RUNS_FILE = "runs.parquet"
# What every experiment has.
RECORD, TABLE = "experiment.json", "experiments.parquet"
# After fewer rows, the memory to return is not worth the time to get it back.
_MANY_ROWS = 1_000_000


def view_of(name: str) -> str:
    return name.partition(".")[0]


def _adder(name: str) -> str | None:
    """The analysis that added the file's rows to another's view."""
    middle = name.split(".")[1]
    return ANSWERS + middle.removeprefix("by-") if middle.startswith("by-") else None


class Folder:
    """What it holds is read once, and again if a file turns out to have changed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.reload()

    def reload(self) -> None:
        with locked(self.path):
            try:
                present = os.listdir(self.path)  # noqa: PTH208 (speed)
            except (FileNotFoundError, NotADirectoryError):
                present = []
            self.receipts = {
                name.removesuffix(SUFFIX): receipt
                for name in sorted(present)
                if name.endswith(SUFFIX) and (receipt := read_receipt(f"{self.path}/{name}"))
            }
        self._present = {name for name in present if name.endswith(".parquet")}
        self._is_experiment = RECORD in present
        self._checked: dict[str, Seal] = {}
        self._index()

    @property
    def row(self) -> Mapping[str, Any] | None:
        """The run's row as its receipt has it. None for facts that need an upgrade."""
        return self.receipts[FACTS].row if FACTS in self.receipts else None

    def names(self, view: str | None = None, without: Collection[str] = ()) -> list[str]:
        """The files that should be there, of one view or all, but for those of some parts."""
        names = self._present.union(self._owners) if view is None else self._by_view.get(view, ())
        if FACTS not in self.receipts:
            names = {*names, *(n for n in self._implied(view) if view in (None, view_of(n)))}
        return sorted(
            (name for name in names if (self._owners.get(name) or _adder(name)) not in without),
            key=lambda name: (name.count("."), name),
        )

    def without_receipt(self) -> list[str]:
        return self.names(without=self.receipts)

    def original_names(self) -> list[str]:
        """The files that no analysis can make again."""
        answers = [part for part in self.receipts if part.startswith(ANSWERS)]
        return [n for n in self.names(without=answers) if view_of(n) in SCHEMAS and not _adder(n)]

    def check(self, name: str) -> Seal:
        """Reads the file whole. Raises DamagedFileError."""
        if name not in self._checked:
            try:
                seal = self._seal(name)
            except DamagedFileError:
                with locked(self.path):  # Another command may have replaced it.
                    self.reload()
                    seal = self._seal(name)
            self._checked[name] = seal
        return self._checked[name]

    def damage(self, names: Iterable[str]) -> Iterator[DamagedFileError]:
        for name in names:
            try:
                self.check(name)
            except DamagedFileError as error:
                yield error

    def put(
        self,
        part: str,
        pieces: Pieces,
        schemas: Schemas = SCHEMAS,
        file_name: Callable[[str], str] = "{}.parquet".format,
        *,
        version: int = 0,
        inputs: Callable[[], str] = str,
        also: Iterable[str] = (),
    ) -> None:
        """Replaces a part, and vouches for the files `also`. If `pieces` raises, all stays."""
        with staged(self.path) as scratch:
            durable = not part.startswith(ANSWERS)
            files = _write(scratch, pieces, schemas, file_name, durable)
            kept = {name: self.check(name) for name in also}
            row = None
            if RUNS_FILE in files | kept:
                row = _row((scratch if RUNS_FILE in files else self.path) / RUNS_FILE)
            receipt = Receipt(version, inputs(), files | kept, row)
            (scratch / f"{part}{SUFFIX}").write_text(receipt.text(), encoding="utf-8")
            with locked(self.path):
                stale = {file_name(view) for view in schemas} & self._present
                self.take(scratch, part, receipt, stale)

    def take(self, source: Path, part: str, receipt: Receipt, stale: Iterable[str]) -> None:
        """Moves a part in. If this is cut short, no receipt calls its whole files damaged."""
        own = (name for name in stale if self._owners.get(name, part) == part)
        gone = [name for name in own if name not in receipt.files]
        moved = receipt.files.keys() & os.listdir(source)  # noqa: PTH208
        if moved or gone:
            self.remove([f"{part}{SUFFIX}"])
        # The runs file marks a folder as finished.
        for name in sorted(moved, key=lambda name: name == RUNS_FILE):
            (source / name).replace(self.path / name)
        self.remove(gone)
        (source / f"{part}{SUFFIX}").replace(self.path / f"{part}{SUFFIX}")
        self.receipts[part] = receipt
        self._present.update(moved)
        self._checked.update(receipt.files)
        self._index()

    def remove(self, names: Iterable[str]) -> None:
        for name in list(names):
            (self.path / name).unlink(missing_ok=True)
            self._present.discard(name)
        self._index()

    def drop(self, part: str) -> None:
        """The receipt goes last, so that it tells of any file that is left."""
        self.remove([*self.receipts.pop(part).files, f"{part}{SUFFIX}"])

    def _index(self) -> None:
        self._owners = {name: part for part, one in self.receipts.items() for name in one.files}
        by_view: dict[str, list[str]] = {}
        for name in self._present.union(self._owners):
            by_view.setdefault(view_of(name), []).append(name)
        self._by_view = by_view  # Whole, since other threads read it meanwhile.

    def _seal(self, name: str) -> Seal:
        try:
            found = checksum(f"{self.path}/{name}")
        except FileNotFoundError:
            raise DamagedFileError(self.path / name, "it is missing") from None
        if not (part := self._owners.get(name)):
            return _inspect(self.path / name, found)
        if (seal := self.receipts[part].files[name]).checksum != found:
            raise DamagedFileError(self.path / name, "it has changed since it was written")
        return seal

    def _implied(self, view: str | None) -> list[str]:
        """The first release wrote no receipts, but a run's row tells of some of its tables."""
        if self._is_experiment:
            return [TABLE]
        tells = {"launches": "launches", "metrics": "ranges", "findings": "reason"}
        if RUNS_FILE not in self._present or view not in (None, *tells):
            return []
        try:
            (row,) = read_table(self.path / RUNS_FILE, list(tells.values())).to_pylist()
        except DamagedFileError:
            return []
        return [f"{name}.parquet" for name, column in tells.items() if row.get(column)]


def _row(path: Path) -> dict[str, Any]:
    row = read_table(path).to_pylist()[0]
    return {name: value for name, value in row.items() if value is not None}


def _inspect(path: Path, found: int) -> Seal:
    """A file without a receipt has the checksums of its pages."""
    if path.suffix != ".parquet":
        return Seal(found, 0, 0)
    rows, columns = describe(path)
    known = SCHEMAS.get(view_of(path.name))
    if sum(map(len, read_pieces(path))) != rows or (known and set(columns) - set(known.names)):
        raise DamagedFileError(path, "its footer does not fit its view")
    return Seal(found, rows, layout_of(columns))


def _return_memory() -> None:
    """The allocators keep what the pieces took, where the next part's large arrays do not fit."""
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)


def _write(
    folder: Path, pieces: Pieces, schemas: Schemas, file_name: Callable[[str], str], durable: bool
) -> dict[str, Seal]:
    writers: dict[str, TableWriter] = {}
    rows: Counter[str] = Counter()
    each = pieces.items() if isinstance(pieces, Mapping) else pieces
    with ExitStack() as open_files:
        for view, table in with_progress(each, "writing tables", size=lambda one: len(one[1])):
            if not len(table):
                continue
            if view not in writers:
                writers[view] = TableWriter(folder / file_name(view), schemas[view])
                open_files.callback(writers[view].close)
            writers[view].add(table)
            rows[view] += len(table)
        for writer in writers.values():
            writer.finish(durable=durable)
    if rows.total() > _MANY_ROWS:
        _return_memory()
    return {
        file_name(view): Seal(checksum(folder / file_name(view)), n, layout_of(schemas[view].names))
        for view, n in rows.items()
    }
