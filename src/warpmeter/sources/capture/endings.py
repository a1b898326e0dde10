"""The findings about passes whose program did not end well."""

import signal
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from warpmeter.collect.capture import pass_folder
from warpmeter.collect.counting.wanted import GPU_FAULTS
from warpmeter.collect.launch.process import STDERR, STDOUT
from warpmeter.collect.logs import ProcessRecords, Record
from warpmeter.sources.capture.measurements import Measurements
from warpmeter.support.findings import Finding, finding

QUOTED_CHARACTERS = 300
# Room for a deep Python traceback. Beyond it the start is left out, since errors come last.
LONGEST_ERROR_CHARACTERS = 20_000


def ending_findings(run: Measurements) -> Iterator[Finding]:
    broken = broken_passes(run)
    for number, done in enumerate(run.manifest.passes):
        where = f"pass {number + 1} ({done.kind})"
        if number in broken:
            yield finding("profiling-broke-program", f"{where} {_breakdown(run, number)}")
        elif done.ending == "timeout":
            yield finding("timeout", f"{where} ran for over {run.request.timeout_s:g} s")
        elif done.ending == "exited" and done.exit_code:
            last = " ".join(output(run, number).split())[-QUOTED_CHARACTERS:]
            printed = f", after printing: {last}" if last else ""
            yield finding("program-failed", f"{where} ended with {_how(done.exit_code)}{printed}")


def broken_passes(run: Measurements) -> list[int]:
    """The later passes in which the program failed, although it did not in the timing pass."""
    timing, *later = run.manifest.passes
    if timing.ending == "timeout" or (timing.ending == "exited" and timing.exit_code):
        return []
    # A program that the timing pass stopped early may only have got further this time.
    whole = timing.ending == "exited"
    return [
        number
        for number, done in enumerate(later, 1)
        if (whole and done.ending == "exited" and done.exit_code)
        or (faults(run.logs[number]) and not faults(run.logs[0]))
    ]


def faults(logs: Sequence[ProcessRecords]) -> list[Record]:
    return [error for log in logs for error in log.of("error") if error["code"] in GPU_FAULTS]


def output(run: Measurements, number: int, names: Sequence[str] = (STDOUT, STDERR)) -> str:
    files = (f"{pass_folder(number)}/{name}" for name in names)
    texts = (run.capture.read(file) for file in files if file in run.capture.names)
    return b"".join(texts).decode(errors="replace")


def _breakdown(run: Measurements, number: int) -> str:
    done = run.manifest.passes[number]
    parts = [f"met {x['name']} ({x['code']}) in {x['call']}" for x in faults(run.logs[number])[:1]]
    if done.ending == "exited" and done.exit_code:
        parts.append(f"ended with {_how(done.exit_code)}")
    error = _own_lines(run, number, STDERR) or _own_lines(run, number, STDOUT)
    return " and ".join(parts) + (f", after printing:\n{error}" if error else "")


def _own_lines(run: Measurements, number: int, name: str) -> str:
    """What it printed from the first line on that the timing pass did not."""
    usual = set(output(run, 0, [name]).splitlines())
    lines = dropwhile(usual.__contains__, output(run, number, [name]).splitlines())
    return "\n".join(lines).strip("\n")[-LONGEST_ERROR_CHARACTERS:]


def _how(exit_code: int) -> str:
    if exit_code > 0:
        return f"exit status {exit_code}"
    return f"signal {-exit_code} ({signal.strsignal(-exit_code)})"
