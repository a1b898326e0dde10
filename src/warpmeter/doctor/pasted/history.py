"""What a text tells as mended, as given up or as merely possible is no evidence of a fault."""

import re
from collections.abc import Iterable, Iterator

from warpmeter.doctor.pasted.clues import Clues
from warpmeter.doctor.pasted.report import Match, Report
from warpmeter.doctor.pasted.settings import range_counts
from warpmeter.doctor.pasted.text import is_code

_SENTENCE_END = re.compile(r"[.!?]\s|\n\n")
# A hint ends with its sentence, where the writer takes over, or with a line that is not wrapped.
_HINT_END = re.compile(r"[.!?:]\s|\n\n|\s(?:but|I|[Ww]e)\s|(?<=[^\n]{20})\n(?![a-z]|\S+,\s)|\Z")
# No sentence is longer, and no attempt is told at greater length, in characters.
LONGEST_SENTENCE, LONGEST_ATTEMPT = 300, 1500
# A story has a few turns. More come from a log that only has such words in it.
MOST_TURNS = 50
# Around a long log, the writer's own words stand within so many characters of its ends.
EDGE = 50_000


def without_hints(report: Report) -> Report:
    """Tools print "If you see X, ..." beside any failure, whether or not X has happened."""
    spans = []
    for hint in Clues(report).find("hint"):
        if "(" not in hint[0] and not is_code(report.line(hint)):
            start = hint.end() + report.text.startswith(":", hint.end())
            end = _HINT_END.search(report.text, start, start + LONGEST_SENTENCE)
            spans.append((hint.start(), end.start() if end else hint.end()))
    return _without(report, spans)


def still_true(report: Report) -> Report:
    """The report without the trouble that the writer says is over."""
    if len(report.text) > 2 * EDGE:
        ends = [Report(report.text[:EDGE]), Report(report.text[-EDGE:])]
        head, tail = kept_ends = list(map(still_true, ends))
        between = report.text[EDGE:-EDGE]
        return report if kept_ends == ends else Report(head.text + between + tail.text)
    clues = Clues(report)
    return _without(report, (*_mended(clues), *_abandoned(clues)))


def _without(report: Report, spans: Iterable[tuple[int, int]]) -> Report:
    kept, position = [], 0
    for start, end in sorted(spans):
        kept.append(report.text[position:start])
        position = max(position, end)
    return Report("\n\n".join((*kept, report.text[position:]))) if kept else report


def _turns(clues: Clues, name: str) -> list[Match]:
    return [match for _, match in zip(range(MOST_TURNS), clues.find(name), strict=False)]


def _sentence(report: Report, position: int) -> tuple[int, int]:
    earliest = max(0, position - LONGEST_SENTENCE)
    ends = [end.end() for end in _SENTENCE_END.finditer(report.text, earliest, position)]
    end = _SENTENCE_END.search(report.text, position, position + LONGEST_SENTENCE)
    return max(ends, default=earliest), end.end() if end else position


def _mended(clues: Clues) -> Iterator[tuple[int, int]]:
    """A claim clears its own sentence, and all before it once a success or a new fault follows.

    Data after an error does not clear it, since a log may go on to partial data.
    """
    report = clues.report
    works = _turns(clues, "works-now")
    for claim in (*works, *_turns(clues, "mended")):
        start, end = _sentence(report, claim.start())
        sentence = Clues(Report(report.text[start:end]))
        after = Clues(Report(report.text[claim.end() : claim.end() + LONGEST_ATTEMPT]))
        if "?" in sentence.report.text or sentence.shown("unsure") or after.shown("relapse"):
            continue
        succeeds = any(count for count, _ in range_counts(after.report))
        over = claim in works or succeeds or after.shown("new-fault")
        yield 0 if over else start, claim.end()


def _abandoned(clues: Clues) -> Iterator[tuple[int, int]]:
    """From where an attempt is brought up to where it is given up, or else the last sentence."""
    for verdict in _turns(clues, "abandoned"):
        start, _ = _sentence(clues.report, verdict.start())
        near = range(verdict.start() - LONGEST_ATTEMPT, verdict.start())
        openings = [one.start() for one in _turns(clues, "attempt") if one.start() in near]
        yield min(start, max(openings, default=start)), verdict.end()
