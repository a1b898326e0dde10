"""Readies the taggers' files for the capture, and says where a tagger could not do its work."""

import json
from pathlib import Path

from warpmeter.collect.logs import LOG_SUFFIX
from warpmeter.collect.python.startup._warpmeter.owners import short_file
from warpmeter.collect.python.tags import INPUTS_SUFFIX, TAGS_SUFFIX, USES_SUFFIX, Record, records
from warpmeter.support.findings import Finding, finding

PLACES_SUFFIX = ".places"
CODES = {
    "python": "python-not-attached",
    "headers": "python-no-headers",
    "compiler": "python-not-compiled",
    "operators": "python-no-operators",
    "compiled": "python-compiled-unnamed",
}


def finish_tag_files(folder: Path, cwd: Path) -> list[Finding]:
    """Only the processes that used CUDA keep their file."""
    for path in folder.glob(f"*{PLACES_SUFFIX}"):
        with path.with_suffix(TAGS_SUFFIX).open("ab") as file:
            file.write(path.read_bytes().partition(b"\0")[0])
        path.unlink()
    files = {path.stem: list(records(path.read_bytes())) for path in folder.glob(f"*{TAGS_SUFFIX}")}
    used = {path.stem for path in folder.glob(f"*{LOG_SUFFIX}")}
    for process, own in files.items():
        path = folder / f"{process}{TAGS_SUFFIX}"
        if process in used:
            path.write_text("".join(json.dumps(_shortened(one, cwd)) + "\n" for one in own))
        else:
            for suffix in (TAGS_SUFFIX, USES_SUFFIX, INPUTS_SUFFIX):
                path.with_suffix(suffix).unlink(missing_ok=True)

    def attached_itself(process: str) -> bool:
        return any(one["type"] in ("attached", "problem") for one in files.get(process, ()))

    # A forked process inherits its tagger, and any problem with it is in its parent's file.
    asked = used if all(map(attached_itself, used)) else files
    problems = {
        CODES[one["part"]]: one["why"]
        for process in sorted(asked)
        for one in files[process]
        if one["type"] == "problem"
    }
    # A compiler's worker starts CUDA too, with a PYTHONPATH of its own, and launches nothing.
    launched = {path.stem for path in folder.glob("*.launches")}
    if missing := launched - set(files):
        problems.setdefault(
            CODES["python"],
            f"{len(missing)} of the {len(launched)} processes that launched kernels ran no Python "
            "that reads PYTHONPATH",
        )
    return [finding(code, why) for code, why in problems.items()]


def _shortened(record: Record, cwd: Path) -> Record:
    for place in (record, *record.get("nodes", {}).values()):
        if "file" in place:
            place["file"] = short_file(place["file"], str(cwd.resolve()))
    return record
