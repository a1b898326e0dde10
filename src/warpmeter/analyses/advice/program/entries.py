"""The advice about a whole program."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warpmeter.analyses.advice.diagnosis import WORTH_FIXING
from warpmeter.analyses.advice.entry import Entry
from warpmeter.analyses.advice.program.causes import framework_of, program_fix
from warpmeter.analyses.advice.program.groups import read_groups
from warpmeter.analyses.advice.program.libraries import find_faults
from warpmeter.analyses.advice.program.ranks import BetweenRanks
from warpmeter.analyses.advice.program.waiting import Waiting
from warpmeter.analyses.advice.program.waste import Scope, Waste, steady_steps
from warpmeter.hardware.devices.device import Device
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Reals

# No fix of one cause leaves less of a program than this.
_LEAST_LEFT = 0.02
# A late rank is a fault that was seen, and it holds up every other card.
_WORTH_NAMING = 0.005
# A fix also changes caches, clocks and the kernels that libraries choose. So an interval reaches at
# least this far each way, and further by a share of the saving or of what is left.
_MARGIN, _SPREAD = 0.02, 0.1


def program_entries(
    run: StoredRun,
    shapes: Sequence[Mapping[str, Any]],
    scopes: Sequence[Scope],
    host_ns: Reals,
    device: Device | None,
) -> Iterator[Entry]:
    """At most one for each cause."""
    if not scopes[0].busy_ns or not scopes[0].launches:
        return
    faults = list(find_faults(read_groups(run, host_ns), run.row, device))
    waiting, scope, steps = Waiting(run, scopes[1], device), scopes[1], steady_steps(run) or 1
    ranks = BetweenRanks(run)

    def wastes(own: Scope) -> list[Waste]:
        return [
            *(fault.waste(own, steps) for fault in faults),
            *waiting.wastes(own),
            *ranks.wastes(own),
        ]

    by_size = sorted(zip(*map(wastes, scopes), strict=True), key=lambda ends: ends[1].saved_ns[1])
    for ends in {ends[1].code: ends for ends in by_size}.values():
        waste, pairs = ends[1], list(zip(ends, scopes, strict=True))
        low, saving, high = (
            min(share, 1 - _LEAST_LEFT)
            for share in (
                min(one.saved_ns[0] / own.ns for one, own in pairs),
                waste.saved_ns[1] / scope.ns,
                max(one.saved_ns[2] / own.ns for one, own in pairs),
            )
        )
        reach = _MARGIN + _SPREAD * min(saving, 1 - saving)
        low = max(min(low, saving - reach), 0)
        high = max(high, min(saving + reach, 1 - _LEAST_LEFT)) if waste.is_open else high
        if saving >= (_WORTH_NAMING if waste.code == "straggler" else WORTH_FIXING):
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
