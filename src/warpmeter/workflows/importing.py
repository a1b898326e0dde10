"""Importing files into a results folder, as one experiment."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from warpmeter.analyses.views import Views
from warpmeter.hardware.devices.source import lasting_name
from warpmeter.sources.imports.kept import keep_facts, keep_profile, kept_facts
from warpmeter.sources.imports.reading import TracedRun, job_name, read_files
from warpmeter.sources.ncu.numbers import DecimalMark
from warpmeter.store.results import Experiment, Results
from warpmeter.support.errors import InputError
from warpmeter.support.redaction import as_text, redact

# What `torch.profiler.tensorboard_trace_handler` and `nsys export` leave in a folder.
_IN_FOLDERS = ("*.json", "*.json.gz", "*.sqlite")


def import_files(
    paths: Sequence[str | os.PathLike[str]],
    results: Results,
    *,
    source: str | None = None,
    decimal: DecimalMark | None = None,
    name: str | None = None,
) -> Experiment:
    """Stores nothing unless every file can be read. `source` is the device they came from."""
    if not paths:
        raise InputError("no file to import", "Name one or more profiles or traces.")
    files = [file for path in paths for file in _files(Path(path))]
    source = lasting_name(source) if source else None
    keys = []
    with TemporaryDirectory(prefix="warpmeter-import-") as scratch:
        for read in read_files(files, Path(scratch), source, decimal):
            if isinstance(read, TracedRun):
                keep_facts(results, read.key, read.archive)
                results.write_run(read.key, kept_facts(results, read.key))
                keys.append(read.key)
                continue
            for position, tables in enumerate(read.runs):
                keys.append(keep_profile(results, read, position))
                results.write_run(keys[-1], tables)
    first = "stdin" if str(paths[0]) == "-" else as_text(Path(paths[0]).absolute().name)
    experiment = results.add_experiment(redact(name or job_name(first)), keys, always_new=True)
    Views(results, experiment).refresh()
    return experiment


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if traces := sorted(file for pattern in _IN_FOLDERS for file in path.glob(pattern)):
        return traces
    raise InputError(
        f"{path}: the folder holds no trace ({', '.join(_IN_FOLDERS)})", "Name the files in it."
    )
