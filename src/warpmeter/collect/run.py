"""Collects one run: a timing pass, then the counter passes that it shows to be needed."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from warpmeter import __version__
from warpmeter.collect.announcements import (
    announce_pass,
    announce_run,
    announce_wait,
    announce_window,
)
from warpmeter.collect.capture import Reader, new_run_id, write_capture, write_not_run
from warpmeter.collect.checks import check_running, check_selection
from warpmeter.collect.executions import Passes
from warpmeter.collect.injection import NATIVE, TRACING_FACTOR, collector
from warpmeter.collect.interruptions import interruption
from warpmeter.collect.job.launchers import spans_nodes
from warpmeter.collect.job.peers import Peers
from warpmeter.collect.launch.process import ProgramNotStartedError
from warpmeter.collect.logs import read_logs
from warpmeter.collect.long_symbols import demangle_long_symbols
from warpmeter.collect.machine.card_lock import lock_cards
from warpmeter.collect.machine.conditions import Watch
from warpmeter.collect.machine.loaded_libraries import LoadedLibraries
from warpmeter.collect.manifest import Manifest
from warpmeter.collect.passes import PARTS
from warpmeter.collect.passes.part import PassPlan, Replays, Setup
from warpmeter.collect.request import Invocation, Request
from warpmeter.hardware.catalog.resolve import resolve_metrics
from warpmeter.hardware.gpus import Card, cards, gpu_type
from warpmeter.hardware.gpus.machine import indices, showing_only
from warpmeter.support.errors import WarpmeterError
from warpmeter.support.findings import Finding, finding
from warpmeter.support.redaction import as_text
from warpmeter.toolchains.cupti import find_cupti
from warpmeter.toolchains.native import source_hash

__all__ = ["check_metrics", "collect", "collector", "timing_pass", "usable_cards"]

# The hardware's own count, which the regions of a kernel must add up to.
REGIONS_TOTAL = "smsp__inst_executed"
# The bytes of about three million launches.
MOST_IN_MEMORY = 200 << 20


@dataclass(frozen=True)
class _Timed:
    """What the timing pass settles. It holds no log, so that those can be freed."""

    card: Card
    """The first that the program used."""
    setup: Setup
    replays: Sequence[Replays]
    cards: set[str]
    processes: int
    spans_nodes: bool


def check_metrics(request: Request, chip: str) -> dict[str, str]:
    """The counters that the request names on a chip, with their units. It needs no GPU."""
    check_selection(request)
    names = (*request.metrics, *([REGIONS_TOTAL] if request.regions else []))
    return dict(resolve_metrics(names, chip, request.cell.cupti)) if names else {}


def usable_cards(gpu: str | None) -> list[Card]:
    if not (present := cards()):
        raise WarpmeterError(
            "no NVIDIA GPU is visible on this machine",
            "Check nvidia-smi and CUDA_VISIBLE_DEVICES. With no GPU, `warpmeter run` shows the "
            "demo's recordings.",
        )
    wanted = gpu_type(gpu) if gpu else present[0].type
    if not (usable := [card for card in present if card.is_a(wanted)]):
        raise WarpmeterError(
            f"this machine has no {gpu}, only: {', '.join(card.name for card in present)}",
            "Collect on a machine that has one, or change `gpu:`.",
        )
    return usable


def collect(
    request: Request,
    invocation: Invocation,
    destination: Path,
    peers: Peers | None = None,
    reader: Reader | None = None,
) -> None:
    """Writes a capture, whatever becomes of the program. That of a part goes to its `peers`.

    The `reader` gets a whole run's capture while that is packed, unless it is large.
    """
    peers = peers or Peers()
    try:
        with timing_pass(request, invocation, destination, peers, reader) as (passes, plan):
            if invocation.pids:
                from warpmeter.collect.attach.recording import follow

                follow(passes, plan)
            else:
                passes.run(plan)
    except ProgramNotStartedError as error:
        findings = [finding("program-not-started", str(error))]
        source, secrets, part = invocation.source, invocation.secrets, peers.end()
        destination = peers.capture if part else destination
        write_not_run(request, "failed", findings, destination, source, secrets, part)
    peers.say_stored()


@contextmanager
def timing_pass(
    request: Request,
    invocation: Invocation,
    destination: Path,
    peers: Peers | None = None,
    reader: Reader | None = None,
) -> Iterator[tuple[Passes, PassPlan]]:
    """The caller carries the plan out. The further passes and the capture follow on leaving."""
    peers = peers or Peers()
    with _set_up(request, invocation, shared=peers.are_expected) as setup:
        passes, held = Passes(setup, peers), setup.cards
        if invocation.interactive and peers.is_first:
            if not invocation.pids:
                announce_run(request, dict(setup.units), setup.chip)
            announce_window(request, invocation.pids)
        created = datetime.now(UTC)
        additions = [part.first(setup) for part in PARTS]
        settings = [setting for addition in additions for setting in addition.settings]
        variables = {k: v for addition in additions for k, v in addition.environment.items()}
        passes.findings += (found for addition in additions for found in addition.findings)
        passes.warm_up()
        loaded = LoadedLibraries(passes.folder_of(0))
        watching = loaded.watching() if invocation.source.libraries else nullcontext()
        with Watch(held) as watch, watching:
            yield passes, PassPlan("timing", settings, environment=variables)
        manifest = _complete(passes, created, watch, loaded)
        destination = peers.capture if manifest.part else destination
        is_large = sum(path.stat().st_size for path in passes.folder.rglob("*")) > MOST_IN_MEMORY
        reader = None if manifest.part or is_large else reader
        write_capture(destination, manifest, passes.files(), invocation.secrets, reader)


@contextmanager
def _set_up(request: Request, invocation: Invocation, *, shared: bool) -> Iterator[Setup]:
    if invocation.pids:
        check_running(request)
    candidates = usable_cards(request.cell.gpu)
    if len(candidates) < invocation.cards:
        cause = f"the program needs {invocation.cards} GPUs, and {len(candidates)} are visible"
        raise WarpmeterError(cause, "Lower `gpus`, or check CUDA_VISIBLE_DEVICES.")
    units = check_metrics(request, candidates[0].type.chip)
    # Fetching and building come before the lock, so that nobody waits for them.
    cupti = find_cupti(request.cell.cupti)
    library = collector(cupti)
    wanted = cards() if invocation.all_cards else candidates
    locked = lock_cards(
        wanted,
        every=invocation.all_cards,
        on_wait=announce_wait,
        count=invocation.cards,
        shared=shared,
    )
    # Ranks that each record a block of their own would wait for each other for ever.
    is_itself = invocation.pids == (os.getpid(),)
    with (
        nullcontext(wanted) if is_itself else locked as held,
        tempfile.TemporaryDirectory(prefix="warpmeter-", ignore_cleanup_errors=True) as scratch,
    ):
        environment = {**os.environ, **invocation.env}
        if not invocation.all_cards:
            environment |= showing_only(held)
        chip = held[0].type.chip
        yield Setup(
            request, invocation, environment, held, cupti, chip, units, Path(scratch), library
        )


def _complete(passes: Passes, created: datetime, watch: Watch, loaded: LoadedLibraries) -> Manifest:
    """Runs what follows the timing pass."""
    setup = passes.setup
    request, invocation, held, card = setup.request, setup.invocation, setup.cards, setup.cards[0]
    # Only a job's first rank prints its result.
    is_checked = request.check and passes.peers.is_first
    findings = passes.check() if is_checked else []
    check_passed = not findings if is_checked else None
    findings += passes.findings

    timed = _read_timing(setup, passes.folder_of(0))
    if timed.spans_nodes and not passes.peers.part and not invocation.pids:
        findings.append(finding("ranks-elsewhere", "the launcher's variables count other nodes"))
    findings += (found for replays in timed.replays for found in replays.findings)
    plans = [plan for replays in timed.replays for plan in replays.plans]
    findings += _replay(passes, plans, invocation.interactive and passes.peers.is_first)
    findings += (found for part in PARTS for found in part.finish(timed.setup))
    stopped = passes.done[-1].ending == "interrupted" or len(passes.done) <= len(plans)
    if stopped and (received := interruption()):
        findings.append(finding("interrupted", f"{received.name} in pass {len(passes.done)}"))

    cell = request.cell
    if timed.card.type != card.type:
        cell = cell.model_copy(update={"gpu": timed.card.type.name})
    return Manifest(
        warpmeter=__version__,
        collector=source_hash(NATIVE),
        tracing_factor=TRACING_FACTOR,
        run_id=new_run_id(),
        created=created,
        request=request.model_copy(update={"cell": cell}),
        command=tuple(map(as_text, _portable(invocation))),
        source=invocation.source,
        driver=card.driver,
        cards=indices(held),
        chip=timed.setup.chip,
        units=dict(timed.setup.units),
        passes=tuple(passes.done),
        conditions=watch.conditions(timed.cards, timed.processes, bool(invocation.pids)),
        libraries=loaded.versions(),
        check_passed=check_passed,
        findings=(*invocation.findings, *findings),
        part=passes.peers.end(),
    )


def _read_timing(setup: Setup, folder: Path) -> _Timed:
    held = setup.cards
    timing = read_logs(folder)
    if demangle_long_symbols(folder, timing):
        timing = read_logs(folder)
    devices = [device for log in timing for device in log.of("device")]
    used = [card for device in devices for card in held if card.holds(device["uuid"])]
    card = (used or held)[0]
    chip = next((device["chip"] for device in devices if device["chip"]), card.type.chip)
    setup = replace(setup, chip=chip, units=check_metrics(setup.request, chip))
    replays = [part.replays(setup, timing) for part in PARTS]
    elsewhere = any(spans_nodes(record) for log in timing for record in log.of("launcher"))
    return _Timed(card, setup, replays, {each.uuid for each in used}, len(timing), elsewhere)


def _replay(passes: Passes, plans: Sequence[PassPlan], announced: bool) -> list[Finding]:
    for plan in plans:
        if not passes.peers.await_execution():
            return [finding("part-left", f"before pass {len(passes.done) + 1}")]
        if interruption():
            break
        if announced:
            announce_pass(plan, len(passes.done) + 1, len(plans) + 1)
        try:
            done = passes.run(plan)
        except ProgramNotStartedError as error:
            return [finding("program-not-started", f"pass {len(passes.done) + 1}: {error}")]
        if done.ending == "timeout" or (plan is plans[0] and _refused(passes.folder_of(1))):
            break
    return []


def _refused(folder: Path) -> bool:
    """Where the first pass gets nothing but errors, so would the others."""
    logs = read_logs(folder)
    return any(log.of("error") for log in logs) and not any(log.rows.batches for log in logs)


def _portable(invocation: Invocation) -> Sequence[str]:
    """A program that warpmeter built lies in the results folder, which can move."""
    program, *arguments = invocation.argv
    return (Path(program).name if invocation.source.nvcc else program, *arguments)
