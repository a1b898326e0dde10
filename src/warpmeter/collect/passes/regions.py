"""The two passes that count instructions and sample stalls for each source line."""

from collections.abc import Sequence

from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.manifest import PassKind
from warpmeter.collect.passes.counters import shared_settings, wanted_launches
from warpmeter.collect.passes.part import Part, PassPlan, Replays, Setup
from warpmeter.support.findings import Finding

KINDS: tuple[PassKind, ...] = ("sass", "sampling")


class Regions(Part):
    def replays(self, setup: Setup, timing: Sequence[ProcessLog]) -> Replays:
        if not setup.request.regions:
            return Replays()
        from warpmeter.collect.counting.regions import pass_settings
        from warpmeter.collect.rows.layouts import has_time

        wanted = wanted_launches(setup.request, timing)
        if not wanted.launches:
            return Replays()
        common = shared_settings(wanted, setup.chip, setup.scratch)
        kernels = (log.rows.kernels[has_time(log.rows.kernels)] for log in timing)
        longest = max(int((each["end"] - each["start"]).max(initial=0)) for each in kernels)
        return Replays(
            [
                PassPlan(kind, [*common, *pass_settings(kind, longest)], totals=wanted.totals)
                for kind in KINDS
            ]
        )

    def finish(self, setup: Setup) -> Sequence[Finding]:
        if not setup.request.regions:
            return ()
        from warpmeter.collect.counting.regions import attach_sources

        return attach_sources(setup.folder, setup.invocation, setup.request)
