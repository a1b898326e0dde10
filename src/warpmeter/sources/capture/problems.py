"""The findings of a run: why data is missing, or should be read with care."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from warpmeter.collect.causes.failures import CallError
from warpmeter.collect.causes.run import RunEvidence, diagnose_run
from warpmeter.collect.counting.wanted import share_a_device
from warpmeter.collect.manifest import Conditions
from warpmeter.collect.rows.arrays import distinct
from warpmeter.sources.capture.endings import broken_passes, ending_findings, faults, output
from warpmeter.sources.capture.libraries import library_findings
from warpmeter.sources.capture.measurements import Measurements
from warpmeter.sources.capture.samples import sampler_findings
from warpmeter.support.findings import Finding, finding, texts
from warpmeter.support.quantities import count_text

# The `call` of an error that no CUDA or CUPTI call gave.
OWN_ERRORS = ("collector", "dlopen")
# A kernel that draws full power meets its cap in every run: that is its own speed, not a mishap.
# The board's and the voltage's limits are as constant.
HARMLESS_THROTTLING = frozenset({"power_cap", "board_limit", "reliability"})
NAMED_KERNELS = 5
# These say better than `no-launches` why there are none.
NOTHING_RAN = ("timeout", "interrupted", "program-failed", "collector-failed", "window-missed")


def run_findings(run: Measurements) -> list[Finding]:
    """Those that do not depend on the metrics table."""
    known = [*run.manifest.findings, *ending_findings(run), *_selection(run), *_collector(run)]
    known += [*_passes(run), *_surroundings(run), *sampler_findings(run.timing)]
    diagnosed = diagnose_run(_evidence(run))
    if any(found.code in NOTHING_RAN for found in known):
        diagnosed = [found for found in diagnosed if found.code != "no-launches"]
    if run.counts_lost or broken_passes(run) or any(g.ranges.has_losses for g in run.groups):
        diagnosed = [found for found in diagnosed if found.code != "undetermined"]
    return [*known, *diagnosed]


def reason_findings(run: Measurements, reasons: Mapping[str, int]) -> Iterator[Finding]:
    """One for each reason in the metrics table that only the table shows."""
    examples = {code: text for g in run.groups for code, text in g.ranges.evidence.items()}
    if "collective-not-counted" in reasons:
        every = (process.launches for process in run.processes)
        names = (x.names[form] for x in every for form in x.form[x.is_collective][:1])
        examples["collective-not-counted"] = f"such as {next(names, None)}"
    examples["graph-replay"] = "graph launches were left out, to keep the other launches' counts"
    examples.setdefault("passes-differ", "threads launched one kernel in another order")
    examples["records-lost"] = "the log of a counter pass breaks off"
    for code, count in reasons.items():
        example = f"; {examples[code]}" if code in examples else ""
        yield _finding(code, f"{count_text(count, 'value')} missing{example}")


def disturbance(conditions: Conditions) -> list[str] | None:
    """What disturbed the timing pass. None when NVML could not tell."""
    causes = [r for r in conditions.throttle_reasons or () if r not in HARMLESS_THROTTLING]
    if conditions.other_processes:
        causes.append(count_text(conditions.other_processes, "other process"))
    unknown = conditions.throttle_reasons is None or conditions.other_processes is None
    return None if unknown and not causes else causes


def _finding(code: str, evidence: str) -> Finding:
    found = finding(code, evidence)
    return replace(found, fix=texts()[code].get("own_fix", found.fix))


def _evidence(run: Measurements) -> RunEvidence:
    cell = run.request.cell
    broken = broken_passes(run)
    errors = [
        error
        for number, logs in enumerate(run.logs)
        for error in (error for log in logs for error in log.of("error"))
        # What follows from a fault that profiling caused says nothing about the program.
        if error["call"] not in OWN_ERRORS and not (number in broken and faults(logs))
    ]
    devices = (device["name"] for device in run.records("device"))
    counter_passes = [done for done in run.manifest.passes if done.kind == "counters"]
    return RunEvidence(
        cupti=cell.cupti,
        api=cell.api,
        range_mode=cell.range_mode,
        replay=next((done.replay for done in counter_passes if done.replay), cell.replay),
        boundary=cell.boundary,
        driver=run.manifest.driver,
        chip=run.manifest.chip,
        gpu=next(devices, None),
        errors=tuple(CallError(error["call"], error["code"], error["name"]) for error in errors),
        launches=run.launches,
        expected_ranges=max(run.ranges_opened, bool(counter_passes)),
        ranges=run.ranges_given,
        counters_wanted=bool(counter_passes),
        output=output(run, 0),
    )


def _selection(run: Measurements) -> Iterator[Finding]:
    selection = run.request.selection
    if run.launches and not run.selected:
        every = (process.launches for process in run.processes)
        names = (x.names[form] for x in every for form in x.form[distinct(x.form)[1]])
        examples = ", ".join(list(dict.fromkeys(names))[:NAMED_KERNELS])
        yield finding("nothing-selected", f"{count_text(run.launches, 'launch')}, of {examples}")
    elif not run.launches and run.manifest.passes[0].attached_at and run.records("window"):
        seconds = run.manifest.passes[0].wall_ns / 1e9
        yield finding("window-missed", f"the program launched nothing in {seconds:.2g} s")
    elif not run.launches and (selection.delay or selection.capture_range) and run.logs[0]:
        if any(record["open"] for record in run.records("window")):
            yield finding("window-missed", "the window opened, and no launch followed in it")
        elif selection.capture_range:
            after = f" after {selection.delay:g} s" if selection.delay else ""
            yield finding("window-missed", f"the program never called cudaProfilerStart{after}")
        else:
            ended = f"the program ended after {run.manifest.passes[0].wall_ns / 1e9:.1f} s"
            yield finding("window-missed", f"{ended}, and the delay is {selection.delay:g} s")


def _collector(run: Measurements) -> Iterator[Finding]:
    for error in run.records("error"):
        if error["call"] in OWN_ERRORS:
            yield finding("collector-failed", error["name"])
    yield from library_findings(run.manifest.libraries or (), run.manifest.source.libraries)
    for record in run.records("libraries"):
        if not record["nvperf_pinned"] and run.manifest.units:
            yield finding("library-mismatch", f"the program had loaded {record['others']}")
        elif record["api_version"] != record["header_version"]:
            loaded = f"CUPTI {run.request.cell.cupti} loaded as API {record['api_version']}"
            yield finding("library-mismatch", loaded)

    untimed = sum(int((x.in_scope & ~x.launches.timed).sum()) for x in run.processes)
    dropped = sum(record["records"] for log in run.timing for record in log.of("dropped"))
    abrupt = run.abrupt_ends(0)
    # Only a process that was recorded before can have that: see native/tracer_window.cpp.
    again = run.manifest.passes[0].attached_at or run.request.selection.steps
    calls = (log.rows.launches["call"] for log in run.timing if again)
    confused = sum(len(each) - len(distinct(each)[1]) for each in calls)
    losses = {
        f"CUPTI gave {count_text(confused, 'launch')} the number of another": confused,
        f"{count_text(untimed, 'launch')} with no time": untimed,
        f"CUPTI dropped {count_text(dropped, 'record')}": dropped,
        f"{count_text(abrupt, 'process')} ended without running exit handlers": abrupt,
    }
    if any(losses.values()):
        yield finding("records-lost", "; ".join(text for text, count in losses.items() if count))


def _passes(run: Measurements) -> Iterator[Finding]:
    for number, matching in run.matchings.items():
        if not matching.differs or run.manifest.passes[number].ending == "interrupted":
            continue
        parts = [
            f"{d.kernel} <<<{d.shape.grid}, {d.shape.block}>>> "
            + (
                "in no fixed order"
                if d.timed == d.counted
                else f"{d.timed} against {d.counted} times"
            )
            for d in matching.differences[:NAMED_KERNELS]
        ]
        if (more := len(matching.differences) - NAMED_KERNELS) > 0:
            parts.append(f"and {more} more")
        if len(matching.processes) < matching.process_counts[0]:
            parts.append("{} processes against {}".format(*matching.process_counts))
        yield _finding("passes-differ", f"pass 1 against pass {number + 1}: {'; '.join(parts)}")
    asked = run.request.cell.replay
    if any(done.replay not in (None, asked) for done in run.manifest.passes):
        graphs = any((x.selected & x.launches.in_graph).any() for x in run.processes)
        why = "launches CUDA graphs" if graphs else "launches one kernel from several threads"
        yield finding("replay-switched", f"the program {why}{'' if graphs else ' or processes'}")


def _surroundings(run: Measurements) -> Iterator[Finding]:
    if share_a_device(run.timing):
        yield finding("shared-device", count_text(len(run.processes), "process"))
    if causes := disturbance(run.manifest.conditions):
        yield finding("disturbed", ", ".join(causes))
