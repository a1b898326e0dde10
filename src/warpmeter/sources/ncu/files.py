"""From a file's bytes to its entries, whatever the layout."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from warpmeter.sources.ncu.csv_layouts import read_csv
from warpmeter.sources.ncu.csv_records import find_headers
from warpmeter.sources.ncu.export import Entry, ExportError, check_size, quoted
from warpmeter.sources.ncu.report_file import COMPRESSED_MAGIC, read_report
from warpmeter.sources.ncu.report_framing import REPORT_MAGIC
from warpmeter.sources.ncu.text_layout import read_text
from warpmeter.support.decoding import decode
from warpmeter.support.redaction import Secrets

# Twice what the details layout takes for a million values.
MAX_FILE_BYTES = 512 * 2**20

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\0\ufeff]")
_FIXED_SPACES = re.compile("[\u00a0\u2009\u202f]")
# Where the program's last output had no line end.
_HEADER_AFTER_OUTPUT = re.compile(r'(?<=[^\s,;])(?="ID","Process ID")')
_OTHER_FORMATS = {
    b"PK\x03\x04": ("a workbook or a zip archive", "Save the sheet as CSV, or unpack it."),
    b"\x1f\x8b": (
        "compressed with gzip",
        "Unpack it: zcat FILE | warpmeter import -, or tar xf FILE for a folder of traces.",
    ),
}
_FREE_FACTS = ("program", "process", "nvtx_path")
# `<domain>:name:payload type:payload:colour type:colour:message type:message`, in quotes.
_NVTX_RANGE = re.compile(r'"[^":]*:([^"]*?)(?::[^":]*){6}"')
_WHAT_IS_READ = "Give an .ncu-rep file, or what ncu prints on its details or raw page."
_TRACES = "Or give a trace: PyTorch's .json or .json.gz, or Nsight Systems' .sqlite."


@dataclass(frozen=True)
class Export:
    """The profiler's part of a file: none of the program's output or environment."""

    entries: list[Entry]
    errors: tuple[str, ...] = ()
    """The `==ERROR==` lines."""
    exact: bool = False
    """The values are a report's own numbers, which nobody printed."""


def load(path: Path) -> bytes:
    try:
        if path.stat().st_size <= MAX_FILE_BYTES:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        else:
            raise _too_large()
    except OSError as error:
        raise ExportError(None, str(error.strerror), _WHAT_IS_READ) from error
    if len(content) > MAX_FILE_BYTES:
        raise _too_large()
    return content


def _too_large() -> ExportError:
    return ExportError(
        None,
        f"larger than {MAX_FILE_BYTES >> 20} MiB, which is the limit for one file",
        "Export it in parts, or as: ncu --import FILE --csv --page raw --print-units base",
    )


def read_export(content: bytes) -> Export:
    if content.startswith((REPORT_MAGIC, COMPRESSED_MAGIC)):
        export = Export(_gather(read_report(content)), exact=True)
        if not export.entries:
            raise ExportError(None, "the report holds no launch, or is damaged", _WHAT_IS_READ)
        return _without_secrets(export, ())
    for magic, (kind, fix) in _OTHER_FORMATS.items():
        if content.startswith(magic):
            raise ExportError(None, f"the file is {kind}", fix)

    lines = _lines(content)
    headers = find_headers(lines)
    entries = _gather(read_csv(lines, headers)) if headers else []
    if not any(entry.readings for entry in entries):
        entries = _gather(read_text(lines))
    errors = _messages(lines, "==ERROR==")
    if any(entry.readings for entry in entries):
        return _without_secrets(Export(entries, errors), lines)

    if said := errors or _messages(lines, "==WARNING== No kernels"):
        raise ExportError(
            None,
            f"no metrics, and Nsight Compute said {quoted(said[0], 200)}",
            "Find the cause with: warpmeter doctor FILE",
        )
    if headers:
        raise ExportError(headers[0].record.line, "the table has no metrics", _WHAT_IS_READ)
    if any("metric name" in line.lower() for line in lines):
        raise ExportError(None, "the table has no 'Kernel Name' column", "Export it again.")
    cause = (
        "no Nsight Compute results or trace found"
        if "".join(lines).strip()
        else "the file is empty"
    )
    raise ExportError(None, cause, f"{_WHAT_IS_READ} {_TRACES}")


def _without_secrets(export: Export, lines: Sequence[str]) -> Export:
    """The program's output can name a secret that an error or a range repeats."""
    secrets = Secrets()
    secrets.learn("\n".join(line for line in lines if not line.startswith(('"', "    "))))
    hide = cache(secrets.hide)
    for entry in export.entries:
        entry.facts |= {name: hide(entry.facts[name]) for name in entry.facts.keys() & _FREE_FACTS}
    return replace(export, errors=tuple(map(hide, export.errors)))


def _gather(entries: Iterable[Entry]) -> list[Entry]:
    gathered, values = [], 0
    for entry in entries:
        values += len(entry.readings) or 1
        check_size(values)
        if ranges := entry.facts.pop("nvtx", None):
            entry.facts["nvtx_path"] = "/".join(_NVTX_RANGE.findall(ranges))
        gathered.append(entry)
    return gathered


def _lines(content: bytes) -> list[str]:
    text = unicodedata.normalize("NFC", decode(content))
    text = _FIXED_SPACES.sub(" ", _TERMINAL_CODES.sub("", text))
    text = _HEADER_AFTER_OUTPUT.sub("\n", text)
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _messages(lines: Iterable[str], start: str) -> tuple[str, ...]:
    """Without the quotes and empty cells that a spreadsheet adds to them."""
    found = (line[line.index(start) :].rstrip(' \t,;"') for line in lines if start in line)
    return tuple(dict.fromkeys(found))
