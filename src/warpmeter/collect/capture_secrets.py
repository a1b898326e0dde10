"""The texts of a capture that can hold a secret: its commands, output, ranges and sources."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import IO

from warpmeter.collect.manifest import Manifest
from warpmeter.support.redaction import Secrets

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]

_OUTPUT, _SOURCE, _LOGS = ".txt", ".source", (".jsonl", ".tags")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# What a program chose to say in a log: a range's name, in formats 2 and 1, and an exception.
_FREE_TEXTS = re.compile(
    rf'("(?:nvtx","id":\d+,"name":|nvtx":\[|why": ?))({_STRING}(?:,{_STRING}(?!:))*)'
)


def is_output(name: str) -> bool:
    return name.endswith(_OUTPUT)


def holds_secret(manifest: Manifest, names: Iterable[str], opened: Opener) -> bool:
    """Of a log, which can be very long, only the free texts are kept in memory."""
    files = {}
    for name in (name for name in names if name.endswith((_OUTPUT, _SOURCE, *_LOGS))):
        with opened(name) as file:
            files[name] = _free_texts(file) if name.endswith(_LOGS) else file.read()
    return without_secrets(manifest, files, Secrets(environment={})) != (manifest, files)


def _free_texts(log: IO[bytes]) -> bytes:
    found: dict[str, None] = {}
    while block := log.read(1 << 20) + log.readline():
        if b'nvtx"' in block or b'why"' in block:
            text = block.decode(errors="surrogateescape")
            found |= dict.fromkeys(one[0] for one in _FREE_TEXTS.finditer(text))
    return "\n".join(found).encode(errors="surrogateescape")


def without_secrets(
    manifest: Manifest, files: Mapping[str, bytes | Iterable[bytes]], secrets: Secrets
) -> tuple[Manifest, dict[str, bytes]]:
    """The manifest, and those of the files that are text."""
    texts = {
        name: (each if isinstance(each, bytes) else b"".join(each)).decode(errors="surrogateescape")
        for name, each in files.items()
        if name.endswith((_OUTPUT, _SOURCE, *_LOGS))
    }
    for command in (manifest.command, manifest.request.check, manifest.source.flags):
        secrets.learn_command(command)
    for name, text in texts.items():
        if not name.endswith(_LOGS):
            secrets.learn(text, code=name.endswith(_SOURCE))
    logs = {name: _log(text, secrets) for name, text in texts.items() if name.endswith(_LOGS)}
    for name in texts.keys() - logs.keys():
        texts[name] = secrets.hide(texts[name], code=name.endswith(_SOURCE))
    hidden = {name: text.encode(errors="surrogateescape") for name, text in (texts | logs).items()}
    return _manifest(manifest, secrets), hidden


def _log(text: str, secrets: Secrets) -> str:
    lists = list({found[2] for found in _FREE_TEXTS.finditer(text)})
    try:
        strings = json.loads("[" + ",".join(f"[{one}]" for one in lists) + "]", strict=False)
    except ValueError:
        return secrets.hide(text)  # Its reader says that it is damaged.
    said = [string for own in strings for string in own]
    if secrets.hide_all(said) == said:
        return text
    hidden = {
        one: ",".join(json.dumps(secrets.hide(string), ensure_ascii=False) for string in own)
        for one, own in zip(lists, strings, strict=True)
    }
    return _FREE_TEXTS.sub(lambda found: found[1] + hidden[found[2]], text)


def _manifest(manifest: Manifest, secrets: Secrets) -> Manifest:
    request, source, cell = manifest.request, manifest.source, manifest.request.cell
    names = {"program": secrets.hide(cell.program), "params": secrets.hide_params(cell.params)}
    asked = {"cell": cell.model_copy(update=names), "check": secrets.hide_command(request.check)}
    if nvtx := request.selection.nvtx:
        asked["selection"] = request.selection.model_copy(update={"nvtx": secrets.hide(nvtx)})
    findings = (replace(one, evidence=secrets.hide(one.evidence)) for one in manifest.findings)
    return manifest.model_copy(
        update={
            "command": secrets.hide_command(manifest.command),
            "request": request.model_copy(update=asked),
            "source": source.model_copy(update={"flags": secrets.hide_command(source.flags)}),
            "findings": tuple(findings),
        }
    )
