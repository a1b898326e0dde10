"""The language of signatures: a message in its own words, which matches it however it is retyped.

Case, punctuation, spacing, line breaks, plurals, articles and auxiliaries do not count, and
"failed to", "cannot", "could not" and "unable to" are one word.

    (a|b|)                  a, b or nothing
    *                       up to 40 characters of one paragraph
    ...                     up to 240 characters
    ~cupti~                 the letters inside a longer word, on each side that has a ~
    -k, ==ERROR==, error:   the word, only with that punctuation
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property

_FILLERS = ("the", "an", "a", "is", "are", "was", "were", "been", "be", "does", "did", "do", "has")
_CANNOT = r"(?:can\s?not|can'?t|could\s?n[o']?t|unable\sto|not\sable\sto|fail(?:ed|s|ure)?\sto)"
_CANNOT_LETTERS = ("cannot", "cant", "couldn", "ableto", "fail")
_BLANK = r"[^a-z0-9]{0,12}+"
_BETWEEN = rf"{_BLANK}(?:(?:{'|'.join(_FILLERS)}){_BLANK}){{0,2}}"
_WORD_ENDS = r"(?![a-z0-9])"
_GAPS = {"*": r"(?:(?!\n\n).){0,40}?", "...": ".{0,240}?"}
_PART = re.compile(r"\([^()]*\|[^()]*\)|\.\.\.|\*|[^\s*()]+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_INITIALS = re.compile("[A-Za-z]/[A-Za-z]")
# What must stand before a word that the phrase opens with this mark, seen from its first letter.
_OPENINGS = {"-": r"(?<=[\s\"'-]-.)", "=": r"(?:(?<==.)|(?<== .))", "~": ""}
_CLOSINGS = {"=": r"(?=\s?=)", ":": r"(?=\s?:)", "~": "[a-z0-9]*"}


@dataclass(frozen=True)
class Phrase:
    expression: str
    """For text in lower case."""
    needs: tuple[tuple[str, ...], ...]
    """A text that matches has, among its letters, one word of each of these."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.expression, re.DOTALL)


@cache
def phrase(words: str) -> Phrase:
    words = re.sub(rf"\b{_CANNOT}\b", "cannot", words, flags=re.IGNORECASE)
    expression, needs = _sequence(words.replace("n't", " not"), opens=True)
    if not needs:
        raise ValueError(f"the phrase {words!r} has no word to look for")
    return Phrase(expression + _WORD_ENDS, tuple(sorted(needs, key=_rarity, reverse=True)))


def spelled(word: str) -> str:
    """The word, also where a terminal has broken the line inside it."""
    return r"\n?".join(word)


def _rarity(choices: tuple[str, ...]) -> float:
    """A guess, from the words' lengths, at how few texts have one of them."""
    return min(map(len, choices)) / len(choices)


def _sequence(words: str, *, opens: bool) -> tuple[str, list[tuple[str, ...]]]:
    """`opens` says that no word comes directly before, so that a word has to start here."""
    expression, needs = "", list[tuple[str, ...]]()
    for part in _PART.findall(words):
        if part in _GAPS:
            expression += _WORD_ENDS + _GAPS[part]
            opens = True
        elif part.startswith("("):
            choices = [_sequence(choice, opens=opens) for choice in part[1:-1].split("|")]
            expression += f"(?:{'|'.join(choice for choice, _ in choices)})"
            if all(needed for _, needed in choices):
                rarest = (max(needed, key=_rarity) for _, needed in choices)
                needs.append(tuple(word for words in rarest for word in words))
            opens = False
        elif part.lower() in _FILLERS and words.strip() != part:
            expression += "" if opens else f"(?:{_BLANK}{spelled(part.lower())})?"
        else:
            for index, word in enumerate(map(str.lower, _WORD.findall(part))):
                start = r"(?<![a-z0-9].)" if opens else ""
                pattern, needed = _word(word, start if index else _OPENINGS.get(part[0], start))
                expression += pattern if opens else _BETWEEN + pattern
                needs += [needed] if needed else []
                opens = False
            if _INITIALS.fullmatch(part):
                needs.append((part.lower().replace("/", ""),))
            expression += _CLOSINGS.get(part[-1], "")
    return expression, needs


def _word(word: str, start: str) -> tuple[str, tuple[str, ...]]:
    """Its pattern, and letters of which every match has some. A first letter leads, for speed."""
    if word == "cannot":
        return _CANNOT, _CANNOT_LETTERS
    if word == "not":
        return r"n\n?[o']?\n?t", ()
    if len(word) < len("gpu") or word.isdecimal():
        return word[0] + start + spelled(f" {word[1:]}")[1:], (word,) if word.isalpha() else ()
    stem = word.removesuffix("s")
    return rf"{stem[0]}{start}\n?{spelled(stem[1:])}(?:\n?s)?", (stem,)
