"""Writes the trace of an experiment's runs."""

import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from warpmeter.analyses.views import Views
from warpmeter.outputs.aligned import on_one_clock
from warpmeter.outputs.trace.events import RunEvents
from warpmeter.outputs.trace.tracks import Tracks
from warpmeter.sources.exported.layout import FORMAT, HEADER, OURS
from warpmeter.store.schemas import from_rows
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.stored import StoredRun
from warpmeter.support.atomic import atomic_file
from warpmeter.support.errors import InputError
from warpmeter.support.redaction.tables import without_homes

# Level 9 takes four times as long, for a file that is a fifth smaller.
GZIP_LEVEL = 3
RUNS_NAMED = 5


def write_trace(views: Views, path: Path, run_ids: Sequence[str]) -> None:
    if not path.name.endswith((".json", ".json.gz")):
        raise InputError(f"{path} is no name for a trace", "End it with .json or .json.gz.")
    known = views.table("runs", columns=["run_id"])["run_id"].to_pylist()
    runs = [_facts(views, run_id, known) for run_id in dict.fromkeys(run_ids)]
    if not any(map(_has_timeline, runs)):
        raise InputError(
            "there is no timeline to export: no launch has a start time",
            "An import of counters alone has none. Make one with: warpmeter profile -- COMMAND",
        )
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        if path.suffix == ".gz":
            with gzip.GzipFile(path.stem, "wb", GZIP_LEVEL, file) as packed:
                packed.writelines(_lines(views, runs))
        else:
            file.writelines(_lines(views, runs))


def _facts(views: Views, run_id: str, known: Sequence[str | None]) -> StoredRun:
    if run_id in known and (run := views.facts(run_id)):
        return on_one_clock(views, run)
    listed = ", ".join(map(str, known[:RUNS_NAMED])) + ", ..." * (len(known) > RUNS_NAMED)
    raise InputError(
        f"the experiment has no readable run {run_id!r}",
        f"Choose with --run from: {listed}" if known else "Repair it with: warpmeter rebuild",
    )


def _has_timeline(run: StoredRun) -> bool:
    starts = (part["start_ns"] for view in WORK_VIEWS for part in run.batches(view, ["start_ns"]))
    return any(start.null_count < len(start) for start in starts)


def _lines(views: Views, runs: Sequence[StoredRun]) -> Iterator[bytes]:
    rows = without_homes(from_rows("runs", [run.row for run in runs])).to_pylist()
    ours = json.dumps({OURS: {"format": FORMAT, "runs": rows}}, default=str)
    yield f'{{"displayTimeUnit":"ns","{HEADER}":{ours},\n"traceEvents":[\n'.encode()
    tracks = Tracks()
    for position, (run, row) in enumerate(zip(runs, rows, strict=True)):
        prefix = f"{row['program']} {row['run_id']}: " if len(runs) > 1 else ""
        answers = views.run(row["run_id"], "gaps")
        gaps = on_one_clock(views, answers).batches("gaps") if answers else ()
        yield from RunEvents(run, position, tracks, prefix).lines(gaps)
    yield ",\n".join(tracks.events()).encode() + b"\n]}\n"
