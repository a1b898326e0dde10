"""A user's own CUPTI program: trace it, judge the trace, and try the fix."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from warpmeter.collect.launch.standard_input import RepeatedInput
from warpmeter.doctor.machine import no_gpu, read_machine
from warpmeter.doctor.traced.diagnose import count_ranges, diagnose_trace, fix_finding
from warpmeter.doctor.traced.sessions import read_sessions
from warpmeter.doctor.traced.trace import Trace
from warpmeter.doctor.tracing import trace_program
from warpmeter.support.findings import Finding
from warpmeter.support.quantities import count_text

# Inserting Push/Pop cures these, in a Range Profiler session.
CURABLE = ("no-push-pop", "mixed-apis")


def examine(
    argv: Sequence[str],
    *,
    try_fix: bool,
    timeout_s: float | None,
    stdin: int | None,
    say: Callable[[str], None],
) -> list[Finding]:
    with tempfile.TemporaryDirectory(prefix="warpmeter-") as scratch:
        repeated = RepeatedInput(stdin, Path(scratch) / "stdin")

        def run(*, fixed: bool) -> Trace:
            with repeated.for_pass() as given:
                trace = trace_program(argv, try_fix=fixed, timeout_s=timeout_s, stdin=given)
            say(_summary(trace))
            return trace

        before = run(fixed=False)
        machine = read_machine()
        findings = diagnose_trace(before, machine.around)
        if machine.card is None and before.cupti and findings:
            findings = [no_gpu(), *(found for found in findings if found.code != "undetermined")]
        curable = any(found.code in CURABLE for found in findings) and any(
            session.api == "range" for session in read_sessions(before.calls)
        )
        if try_fix and curable:
            say("running it again, with Push/Pop around each launch that has none")
            findings.append(fix_finding(before, run(fixed=True)))
        elif try_fix:
            say("no Range Profiler session lacks Push/Pop, so there is no fix to try")
        elif curable:
            say("add --try-fix to run it again with Push/Pop inserted")
    return findings


def _summary(trace: Trace) -> str:
    calls = sum(call.name.startswith("cupti") for call in trace.calls)
    launches = sum(call.is_launch and not call.values["captured"] for call in trace.calls)
    parts = [count_text(calls, "CUPTI call"), count_text(launches, "launch")]
    if (ranges := count_ranges(trace)) is not None:
        parts.append(count_text(ranges, "range"))
    return f"traced {', '.join(parts)}" + (f" on CUPTI {trace.cupti}" if trace.cupti else "")
