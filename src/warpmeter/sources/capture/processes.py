"""The processes view."""

from collections.abc import Iterator, Sequence

from warpmeter.collect.manifest import Manifest
from warpmeter.sources.capture.measurements import Process
from warpmeter.sources.capture.timeline import Timeline
from warpmeter.store.schemas import Piece, from_rows


def process_pieces(
    manifest: Manifest, processes: Sequence[Process], timeline: Timeline, **identity: object
) -> Iterator[Piece]:
    rows = []
    for process in processes:
        log = process.launches.log
        whose: dict[str, object] = {
            "process": process.launches.process,
            "rank": process.rank,
            "world_size": process.world_size,
            "throttle_reasons": manifest.conditions.throttle_reasons,
        }
        cards: dict[int | None, dict[str, object]] = {
            timeline.device(log, x["device"]): {
                "card": timeline.card(x),
                "sm_clock_hz": manifest.conditions.sm_clocks_hz.get(x["uuid"]),
            }
            for x in log.of("device")
        }
        rows += [whose | card | {"device": number} for number, card in cards.items()] or [whose]
    where = {"host": part.host, "part": part.number} if (part := manifest.part) else {}
    yield "processes", from_rows("processes", rows, **where, **identity)
