"""Reading the files, or the standard input, that a user hands to the doctor."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from warpmeter.support.decoding import decode
from warpmeter.support.errors import InputError
from warpmeter.support.redaction import Secrets

STANDARD_INPUT = "-"
# Far above any report. `scripts/benchmark doctor` times a log of this size.
MOST_BYTES = 10_000_000
# A log may hold a stray NUL. A program, an archive or an image has other controls beside it.
_BINARY = re.compile(r"\0[\x01-\x06]|[\x01-\x06]\0")


def read_texts(names: Sequence[str]) -> list[str]:
    texts, room = [], MOST_BYTES
    for name in dict.fromkeys(names):
        content = _read(name, room + 1)
        room -= len(content)
        if room < 0:
            raise InputError(
                f"{name}: the input is larger than {MOST_BYTES // 10**6} MB",
                "Pass the part around the failure, such as: tail -n 2000 LOG | warpmeter doctor -",
            )
        texts.append(_decode(name, content))
    if not any(map(str.strip, texts)):
        raise InputError(
            f"{', '.join(names)}: there is no text to read",
            "A program's errors go to standard error: save them too, as with > LOG 2>&1",
        )
    return list(Secrets().hide_all(texts))


def _read(name: str, size: int) -> bytes:
    if name == STANDARD_INPUT:
        return sys.stdin.buffer.read(size)
    try:
        with Path(name).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(
            f"{name}: {error.strerror}",
            "Name text files, or - for standard input. To trace a program, put -- before it.",
        ) from None


def _decode(name: str, content: bytes) -> str:
    text = decode(content)
    if "\0" in text and _BINARY.search(text):
        raise InputError(
            f"{name} is not a text file",
            f"Pass logs or source. To trace a program, put -- first: warpmeter doctor -- {name}",
        )
    return text.replace("\0", "")
