"""The launches view."""

from collections.abc import Iterator

import numpy as np

from warpmeter.collect.rows.arrays import take
from warpmeter.sources.capture.columns import Texts, integers, slices, triples
from warpmeter.sources.capture.measurements import Process
from warpmeter.sources.capture.operator_calls import OperatorCalls
from warpmeter.sources.capture.tags import Tags
from warpmeter.sources.capture.timeline import Timeline
from warpmeter.store.schemas import Piece, from_columns

NO_TIME = "records-lost"
# What only CUPTI's record of a kernel tells.
FROM_KERNEL = {
    "stream": "stream",
    "context": "context",
    "registers": "registers",
    "static_shared_bytes": "static_shared",
    "dynamic_shared_bytes": "dynamic_shared",
    "local_bytes": "local",
}


def launch_pieces(
    process: Process, timeline: Timeline, tags: Tags, **constants: object
) -> Iterator[Piece]:
    launches, log = process.launches, process.launches.log
    nests = log.rows.nests
    names, symbols, reasons = Texts(launches.names), Texts(launches.symbols), Texts([NO_TIME, None])
    paths = Texts("/".join(path) or None for path in nests.paths)
    operator_calls = OperatorCalls(process, tags)
    for piece in slices(len(launches)):
        form, ran = launches.form[piece], launches.kernel[piece] >= 0
        forms = take(launches.forms, form)
        calls = take(log.rows.launches, launches.call[piece])
        columns = {
            "launch": np.arange(piece.start, piece.stop) + launches.first,
            "kernel": names.at(form),
            "symbol": symbols.at(form),
            "grid": triples(forms["grid"]),
            "block": triples(forms["block"]),
            "cluster": triples(forms["cluster"], forms["cluster"][:, 0] > 0),
            "device": timeline.devices(log, forms["device"]),
            "nvtx": paths.at(nests.path[calls["nest"]]),
            "in_scope": process.in_scope[piece],
            "selected": process.selected[piece],
            "in_graph": launches.in_graph[piece],
            "reason": reasons.at(launches.timed[piece].astype(np.int8)),
            **{column: integers(forms[field], ran) for column, field in FROM_KERNEL.items()},
            **timeline.times(take(log.rows.kernels, launches.kernel[piece])),
            **timeline.queued_by(calls),
            **operator_calls.columns(piece),
        }
        whose = {"process": launches.process, "rank": process.rank}
        yield "launches", from_columns("launches", columns, **whose, **constants)
    yield from operator_calls.pieces(**constants)
