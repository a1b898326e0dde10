"""From the messages in a text to findings: each cause that one allows, weighed by the clues."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from warpmeter.collect.causes.verdicts import (
    candidates,
    check_of,
    is_cause,
    is_likely,
    likely,
    open_question,
    suspect_of,
)
from warpmeter.doctor.pasted.catalog import Cause, Kind, Signature, catalog
from warpmeter.doctor.pasted.claims import in_comment
from warpmeter.doctor.pasted.clues import Clues
from warpmeter.doctor.pasted.report import Match, Report
from warpmeter.doctor.pasted.text import is_code
from warpmeter.support.findings import Finding, finding

# "error: 0", "error 1e-6" and "error 3%" are a program's results.
_A_MEASUREMENT = re.compile(r"errors?(?:\s[a-z]+)?[\s:=(]{1,3}(?:0(?![x\d])|\d+(?:\.\d|e-|\s?%))")
# A line that starts in lower case goes on with the one before. Any other is its own message.
_NEXT_MESSAGE = re.compile(r"\n(?!GPU|CUDA)[^a-z]")


def weigh(kind: Kind, report: Report, clues: Clues) -> list[Finding]:
    """The findings of every signature of that kind which the report matches."""
    findings: list[Finding] = []
    for signature in catalog().signatures.values():
        if signature.kind != kind or not (signature.unmistakable or clues.shown(signature.tool)):
            continue
        matches = report.find(signature.says, signature.but_not)
        if kind == "trouble":
            matches = (match for match in matches if _is_trouble(match, report))
        first = list(islice(matches, 2))
        # A post's title often repeats a part of the message, which is better quoted whole.
        match = min(first, key=lambda one: report.line(one).startswith("# "), default=None)
        if match and (not signature.only_if or clues.holding(signature.only_if)):
            findings += _findings(signature, report.quote(match), clues)
    # The lines of one failure are many, and one that is explained speaks for the others.
    explained = kind in ("error", "symptom") and list(filter(is_cause, findings))
    return explained or findings


def _is_trouble(match: Match, report: Report) -> bool:
    """Common words such as "failed" count only in output and prose, and not as a number's name."""
    word = report.lower.find("error", *match.span())
    if word >= 0 and _A_MEASUREMENT.match(report.lower, word):
        return False
    if _NEXT_MESSAGE.search(report.text, *match.span()):
        return False
    line = report.line(match)
    return not (is_code(line) or in_comment(line) or line.startswith('"'))


def _findings(signature: Signature, seen: str, clues: Clues) -> Iterator[Finding]:
    allowed, excuses = {}, []
    for code, cause in signature.causes.items():
        against = clues.holding((*cause.ruled_out_by, *_general(code).ruled_out_by))
        if not against:
            allowed[code] = cause
        elif signature.proves or cause.usual:
            excuses.append(_excused(code, seen, against))
    if signature.proves and allowed:
        ((code, cause),) = allowed.items()
        yield _with_fix(_doubted(finding(code, seen), cause, clues), cause)
        return
    support = _support(allowed, clues)
    others = [(code, cause.check) for code, cause in allowed.items() if code not in support]
    for rank, (code, reasons) in enumerate(support.items(), 1):
        found = likely(code, ", and ".join((seen, *reasons)), allowed[code].check)
        if others and rank == len(support):
            found = replace(found, evidence=f"{found.evidence}. Otherwise: {candidates(others)}")
        yield _with_fix(found, allowed[code])
    if not support:
        yield (
            excuses[0]
            if excuses and not others
            else open_question(excuses[0].evidence if excuses else seen, others)
        )


def _support(allowed: dict[str, Cause], clues: Clues) -> dict[str, list[str]]:
    """The causes that something speaks for, with that evidence, the best supported first."""
    confirmed = {code: clues.holding(cause.confirmed_by) for code, cause in allowed.items()}
    if not any(confirmed.values()):
        confirmed = {code: clues.holding(cause.suggested_by) for code, cause in allowed.items()}
    ranked = sorted(allowed, key=lambda code: not confirmed[code])
    return {code: confirmed[code] for code in ranked if confirmed[code] or allowed[code].usual}


def reconsider(found: Finding, clues: Clues) -> Finding:
    """A cause that a result names, in the light of what the writer has already done."""
    if not is_cause(found):
        return found
    if against := clues.holding(_general(found.code).ruled_out_by):
        return _excused(found.code, found.evidence.partition(". To confirm")[0], against)
    return found if is_likely(found) else _doubted(found, Cause(), clues)


def _general(code: str) -> Cause:
    return catalog().causes.get(code, Cause())


def _doubted(found: Finding, cause: Cause, clues: Clues) -> Finding:
    if doubts := clues.holding((*cause.doubted_by, *_general(found.code).doubted_by)):
        return likely(found.code, f"{found.evidence}, although {doubts[0]}", cause.check)
    return found


def _excused(code: str, seen: str, against: list[str]) -> Finding:
    evidence = f"{seen} points to {suspect_of(code)}, but {against[0]}"
    still_open = open_question(evidence, [])
    return replace(still_open, fix=f"To be sure of that, {check_of(code)}. {still_open.fix}")


def _with_fix(found: Finding, cause: Cause) -> Finding:
    return replace(found, fix=cause.fix or found.fix)
