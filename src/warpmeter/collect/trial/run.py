"""Collects the runs of cells that have `fixes`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from warpmeter import __version__
from warpmeter.collect import run as ordinary
from warpmeter.collect.announcements import announce_wait
from warpmeter.collect.capture import new_run_id, read_capture, write_capture
from warpmeter.collect.machine.card_lock import lock_cards
from warpmeter.collect.machine.conditions import Watch
from warpmeter.collect.manifest import Manifest
from warpmeter.collect.trial import room
from warpmeter.collect.trial.environment import trial_environment
from warpmeter.collect.trial.fixes import BASELINE
from warpmeter.collect.trial.report import REPORT_FILE, Report
from warpmeter.collect.trial.turns import (
    DEFAULT_TIMEOUT_S,
    Outcome,
    Trial,
    scratch_folder,
    take_turns,
)
from warpmeter.hardware.gpus.machine import showing_only
from warpmeter.support.redaction import as_text

TRACED_STEPS = 5
# Only processes that were on the card beforehand count as others: compilers start their own.
ANY_NUMBER = 1 << 30


def collect_trials(trials: Sequence[Trial], destination: Path) -> Iterator[int]:
    """Writes each one's capture to `destination`, and then yields its place among them."""
    waiting = list(range(len(trials)))
    alone: set[int] = set()
    round_id = new_run_id()
    while waiting:
        first = trials[waiting[0]]
        most = 1 if waiting[0] in alone else room.width(first)
        alike = takewhile(lambda n: _is_alike(trials[n], first) and n not in alone, waiting[1:most])  # noqa: B023
        group = [waiting[0], *alike]
        del waiting[: len(group)]
        for number, (manifest, outcome) in zip(
            group, _time([trials[n] for n in group], round_id), strict=True
        ):
            if len(group) > 1 and room.may_have_been_crowded(outcome.report):
                alone.add(number)
                waiting.append(number)
            else:
                _write(trials[number], manifest, outcome, destination)
                yield number


def _is_alike(one: Trial, other: Trial) -> bool:
    return room.program_of(one) == room.program_of(other)


def _time(trials: Sequence[Trial], round_id: str) -> list[tuple[Manifest, Outcome]]:
    request, invocation = trials[0]
    candidates, created = ordinary.usable_cards(request.cell.gpu), datetime.now(UTC)
    with lock_cards(candidates, every=False, on_wait=announce_wait, count=invocation.cards) as held:
        cards = {card.uuid: card.index for card in held}
        with Watch(held) as watch:
            outcomes = take_turns(trials, showing_only(held))
    seen = {"gpu": held[0].name, "round": round_id}
    return [
        (
            Manifest(
                warpmeter=__version__,
                run_id=new_run_id(),
                created=created,
                request=request,
                command=tuple(map(as_text, invocation.argv)),
                source=invocation.source,
                driver=held[0].driver,
                cards=cards,
                chip=held[0].type.chip,
                conditions=watch.conditions(cards, ANY_NUMBER),
            ),
            replace(outcome, report=outcome.report.model_copy(update=seen)),
        )
        for (request, invocation), outcome in zip(trials, outcomes, strict=True)
    ]


def _write(trial: Trial, manifest: Manifest, outcome: Outcome, destination: Path) -> None:
    (request, invocation), report = trial, outcome.report
    files = {f"trial/{name}": text for name, text in outcome.printed.items() if text}
    files[REPORT_FILE] = report.model_dump_json().encode()
    is_baseline = request.cell.fixes == BASELINE
    if is_baseline and not report.failure:
        room.remember(trial, report)
    is_wanted = request.selection.steps or request.reruns or (is_baseline and not request.repeat)
    if report.failure or report.peak_memory_bytes is None or not is_wanted:
        write_capture(destination, manifest, files, invocation.secrets)
        return
    with scratch_folder() as folder:
        _trace(trial, report, folder, folder / "traced.zip")
        traced = read_capture(folder / "traced.zip")
        write_capture(destination, traced.manifest, traced.files() | files, invocation.secrets)


def _trace(trial: Trial, timed: Report, folder: Path, destination: Path) -> None:
    """An ordinary collection, whose window the trial opens amid the steps that were timed."""
    request, invocation = trial
    steps = request.selection.steps or TRACED_STEPS
    first = timed.steps - max(steps, (len(timed.durations_ns) + steps) // 2)
    window = dict.fromkeys(("steps", "delay", "duration")) | {"capture_range": "profiler"}
    changes = {
        "selection": request.selection.model_copy(update=window | {"kill": True}),
        "timeout_s": request.timeout_s or DEFAULT_TIMEOUT_S,
        # There is no output of a whole execution to check, and a trial warms itself up.
        "check": (),
        "warmup": 0,
    }
    shielded = replace(
        invocation, env=trial_environment(*trial, folder, range(first, first + steps))
    )
    ordinary.collect(request.model_copy(update=changes), shielded, destination)
