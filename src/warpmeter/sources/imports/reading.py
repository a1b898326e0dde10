"""Reads the files of one import, each with its own reader, into runs that are ready to keep."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from warpmeter import __version__
from warpmeter.sources.exported.reader import described_runs, read_exported
from warpmeter.sources.imports.kept import add_facts
from warpmeter.sources.imports.opening import Opened, opened
from warpmeter.sources.kineto.events import KinetoReader
from warpmeter.sources.ncu.export import NoWorkError
from warpmeter.sources.ncu.files import load
from warpmeter.sources.ncu.numbers import DecimalMark
from warpmeter.sources.ncu.run import ImportedFile, read_content
from warpmeter.sources.nsys.reader import read_nsys
from warpmeter.sources.traces.chrome import ChromeFile
from warpmeter.sources.traces.run import jobs, run_pieces
from warpmeter.sources.traces.trace import Trace
from warpmeter.support.errors import InputError
from warpmeter.support.findings import finding
from warpmeter.support.model import digest
from warpmeter.support.redaction import Secrets
from warpmeter.support.redaction.tables import redacted

_ENDINGS = (".gz", ".json", ".sqlite", ".trace", ".pt")
# `tensorboard_trace_handler` writes WORKER.TIME.pt.trace.json. Its worker is HOST_PID by default.
# vLLM's front end adds `.async_llm` to that, and its workers are named for their places in the job.
_VLLM_WORKER = re.compile(r"_?dp\d+_pp\d+_tp\d+\w*$")
_HOST = re.compile(r".+_(?=\d+(\.async_llm)?\.\d{10,19}\.pt\.trace\.json)")
# What differs between the traces of one job: a time, a date, or the count in `report2`.
_TIME = re.compile(
    r"[-_.]?(?<!\d)(?:\d{10,19}(?:\.\d+)?"
    r"|20\d\d[-_]?[01]\d[-_]?[0-3]\d(?:[-_T ]\d\d(?:[-_:.]?\d\d){1,2})?)(?!\d)"
)
_COUNTED = re.compile(
    r"(?<![a-z])(report|trace|profile|run|repeat|worker|step|iter(?:ation)?|epoch|activities)"
    r"[-_.]?\d+$"
)


@dataclass(frozen=True)
class TracedRun:
    key: str
    archive: Path


@dataclass(frozen=True)
class _Rank:
    trace: Trace
    name: str
    content_hash: str
    position: int


def read_files(
    paths: Sequence[Path], scratch: Path, source: str | None, decimal: DecimalMark | None
) -> list[ImportedFile | TracedRun]:
    """In the order of the files. The archives of traced runs are written into `scratch`."""
    runs: list[tuple[int, ImportedFile | TracedRun]] = []
    ranks: dict[str, _Rank] = {}
    seen = set()
    idle: dict[str, InputError] = {}
    for position, path in enumerate(paths):
        with opened(path) as file:
            if file.kind == "ncu":
                read = read_content(load(file.path), file.name, source=source, decimal=decimal)
                runs.append((position, read))
            elif (content := file.content_hash()) not in seen:
                seen.add(content)
                try:
                    trace = read_nsys(file.path) if file.kind == "nsys" else _read_chrome(file)
                except NoWorkError as error:
                    idle[_HOST.sub("", file.name)] = error.in_file(
                        str(path) if file.path == path else file.name
                    )
                    continue
                if isinstance(trace, Trace):
                    ranks[content] = _Rank(trace, file.name, content, position)
                else:
                    exported = _exported_runs(file, trace, content, scratch, source)
                    runs += [(position, run) for run in exported]
    every = list(ranks.values())
    if idle and not every:
        raise next(iter(idle.values()))
    for job in jobs([rank.trace for rank in every]):
        own = [every[position] for position in job]
        runs.append(
            (min(rank.position for rank in own), _traced_run(own, [*idle], scratch, source))
        )
    return [run for _, run in sorted(runs, key=lambda pair: pair[0])]


def _stem(name: str) -> str:
    """`step.pt.trace.json.gz` is `step`."""
    bare = name
    for ending in _ENDINGS:
        bare = bare.removesuffix(ending)
    return bare if bare not in ("", name) else Path(name).stem


def job_name(name: str) -> str:
    """The traces of one job get one name, which makes them repeats if they did the same work."""
    if _HOST.match(name):
        return "pytorch"
    bare = _TIME.sub("", _stem(name)).strip("-_.") or "trace"
    return _COUNTED.sub(r"\1", _VLLM_WORKER.sub("", bare) or "vllm")


def _read_chrome(file: Opened) -> Trace | list[dict[str, object]]:
    """PyTorch's trace, or the rows of `runs` if warpmeter wrote the file."""
    with file.text() as text:
        chrome, reader = ChromeFile(text), KinetoReader()
        batches = iter(chrome)
        first = next(batches, [])
        if not described_runs(chrome.header):
            for events in chain([first], batches):
                reader.add(events)
    return described_runs(chrome.header) or reader.finish(chrome.header)


def _exported_runs(
    file: Opened, rows: list[dict[str, object]], content: str, scratch: Path, source: str | None
) -> Iterator[TracedRun]:
    keys = [digest(content, source, __version__, position) for position in range(len(rows))]
    secrets = Secrets()
    with file.text() as text:
        for position, piece in read_exported(ChromeFile(text), rows, file.name, source):
            add_facts(scratch / keys[position], redacted([piece], secrets))
    return (TracedRun(key, scratch / key) for key in keys)


def _traced_run(
    ranks: Sequence[_Rank], idle: Sequence[str], scratch: Path, source: str | None
) -> TracedRun:
    if idle:
        more = f" and {len(idle) - 1} more" * (len(idle) > 1)
        ranks[0].trace.findings.append(finding("import-left-out", f"{idle[0]}{more}"))
    file, program = _HOST.sub("", ranks[0].name), job_name(ranks[0].name)
    # Earlier releases took the file's name as it was, and their runs are not to stand for this one.
    renamed = [program] * (program != _stem(ranks[0].name))
    key = digest([rank.content_hash for rank in ranks], source, __version__, *renamed, *idle)
    pieces = run_pieces([rank.trace for rank in ranks], program, file, source)
    add_facts(scratch / key, redacted(pieces, Secrets()))
    return TracedRun(key, scratch / key)
