"""An imported run's status, and the findings that say how far its values can be trusted."""

from collections.abc import Iterator, Sequence

from warpmeter.sources.ncu.export import Reading, quoted
from warpmeter.sources.ncu.launches import derived_duration, has_failed, lacks_counts
from warpmeter.sources.ncu.numbers import parse_whole
from warpmeter.sources.ncu.values import DURATION, Measured, Remarks
from warpmeter.support.findings import Finding, finding
from warpmeter.support.model import Status
from warpmeter.support.quantities import count_text

# Enough of Nsight Compute's error lines to show the cause, which comes first.
_ERRORS_SHOWN = 3


def judge(
    file: str, launches: Sequence[Measured], errors: Sequence[str], remarks: Remarks
) -> tuple[Status, list[Finding]]:
    said = "; ".join(quoted(error, 200) for error in errors[:_ERRORS_SHOWN])
    failed = sum(map(has_failed, launches))
    findings = []
    status: Status = "partial" if errors or remarks.unreadable else "ok"
    if failed or any("LaunchFailed" in error for error in errors):
        status = "failed"
        seen = f"{failed:,} of {count_text(len(launches), 'launch')} without values"
        findings.append(finding("import-launch-failed", f"{file}: {seen}; {said}".rstrip("; ")))
    elif not any(v.value is not None for launch in launches for v in launch.metrics.values()):
        status = "empty"
        findings.append(finding("import-no-values", f"{file}: {said or 'no metric has a value'}"))
    elif errors:
        findings.append(finding("import-errors", f"{file}: {said}"))
    if status in ("ok", "partial") and (lacking := sum(map(lacks_counts, launches))):
        status = "partial"
        seen = f"{file}: nan for counts of {lacking:,} of {count_text(len(launches), 'launch')}"
        findings.append(finding("import-counts-missing", seen))
    return status, [*findings, *_notes(file, launches, remarks)]


def _notes(file: str, launches: Sequence[Measured], remarks: Remarks) -> Iterator[Finding]:
    for code, readings in (
        ("import-unreadable", remarks.unreadable),
        ("import-digits-lost", remarks.shortened),
        ("import-rounded", remarks.scaled),
        ("import-unknown-label", remarks.unknown_labels),
    ):
        if readings:
            yield finding(code, _example(file, readings))

    invocations = [parse_whole(launch.facts.get("invocations")) or 1 for launch in launches]
    if sum(invocations) > len(launches):
        rows = count_text(len(launches), "row")
        yield finding("import-summary", f"{file}: {rows} for {sum(invocations):,} launches")
    derived = sum(
        launch.number(DURATION) is None and derived_duration(launch) is not None
        for launch in launches
    )
    if derived:
        count = count_text(derived, "launch")
        yield finding("import-duration-derived", f"{file}: no {DURATION} for {count}")


def _example(file: str, readings: Sequence[Reading]) -> str:
    first = readings[0]
    place = f"{file}:{first.line}" if first.line else file
    more = f", and {len(readings) - 1:,} more" if len(readings) > 1 else ""
    return f"{place}: {quoted(first.name)} is {quoted(f'{first.text} {first.unit}'.strip())}{more}"
