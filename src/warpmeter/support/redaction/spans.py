"""Where a text holds a secret: after a name that says so, or in the usual shape of a token."""

import re
import string
from collections.abc import Iterator

from warpmeter.support.redaction.names import (
    KEYWORDS,
    is_no_word,
    is_secret,
    looks_random,
    reads_as_name,
)

Span = tuple[int, int]

USER_OPTIONS = "-u|--user|--proxy-user|--auth|--basic-auth"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# A token's prefix within a word is none, but such an escape is no part of a word.
_ESCAPE = re.compile(r"\\[nrt]|%[\dA-F]{2}")
# The prefixes that Hugging Face, OpenAI, GitHub, GitLab, Slack, AWS, Google and others publish.
_SHAPES = re.compile(
    r"(?:hf_|gh[pousr]_|gsk_|npm_|dapi|xai-|[sr]k_live_)[A-Za-z\d]{16,256}+(?!\w)"
    r"|(?:sk-|github_pat_|glpat-|xox[abeprs]-|nvapi-|pypi-Ag|wandb_v1_|AIza|ya29\.)[\w-]{16,}"
    r"|A[KS]IA[A-Z\d]{16}"
    r"|eyJ(?<![\w-]...)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\:,]*(?:-----END [A-Z ]*-----)?",
    re.ASCII,
)
# Models are named so too. What is as long as a real token, unbroken, may read as words by chance.
_NAME_PREFIX = re.compile(
    r"(?:hf_(?![A-Za-z]{34}$)|(?:sk|xai)-(?!.*[^\W_]{20}))(?!.*(?:secret|key|token(?!iz)))"
)
# Credentials in an address, its signature, a token in its path, cookies, and `-u name:password`.
_PLACES = (
    re.compile(r"://([^\s/?#'\"]{1,1024}|[^\s/:@'\"]*+:(?!\d+[/?])[^\s@'\"]{1,256}+)@"),
    re.compile(r"[?&][Ss]ig(?:nature)?=([^\s&#'\"]+)"),
    re.compile(r"(?:hooks\.slack\.com/services|/api/webhooks)/([\w/-]+)"),
    re.compile(r"conda[\w.]{0,40}/t/([\w-]+)"),
    re.compile(r"[Cc]ookie: (\w+=[^'\"\r\n]+)"),
    re.compile(rf" (?:{USER_OPTIONS})[ =]['\"]?[\w.@-]*:(?!\d+\b)([^\s'\"]+)"),
)
# The end of a name, what parts it from its value, and the value with or without quotes.
_NAMED = re.compile(
    rf"(?:{KEYWORDS})[\w.-]{{0,40}}+"
    # A table's border, a sentence or markup says no more than a space does.
    r"(?P<gap>(?P<loose>[ \t]++(?:[|│]|->|is|provided:|\\\n)[ \t]+|:\n[ \t]+|>|\", ?\"value\": ?)"
    r"|(?:: ?str)?\\?['\"]?\]?"
    r"(?:[ \t]*(?:=>|[=:](?![=:]))[ \t]*| \.{3,} |(?<=['\"]), ?|[ \t]+)|%3d)"
    r"(?:(?:\[|b|secretstr\()?(?P<quote>'\"'\"'|\\?['\"])(?:(?:bearer|basic|token) )?"
    r"(?P<quoted>(?:\\.|[^\\\n]){0,4096}?)(?P=quote)"
    r"|['\"]?(?:(?:bearer|basic|token) )?"
    r"(?P<bare>(?:(?![,;&][\w.-]{1,64}=|\\[n'\"]|%26|&&|</\w)[^\s'\"]){1,4096}))"
)
# Several values of one name: in brackets, on lines of YAML, or after one option.
_LISTED = re.compile(
    rf"(?:{KEYWORDS})[\w.-]{{0,40}}+(?P<gap>)\\?['\"]?"
    r"(?: ?[=:] ?(?P<brackets>[\[(][^\[\]():]{0,8192}+)"
    r"|:(?P<lines>(?:\r?\n[ \t]*- [^\s:]++(?!:))++)"
    r"|(?P<words>(?:,? ['\"]?\w[\w-]*+['\"]?(?![\w/.=])){1,64}+))"
)
_ITEM = re.compile(r"(?P<quote>['\"])(?P<quoted>[^'\"\\\n]*)\\?(?P=quote)|\w[\w+/=.-]*")
# It is read backwards.
_NAME_START = re.compile(r"[\w.-]*\$?")
_LINE_END = re.compile(r"[ \t]*(?:[,;'\"}\r\n]|\\|\Z)")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def secret_spans(text: str, *, code: bool = False) -> list[Span]:
    """In order, and they may overlap. In source `code`, only a quoted value can be a secret."""
    text = _blanked(_COLOUR, text)
    spans = [found.span(1) for place in _PLACES for found in place.finditer(text)]
    words = _blanked(_ESCAPE, text)
    shapes = (found.span() for found in _SHAPES.finditer(words) if not _is_name(found[0]))
    spans += ((start, end) for start, end in shapes if not words[start - 1 : start].isalnum())
    lowered = text.translate(_LOWER)
    return sorted([*spans, *_named(text, lowered, code), *_listed(text, lowered, code)])


def _is_name(word: str) -> bool:
    prefix = _NAME_PREFIX.match(word)
    return prefix is not None and reads_as_name(word[prefix.end() :])


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)


def _name(text: str, found: re.Match[str]) -> str:
    keyword = found.start()
    before = _NAME_START.match(text[max(keyword - 64, 0) : keyword][::-1])
    return text[keyword - (before.end() if before else 0) : found.start("gap")]


def _listed(text: str, lowered: str, code: bool) -> Iterator[Span]:
    position = 0
    while found := _LISTED.search(lowered, position):
        position, name = found.start("gap"), _name(text, found)
        if found["words"] and not (name.startswith("-") and "key" in name):
            continue
        for item in _ITEM.finditer(text, found.start(found.lastgroup or 0), found.end()):
            start, end = item.span("quoted" if item["quote"] else 0)
            is_told = looks_random if found["words"] else is_no_word
            value = text[start:end]
            if (item["quote"] or not code) and is_told(value) and is_secret(name, value):
                yield start, end


def _named(text: str, lowered: str, code: bool) -> Iterator[Span]:
    position = 0
    while found := _NAMED.search(lowered, position):
        position, name = found.start("gap"), _name(text, found)
        start, end = found.span("quoted" if found["quote"] else "bare")
        if not found["quote"]:
            closers = ",;)]}." if found["loose"] else ",;)]}"
            end = start + len(text[start:end].rstrip(closers) or text[start:end])
        is_last = bool(found["quote"] or (found["gap"] != ":" and _LINE_END.match(text, end)))
        is_last |= lowered.endswith(("bearer ", "basic "), 0, start)
        gap = " " if found["loose"] else found["gap"]
        if (found["quote"] or not code) and _gives(name, gap, text[start:end], is_last):
            position = end
            yield start, end


def _gives(name: str, gap: str, value: str, is_last: bool) -> bool:
    """Prose and ranges have such names too: `bad token: expected a name`, `token:greedy`."""
    if gap.strip("\\'\", \t"):
        is_given = is_last or gap in ("=", "%3d") or is_no_word(value)
        return is_given and is_secret(name, value)
    if name.startswith("-"):
        return not value.startswith("-") and is_secret(name, value, switch=True)
    is_said = not name.startswith("$") and looks_random(value)
    return is_said and is_secret("token" if name == "login" else name, value)
