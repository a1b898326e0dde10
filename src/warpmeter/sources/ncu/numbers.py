"""Numbers as any locale writes them. A file has one decimal mark, which its values reveal."""

import re
import sys
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import StrEnum

from warpmeter.sources.ncu.export import ExportError, Reading, quoted


class DecimalMark(StrEnum):
    point = "point"
    comma = "comma"


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    # Groups of two come before the last group in India, as in 12,34,567.
    whole = (
        rf"[1-9]\d{{0,2}}(?P<gap>[{other} '\u2019])"
        r"(?:(?:\d{3}(?P=gap)){0,12}|(?:\d{2}(?P=gap)){1,12})\d{3}|\d{1,40}"
    )
    return re.compile(
        rf"(?P<sign>[+-]?)(?P<whole>{whole})(?:[{mark}](?P<fraction>\d{{1,40}}))?"
        r"(?P<exponent>[eE][+-]?\d{1,2})?",
        re.ASCII,
    )


_PATTERNS = {
    DecimalMark.point: _number_pattern(".", ","),
    DecimalMark.comma: _number_pattern(",", "."),
}
# What may surround a value: a warning sign before it, and after it its instances or their count.
_WARNING_SIGN = "(!)"
_INSTANCES = re.compile(r"[{(].*", re.DOTALL)


def bare(text: str) -> str:
    """The value alone, without what Nsight Compute prints around it."""
    if text.isascii() and text.isdigit():
        return text
    text = unicodedata.normalize("NFKC", text).strip().removeprefix(_WARNING_SIGN)
    return _INSTANCES.sub("", text).strip()


def parse_number(text: str, mark: DecimalMark) -> Decimal | None:
    match = _PATTERNS[mark].fullmatch(text)
    if not match or (match["gap"] and match["exponent"]):
        return None
    whole = match["whole"].replace(match["gap"], "") if match["gap"] else match["whole"]
    fraction = f".{match['fraction']}" if match["fraction"] else ""
    return Decimal(f"{match['sign']}{whole}{fraction}{match['exponent'] or ''}")


def parse_whole(text: str | None) -> int | None:
    """An id or a size, also once a spreadsheet has made `7.0` or `4,100` of it."""
    readings = (parse_number(bare(text or ""), mark) for mark in DecimalMark)
    wholes = [int(n) for n in readings if n is not None and n == int(n) and 0 <= n < 2**63]
    return max(wholes, default=None)


def lost_digits(text: str, number: Decimal) -> bool:
    """Whether an exponent stands in for digits, as in a spreadsheet's 5.06665E+11."""
    _, digits, exponent = number.as_tuple()
    return "e" in text.lower() and int(exponent) > 0 and len(digits) < sys.float_info.dig


def find_decimal_mark(
    readings: Iterable[tuple[Reading, bool]], given: DecimalMark | None
) -> DecimalMark:
    """Each reading comes with whether it is a count, which cannot have a fraction."""
    proofs: dict[DecimalMark, tuple[str, int | None]] = {}
    doubts: list[tuple[str, int | None, bool]] = []
    seen = set()
    for reading, is_count in readings:
        for written in (reading.text, *(reading.extremes or ())):
            if (written, is_count) in seen or written.isdigit():
                continue
            seen.add((written, is_count))
            text = bare(written)
            values = {m: n for m in DecimalMark if (n := parse_number(text, m)) is not None}
            if len(values) == 1:
                proofs.setdefault(next(iter(values)), (text, reading.line))
            elif len(set(values.values())) == 2:
                doubts.append((text, reading.line, is_count))

    if given:
        _refuse_other_mark(proofs, given, f"--decimal says {given}")
        return given
    if not proofs:
        for text, line, is_count in doubts:
            if is_count:
                mark = DecimalMark.point if "," in text else DecimalMark.comma
                proofs.setdefault(mark, (text, line))
    if proofs:
        mark, (text, line) = next(iter(proofs.items()))
        _refuse_other_mark(proofs, mark, f"{quoted(text)} on line {line} needs a decimal {mark}")
        return mark
    if doubts:
        text, line, _ = doubts[0]
        low, high = sorted(parse_number(text, mark) or 0 for mark in DecimalMark)
        raise ExportError(
            line,
            f"{quoted(text)} is ambiguous: {low} or {high}, and no other value settles it",
            "Name the file's decimal mark with --decimal point or --decimal comma.",
        )
    return DecimalMark.point


def _refuse_other_mark(
    proofs: dict[DecimalMark, tuple[str, int | None]], mark: DecimalMark, why: str
) -> None:
    for other, (text, line) in proofs.items():
        if other != mark:
            raise ExportError(
                line,
                f"{quoted(text)} needs a decimal {other}, but {why}",
                "A file can have only one decimal mark. A spreadsheet in another locale mixes "
                "them: import the file as Nsight Compute wrote it.",
            )
