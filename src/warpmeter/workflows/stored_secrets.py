"""The files of a results folder in which an earlier release left a secret, and their repair.

Tables and reports are not among them: those lose their secrets when they are first read.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from warpmeter.collect.capture import read_capture, write_capture
from warpmeter.collect.capture_secrets import holds_secret
from warpmeter.sources.imports.kept import kept_secret, remove_kept_secrets
from warpmeter.store.results import Results
from warpmeter.support.atomic import atomic_file
from warpmeter.support.errors import WarpmeterError
from warpmeter.support.redaction import Secrets

# What a build printed, and what a command that failed left of its jobs.
_LOGS = ("builds/*/build.log", "builds/*/build.json", "jobs/*/*")


class Holder(NamedTuple):
    path: Path
    redact: Callable[[], None]


def holders(results: Results, keys: Iterable[str]) -> Iterator[Holder]:
    """Among the runs' files and the logs. What is damaged is passed over."""
    for key in keys:
        with suppress(WarpmeterError, OSError):
            yield from _of_run(results, key)
    secrets = Secrets()
    for path in (path for pattern in _LOGS for path in results.root.glob(pattern)):
        if _holds(path, secrets):
            yield Holder(path, partial(_redact_text, path, secrets))


def _of_run(results: Results, key: str) -> Iterator[Holder]:
    if (path := results.capture_path(key)).exists():
        capture, secrets = read_capture(path), Secrets(environment={})
        if holds_secret(manifest := capture.manifest, capture.names, capture.open):
            yield Holder(path, partial(write_capture, path, manifest, capture.files(), secrets))
    elif kept := kept_secret(results, key):
        yield Holder(kept, partial(remove_kept_secrets, results, key))


def _holds(path: Path, secrets: Secrets) -> bool:
    """An enciphered job file is no text."""
    try:
        text = path.read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        return False
    return secrets.hide(text) != text


def _redact_text(path: Path, secrets: Secrets) -> None:
    (text,) = secrets.hide_all([path.read_text(encoding="utf-8")])
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
