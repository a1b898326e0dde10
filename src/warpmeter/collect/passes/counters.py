"""The passes that count exactly, and the collector's settings for each."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.passes.part import Addition, Part, PassPlan, Replays, Settings, Setup
from warpmeter.collect.python.environment import startup_environment
from warpmeter.collect.request import Request, Selection
from warpmeter.experiment.options import Api, Replay
from warpmeter.hardware.catalog.groups import Group, plan_groups
from warpmeter.support.findings import finding

if TYPE_CHECKING:
    from warpmeter.collect.counting.wanted import Wanted

# Each reserved range pins about 1.4 MB of host memory, used or not: 70 MB for a full batch.
# Larger ones are no faster, since ending a batch and starting the next takes about 3 ms.
MOST_RANGES_PER_BATCH = 48
# Where each batch needs a new session, at about 0.2 s, that time is worth 270 MB.
MOST_RANGES_PER_SESSION = 192
# User replay cannot drain, so all its ranges are reserved at once: 1.4 GB at most.
MOST_USER_REPLAY_RANGES = 1024
# CUPTI drops ranges beyond its limit without a word. With room to spare, one that it added on its
# own shows in the count, and cannot push out a real one unseen.
SPARE_RANGES = 2
# A graph's ranges are anonymous, and some are the driver's own. This counter tells them apart,
# since a kernel's grid says what it must be. It fits into the pass of the built-in sets.
WITNESS = "sm__ctas_launched.sum"


class Counters(Part):
    def first(self, setup: Setup) -> Addition:
        if not setup.request.advises:
            return Addition()
        return Addition(environment=startup_environment(setup.environment, WARPMETER_TRITON="1"))

    def replays(self, setup: Setup, timing: Sequence[ProcessLog]) -> Replays:
        if not setup.units:
            return Replays()
        return plan_passes(setup.request, list(setup.units), timing, setup.chip, setup.scratch)


def wanted_launches(request: Request, timing: Sequence[ProcessLog]) -> "Wanted":
    from warpmeter.collect.counting.wanted import find_wanted

    graphs = _survives_graphs(request) or request.switch_replay
    return find_wanted(timing, request, graphs=graphs and not _breaks_replay(request, timing))


def _breaks_replay(request: Request, timing: Sequence[ProcessLog]) -> str | None:
    """CUPTI replays a graph's kernel without the cluster size that it was launched with."""
    from warpmeter.collect.counting.launches import executed_launches

    for launches in executed_launches(timing) if request.cell.range_mode == "auto" else ():
        forms = launches.forms
        clustered = (forms["node"] != 0) & (forms["cluster"].prod(axis=1) > 1)
        if clustered.any():
            return launches.names[int(clustered.argmax())]
    return None


def _survives_graphs(request: Request) -> bool:
    return request.cell.range_mode == "user" or request.cell.replay == "kernel"


def shared_settings(wanted: "Wanted", chip: str, scratch: Path) -> Settings:
    settings = [*wanted.settings, ("chip", chip), ("images", str(scratch))]
    return [*settings, ("turns", str(scratch))] if wanted.shared_device else settings


def executions(groups: Sequence[Group], replay: Replay) -> int:
    return sum(group.passes if replay == "application" else 1 for group in groups)


def group_counters(counters: Sequence[str], replay: Replay, chip: str, cupti: str) -> list[Group]:
    if not counters:
        return []
    return list(plan_groups(counters, chip, cupti, split=replay == "application"))


def plan_passes(
    request: Request,
    counters: Sequence[str],
    timing: Sequence[ProcessLog],
    chip: str,
    scratch: Path,
) -> Replays:
    cell = request.cell
    replay = cell.replay
    wanted = wanted_launches(request, timing)
    kernel = _breaks_replay(request, timing)
    findings = [finding("graph-clusters", f"such as {kernel}")] if kernel else []
    if not wanted.launches:
        return Replays(findings=findings)
    if wanted.largest_graph and request.switch_replay and not _survives_graphs(request):
        replay = "kernel"

    if wanted.largest_graph and cell.range_mode == "auto" and replay == "kernel":
        counters = list(dict.fromkeys([*counters, WITNESS]))
    common = shared_settings(wanted, chip, scratch)
    plans: list[PassPlan] = []
    for group in group_counters(counters, replay, chip, cell.cupti):
        # The passes of one metric meet in a file named after the launches. Where two processes or
        # threads would give it the same name, only kernel replay keeps their counts apart.
        if not (replay == "application" and group.passes > 1 and wanted.ambiguous):
            plans += _counter_passes(request, group, replay, wanted, common)
        elif cell.range_mode == "auto":
            plans += _counter_passes(request, group, "kernel", wanted, common)
        else:
            findings.append(finding("launches-alike", ", ".join(group.metrics)))
    return Replays(plans, findings)


def _batch_size(api: Api, group: Group, replay: Replay, wanted: "Wanted", graph: int) -> int:
    if wanted.shared_device:
        return 1
    if replay == "user":
        return min(wanted.launches, MOST_USER_REPLAY_RANGES)
    if replay == "kernel" or group.passes > 1 or api == "legacy":
        return min(wanted.launches * max(graph, 1), MOST_RANGES_PER_SESSION)
    return min(wanted.launches, MOST_RANGES_PER_BATCH)


def _counter_passes(
    request: Request, group: Group, replay: Replay, wanted: "Wanted", common: Settings
) -> list[PassPlan]:
    cell = request.cell
    others = cell.replay == "kernel" and request.selection == Selection()

    graph = wanted.largest_graph if cell.range_mode == "auto" and replay == "kernel" else 0
    batch = _batch_size(cell.api, group, replay, wanted, graph)
    settings = [
        *common,
        *(("metric", metric) for metric in group.metrics),
        ("config", str(group.config)),
        ("prefix", str(group.prefix)),
        ("api", cell.api),
        ("range_mode", cell.range_mode),
        ("replay", replay),
        ("boundary", cell.boundary),
        ("batch_size", str(batch)),
        ("graph_ranges", str(graph)),
        ("max_ranges", str(max(batch, graph) + SPARE_RANGES)),
        ("passes", str(group.passes)),
        ("want_others", str(int(others))),
        ("arguments", str(int(request.advises))),
    ]
    of = group.passes if replay == "application" else 1
    return [
        PassPlan(
            "counters",
            [*settings, ("pass", str(index))],
            group.metrics,
            replay,
            index,
            of,
            replays=group.passes if replay == "user" else 1,
            totals=wanted.totals,
        )
        for index in range(of)
    ]
