"""Where a text holds a secret: after a name that says so, or in the usual shape of a token."""

import re
import string
from collections.abc import Iterator

from warpmeter.support.redaction.names import KEYWORDS, is_no_word, is_secret, looks_random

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
# It is read backwards.
_NAME_START = re.compile(r"[\w.-]*\$?")
_LINE_END = re.compile(r"[ \t]*(?:[,;'\"}\r\n]|\\|\Z)")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def secret_spans(text: str, *, code: bool = False) -> list[Span]:
    """In order, and they may overlap. In source `code`, only a quoted value can be a secret."""
    text = _blanked(_COLOUR, text)
    spans = [found.span(1) for place in _PLACES for found in place.finditer(text)]
    words = _blanked(_ESCAPE, text)
    shapes = (found.span() for found in _SHAPES.finditer(words))
    spans += ((start, end) for start, end in shapes if not words[start - 1 : start].isalnum())
    return sorted([*spans, *_named(text, code)])


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)


def _named(text: str, code: bool) -> Iterator[Span]:
    lowered, position = text.translate(_LOWER), 0
    while found := _NAMED.search(lowered, position):
        position, keyword = found.start("gap"), found.start()
        before = _NAME_START.match(text[max(keyword - 64, 0) : keyword][::-1])
        name = text[keyword - (before.end() if before else 0) : position]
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
