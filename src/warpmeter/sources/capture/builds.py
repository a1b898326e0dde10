"""The builds view. Triton's tensors have exact sizes. Of other kernels, allocations are known."""

import json
from collections.abc import Iterator, Sequence

from warpmeter.collect.counting.launches import by_build, is_rejected
from warpmeter.collect.logs import Record
from warpmeter.collect.rows.process import Shape
from warpmeter.sources.capture.measurements import Measurements
from warpmeter.store.schemas import Piece, from_rows


def build_pieces(run: Measurements, **identity: object) -> Iterator[Piece]:
    known: dict[Shape, dict[str, object]] = {
        shape: dict.fromkeys(("argument_bytes", "read_bytes"), max(r["bytes"] for r in records))
        for shape, records in by_build(run.records("arguments")).items()
    }
    for shape, records in by_build(run.records("triton")).items():
        known[shape] = _of_triton(records)
    key = ("symbol", "grid", "block", "dynamic_shared_bytes", "registers")
    rows = [row | dict(zip(key, shape, strict=True)) for shape, row in known.items()]
    if rows:
        yield "builds", from_rows("builds", rows, **identity)


def _of_triton(records: Sequence[Record]) -> dict[str, object]:
    """Builds that look the same on the card keep the settings that they share."""
    used = [record for record in records if not record["tuning"]] or records
    first, sized = used[0], all("bytes" in record for record in used)
    shared = {
        name: value
        for name, value in first["settings"].items()
        if all(record["settings"].get(name) == value for record in used)
    }
    return {
        "argument_bytes": max(record["bytes"] for record in used) if sized else None,
        "read_bytes": max(record["read_bytes"] for record in used) if sized else None,
        "settings": json.dumps(shared),
        "file": first["file"],
        "line": first["line"],
        "rejected": is_rejected(records),
    }
