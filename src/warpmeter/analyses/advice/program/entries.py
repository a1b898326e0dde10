"""The advice about a whole program."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warpmeter.analyses.advice.diagnosis import WORTH_FIXING
from warpmeter.analyses.advice.entry import Entry
from warpmeter.analyses.advice.program.causes import causes, framework_of, program_fix
from warpmeter.analyses.advice.program.libraries import find_kinds, library_waste
from warpmeter.analyses.advice.program.waiting import Waiting
from warpmeter.analyses.advice.program.waste import Scope, Waste
from warpmeter.hardware.devices.device import Device
from warpmeter.store.stored import StoredRun

# No fix of one cause leaves less of a program than this.
_LEAST_LEFT = 0.02


def program_entries(
    run: StoredRun,
    shapes: Sequence[Mapping[str, Any]],
    scopes: Sequence[Scope],
    device: Device | None,
) -> Iterator[Entry]:
    """At most one for each cause."""
    if not scopes[0].busy_ns or not scopes[0].launches:
        return
    found, waiting, scope = find_kinds(run, shapes), Waiting(run, scopes[1], device), scopes[1]

    def wastes(own: Scope) -> list[Waste]:
        return [*library_waste(found, own, waiting.eager_ns(own), run.row), *waiting.wastes(own)]

    by_size = sorted(zip(*map(wastes, scopes), strict=True), key=lambda ends: ends[1].ns)
    for ends in {ends[1].code: ends for ends in by_size}.values():
        waste, pairs = ends[1], list(zip(ends, scopes, strict=True))
        least, likely = causes()[waste.code]["shares"]
        low, saving, high = (
            min(share, 1 - _LEAST_LEFT)
            for share in (
                least * min(one.ns / own.ns for one, own in pairs),
                likely * waste.ns / scope.ns,
                max((one.ns + one.more_ns) / own.ns for one, own in pairs),
            )
        )
        if saving >= WORTH_FIXING:
            yield Entry(
                kernel=None,
                code=waste.code,
                saving=saving,
                low=low,
                high=high,
                evidence=waste.evidence,
                fix=program_fix(waste.code, waste.variant, framework_of(run, shapes)),
                file=waste.file,
                line=waste.line,
                saved_ns=saving * scope.ns / scope.devices,
                program_saving=saving,
            )
