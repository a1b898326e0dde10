"""A capture: the record of one run, as a zip file.

manifest.json        what was asked, on what, and how each pass ended
pass-N/PID.jsonl     the collector's log of each process
pass-N/PID.NAME      its rows, from format 2 on
pass-N/std*.txt      the end of what the program printed
parts/N.zip          in place of the passes, a capture for each part of a job
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Literal

from pydantic import ValidationError

from warpmeter import __version__
from warpmeter.collect.capture_secrets import is_output, without_secrets
from warpmeter.collect.job.launchers import JobPart
from warpmeter.collect.logs import ProcessLog, parse_logs
from warpmeter.collect.manifest import CAPTURE_FORMAT, Manifest
from warpmeter.collect.request import Request, Source
from warpmeter.support.atomic import atomic_file
from warpmeter.support.errors import InputError
from warpmeter.support.findings import Finding
from warpmeter.support.model import digest
from warpmeter.support.redaction import Secrets

MANIFEST = "manifest.json"
# Unpacked. A million launches take 64 MB in the timing pass, whose rows are read into memory.
LARGEST_CAPTURE_BYTES = 16 << 30
CHUNK_BYTES = 1 << 20
# zipfile reports a damaged header as whatever its parser happens to run into.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class DamagedCaptureError(InputError):
    def __init__(self, path: Path, why: object) -> None:
        super().__init__(
            f"the capture {path} is damaged: {why}",
            "Restore it from a copy, or delete it and collect again.",
        )


class Capture:
    """Its files are unpacked as they are read."""

    def __init__(
        self, path: Path, manifest: Manifest, files: Mapping[str, bytes] | zipfile.ZipFile
    ) -> None:
        self.path = path
        self.manifest = manifest
        names = files.namelist() if isinstance(files, zipfile.ZipFile) else files
        self.names = tuple(name for name in names if name != MANIFEST)
        self._files = files
        self._timing: tuple[ProcessLog, ...] | None = None

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """A file is checked against its checksum only once it is read to its end."""
        files = self._files
        try:
            with (
                files.open(name) if isinstance(files, zipfile.ZipFile) else io.BytesIO(files[name])
            ) as file:
                yield file
        except _UNREADABLE as error:
            raise DamagedCaptureError(self.path, f"{name} cannot be read ({error})") from None

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def files(self) -> dict[str, Iterable[bytes]]:
        """Each is unpacked as its chunks are asked for."""

        def chunks(name: str) -> Iterator[bytes]:
            with self.open(name) as file:
                yield from iter(partial(file.read, CHUNK_BYTES), b"")

        return {name: chunks(name) for name in self.names}

    def secrets(self) -> Secrets:
        """Those that its command and its output name. Only an earlier release left any."""
        secrets = Secrets(self.manifest.command, self.manifest.request.check, environment={})
        for name in filter(is_output, self.names):
            secrets.learn(self.read(name).decode(errors="replace"))
        return secrets

    def logs(self, pass_number: int) -> tuple[ProcessLog, ...]:
        """Only the timing pass's stay in memory."""
        if pass_number == 0 and self._timing is not None:
            return self._timing
        folder = f"{pass_folder(pass_number)}/"
        names = (name.removeprefix(folder) for name in self.names if name.startswith(folder))
        try:
            logs = parse_logs(names, lambda name: self.open(folder + name))
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise DamagedCaptureError(self.path, f"a log cannot be read ({error})") from None
        if pass_number == 0:
            self._timing = logs
        return logs


Reader = Callable[[Capture], None]


def pass_folder(number: int) -> str:
    return f"pass-{number}"


def new_run_id() -> str:
    return os.urandom(8).hex()


def read_capture(path: Path, content: bytes | None = None) -> Capture:
    """With its `content`, the path only names it."""
    if content is None:
        path.open("rb").close()  # One that is absent or forbidden is not damaged.
    try:
        archive = zipfile.ZipFile(path if content is None else io.BytesIO(content))
        if sum(entry.file_size for entry in archive.infolist()) > LARGEST_CAPTURE_BYTES:
            raise InputError(
                f"the capture {path} unpacks to over {LARGEST_CAPTURE_BYTES >> 30} GiB",
                "Collect fewer launches, with --duration or with --count and --kill.",
            )
        # Opening compares a file's two names. With one of them damaged, it would just be missed.
        for entry in archive.infolist():
            archive.open(entry).close()
        text = archive.read(MANIFEST)
        version = int(json.loads(text)["format"])
    except KeyError:
        raise DamagedCaptureError(path, "it has no manifest") from None
    except (*_UNREADABLE, TypeError) as error:
        raise DamagedCaptureError(path, error) from None
    if version > CAPTURE_FORMAT:
        raise InputError(
            f"the capture {path} has format {version}, and this warpmeter reads {CAPTURE_FORMAT}",
            "Upgrade warpmeter.",
        )
    try:
        return Capture(path, Manifest.model_validate_json(text), archive)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise DamagedCaptureError(path, f"manifest, {where}: {first['msg']}") from None


def write_capture(
    destination: Path,
    manifest: Manifest,
    files: Mapping[str, bytes | Iterable[bytes]],
    secrets: Secrets | None = None,
    meanwhile: Reader | None = None,
) -> None:
    """A file is given whole, or in chunks. `secrets` are those that the capture does not name.

    `meanwhile` reads the capture in memory, while a thread packs it.
    """
    manifest, redacted = without_secrets(manifest, files, secrets or Secrets())
    text, files = manifest.model_dump_json(indent=1), {**files, **redacted}
    if not meanwhile:
        _pack(destination, text, files)
        return
    whole = {name: x if isinstance(x, bytes) else b"".join(x) for name, x in files.items()}
    with ThreadPoolExecutor(1) as thread:
        packed = thread.submit(_pack, destination, text, whole)
        try:
            meanwhile(Capture(destination, Manifest.model_validate_json(text), whole))
        finally:
            packed.result()


def _pack(destination: Path, manifest: str, files: Mapping[str, bytes | Iterable[bytes]]) -> None:
    with (
        atomic_file(destination) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(MANIFEST, manifest)
        for name, content in files.items():
            # As a ZipInfo, what is packed already is stored as it is.
            entry = zipfile.ZipInfo(name) if name.endswith(".zip") else name
            with archive.open(entry, "w", force_zip64=True) as file:
                file.writelines([content] if isinstance(content, bytes) else content)


def write_not_run(
    request: Request,
    status: Literal["skipped", "failed"],
    findings: Sequence[Finding],
    destination: Path,
    source: Source | None = None,
    secrets: Secrets | None = None,
    part: JobPart | None = None,
) -> None:
    """The capture of a cell that cannot exist, or whose program could not be built or started."""
    manifest = Manifest(
        warpmeter=__version__,
        run_id=new_run_id(),
        created=datetime.now(UTC),
        request=request,
        source=source or Source(),
        not_run=status,
        findings=tuple(findings),
        part=part,
    )
    write_capture(destination, manifest, {}, secrets)


def copy_as_recorded(
    recording: Path, request: Request, destination: Path, secrets: Secrets | None = None
) -> None:
    """Lets a recording stand for a cell. It keeps its own provenance, and says what it is."""
    capture = read_capture(recording)
    original = capture.manifest
    names = {"program": request.cell.program, "params": request.cell.params}
    cell = original.request.cell.model_copy(update=names)
    manifest = original.model_copy(
        update={
            "origin": "recorded",
            "run_id": digest(original.run_id, request),
            "request": original.request.model_copy(update={"cell": cell, "repeat": request.repeat}),
        }
    )
    write_capture(destination, manifest, capture.files(), secrets)
