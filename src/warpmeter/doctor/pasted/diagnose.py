"""A verdict from pasted logs, call lists, source and version reports, with no GPU."""

from collections.abc import Sequence
from dataclasses import replace

from warpmeter.collect.causes.failures import Circumstances, explain
from warpmeter.collect.causes.run import legacy_notice
from warpmeter.collect.causes.verdicts import (
    for_api,
    is_cause,
    is_likely,
    is_proved,
    likely,
    settle,
)
from warpmeter.doctor.pasted.clues import Clues
from warpmeter.doctor.pasted.environment import facts, read_environment
from warpmeter.doctor.pasted.history import still_true, without_hints
from warpmeter.doctor.pasted.report import Report
from warpmeter.doctor.pasted.results import NEAR_A_RESULT, call_errors, unattributed_errors
from warpmeter.doctor.pasted.sessions import RANGE_API, last_resort, session_findings
from warpmeter.doctor.pasted.text import plain
from warpmeter.doctor.pasted.thread import Experiment, open_experiment
from warpmeter.doctor.pasted.weighing import reconsider, weigh
from warpmeter.support.findings import Finding

# With one of these nothing has run, and the source around the error is no session.
NOT_BUILT = ("build-lacks-cupti", "ctx-create-signature")


def diagnose_texts(texts: Sequence[str]) -> list[Finding]:
    """The texts are read together, as parts of one report."""
    parts = [without_hints(Report(plain(text))) for text in texts]
    whole = _joined(parts)
    current = [still_true(part) for part in parts]
    report = whole if current == parts else _joined(current)
    clues = Clues(whole)
    experiment = open_experiment(report)
    settings = experiment.settings
    around = _circumstances(experiment, clues)
    clues.add(facts(whole, around, max(settings.range_counts, default=0)))

    findings = _from_messages(report, clues, around)
    troubled = bool(findings) or settings.empty or settings.crashed
    # A suspicion is needless beside a message that explains the missing data.
    explained = any(map(is_cause, findings))
    built = not any(found.code in NOT_BUILT for found in findings)
    latent = session_findings(experiment, around, troubled=troubled) if built else []
    findings += [found for found in latent if not (explained and is_likely(found))]
    findings = findings or weigh("error", report, clues)
    if not any(map(is_cause, findings)) and (troubled or clues.shown("cupti")):
        resort = last_resort(settings, around, experiment.listings, troubled=bool(findings))
        findings += [reconsider(found, clues) for found in resort]
    for kind in ("symptom", "trouble"):
        if all(found.severity == "notice" for found in findings):
            findings += weigh(kind, report, clues)
    if around.api == "legacy":
        findings += legacy_notice(around.cupti)
    return settle(for_api(around.api, findings))


def _joined(parts: list[Report]) -> Report:
    return parts[0] if len(parts) == 1 else Report("\n\n".join(part.text for part in parts))


def _circumstances(experiment: Experiment, clues: Clues) -> Circumstances:
    steps, settings = experiment.steps, experiment.settings
    uses_range = bool(steps & RANGE_API or clues.shown("range-api"))
    # Where the text has both APIs in full, or neither, it stays unknown.
    api = {(True, False): "range", (False, True): "legacy"}.get(
        (uses_range, "begin_session" in steps)
    )
    return replace(
        read_environment(clues),
        api=api,
        range_mode=settings.range_mode,
        replay=settings.replay,
        initialized=False if settings.denies_initialize else "initialize" in steps or None,
        graphs="graph" in steps or bool(clues.shown("graphs")),
    )


def _from_messages(report: Report, clues: Clues, around: Circumstances) -> list[Finding]:
    """What the tools' messages and the calls' results say."""
    near = report.passages(NEAR_A_RESULT)
    messages = weigh("message", report, clues)
    causes = [found for error in call_errors(report, near) for found in explain(error, around)]
    if not causes and not messages:
        guessed = (found for error in unattributed_errors(near) for found in explain(error, around))
        causes = [
            likely(one.code, f"if the number is CUPTI's, {one.evidence}", "send the failing call")
            for one in filter(is_proved, guessed)
        ]
    findings = [*messages, *(reconsider(found, clues) for found in causes)]
    # Vague results and messages follow in the wake of a fault that is known.
    return list(filter(is_proved, findings)) or findings
