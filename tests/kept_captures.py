"""Copies a capture to keep as a fixture, without the folders of the machine that made it."""

import re
from pathlib import Path

from warpmeter.collect.capture import read_capture, write_capture
from warpmeter.collect.counting.regions import source_name
from warpmeter.collect.counting.regions_cubin import Cubin
from warpmeter.collect.manifest import Manifest

# Padded to each folder's length, since a cubin finds its strings by their offsets. A shorter
# folder, such as /usr, is every machine's.
NEUTRAL = b"/host"


def neutralized(content, folders):
    names = sorted((bytes(Path(folder)) for folder in folders), key=len, reverse=True)
    for name in (name for name in names if len(name) >= len(NEUTRAL)):
        content = re.sub(re.escape(name) + rb"(?![\w.-])", NEUTRAL.ljust(len(name), b"_"), content)
    return content


def copy_neutralized(path, destination, folders):
    if path.suffix != ".zip":
        destination.write_bytes(neutralized(path.read_bytes(), folders))
        return
    capture = read_capture(path)
    # A source is filed under the path that its cubin gives it.
    renamed = {
        source_name(file.path): source_name(neutralized(file.path.encode(), folders).decode())
        for name in capture.names
        if name.endswith(".cubin")
        for file in Cubin(capture.read(name)).files
    }
    files = {renamed.get(n, n): neutralized(capture.read(n), folders) for n in capture.names}
    manifest = neutralized(capture.manifest.model_dump_json().encode(), folders)
    write_capture(destination, Manifest.model_validate_json(manifest), files)
