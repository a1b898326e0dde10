"""Makes text fit to be stored or shown: valid Unicode, with no secrets in it.

A secret is known by its name or its shape. Its value is then hidden wherever it occurs.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote

from warpmeter.support.redaction.names import (
    is_no_word,
    is_secret,
    is_secret_variable,
    looks_random,
)
from warpmeter.support.redaction.spans import USER_OPTIONS, secret_spans

T = TypeVar("T")

HIDDEN = "***"
# A shorter value is hidden only beside its name. Elsewhere that would mangle other text.
SHORTEST_SECRET = 6
# Each known value costs a search of every text. A log can name a new one on each line.
MOST_LEARNED = 256

_OPTION = re.compile(r"(-{1,2}\w[\w.-]*|[\w.]*(?i:pass)\w*)=(.*)", re.DOTALL)
_SWITCH = re.compile(r"-{1,2}\w[\w.-]*")
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]*c")
# A conda channel's token, and a signed query, whose names need not look like secrets.
_URI_TOKENS = re.compile(r"(?<=/t/)[^/\s]+|(?<=\?)\S+=\S+")
# Not urlsplit, which ends the credentials at a password's unescaped `/`, `?` or `#`.
_URI = re.compile(r"([^/]*//)?(?:(.*)@)?([^?#]*)(.*)", re.DOTALL)
_HOME = r"(?:(?:/[\w.-]+){0,2}/(?:home\d?|Users)/[\w.@-]+|/root)"


class Secrets:
    """Those of some commands and their environment, and those that `learn` finds in texts."""

    def __init__(
        self, *commands: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> None:
        """The environment is this process's own, unless one is given."""
        self.values: set[str] = set()
        for name, value in (os.environ if environment is None else environment).items():
            if is_secret_variable(name, value):
                self.add(value)
            elif "://" in value:
                self.learn(value)
        for command in commands:
            self.learn_command(command)

    def learn_command(self, command: Sequence[str]) -> None:
        for _, value in _options(command):
            self.add(value)
        self.learn(" ".join(command), is_command=True)

    def learn(self, text: str, *, code: bool = False, is_command: bool = False) -> None:
        """In other text than a command, a `token` that reads as a word may well be one."""
        for start, end in secret_spans(text, code=code):
            value = text[start:end]
            if text.startswith("://", start - 3):
                value = value.partition(":")[2] or value * looks_random(value)
            if is_command or (len(self.values) < MOST_LEARNED and is_no_word(value)):
                self.add(value)

    def hide(self, text: str, *, code: bool = False) -> str:
        """No line changes its number."""
        text = self._known.sub(HIDDEN, text) if self.values else text
        pieces, done = list[str](), 0
        for start, end in secret_spans(text, code=code):
            if start >= done:
                pieces += text[done:start], HIDDEN
            pieces.append("\n" * text.count("\n", max(start, done), end))
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def hide_all(self, texts: Sequence[str], *, code: bool = False) -> Sequence[str]:
        """Learns from all first. Gives `texts` itself where there is nothing to hide."""
        whole = "\n".join(texts)
        if self.hide(whole, code=code) == whole:
            return texts
        self.learn(whole, code=code)
        return [self.hide(text, code=code) for text in texts]

    def hide_command(self, command: Sequence[str]) -> tuple[str, ...]:
        words = list(command)
        for position, value in _options(command):
            words[position] = words[position].removesuffix(value) + HIDDEN
        return tuple(map(self.hide, words))

    def hide_params(self, params: Mapping[str, T]) -> dict[str, T | str]:
        """A few digits of a hash keep apart the cells that differ in a secret alone."""
        hidden: dict[str, T | str] = dict(params)
        for name, value in params.items():
            if isinstance(value, bool) or HIDDEN in (text := str(value)):
                continue
            if (shown := HIDDEN if is_secret(name, text) else self.hide(text)) != text:
                mark = hashlib.sha256(os.fsencode(text)).hexdigest()[:4]
                hidden[name] = shown.replace(HIDDEN, HIDDEN + mark, 1)
        return hidden

    def add(self, value: str) -> None:
        """In each spelling that a program may print it in, and line by line."""
        lines = (line.strip() for line in value.splitlines() if HIDDEN not in line)
        for line in (line for line in lines if len(line) >= SHORTEST_SECRET):
            coded = quote(os.fsencode(line), safe="")
            self.values |= {line, as_text(line), coded, json.dumps(line)[1:-1]}
            self.values |= {plain for plain in [unquote(line)] if len(plain) >= SHORTEST_SECRET}
        self.__dict__.pop("_known", None)

    @cached_property
    def _known(self) -> re.Pattern[str]:
        return re.compile("|".join(map(_whole, sorted(self.values, key=len, reverse=True))))


def _whole(value: str) -> str:
    """A password that is a plain word or number is not hidden inside a longer one."""
    if value.isdigit():
        return rf"{value}(?<!\d{value})(?<!\d\.{value})(?!\.?\d)"
    return rf"{value}(?<![a-z]{value})(?![a-z])" if value.isalpha() else re.escape(value)


def _options(command: Sequence[str]) -> Iterable[tuple[int, str]]:
    """The secrets that end a word, with its position. A word's end is surer than a text's."""
    keys = ""
    for position, (before, word) in enumerate(zip(("", *command), command, strict=False)):
        # `--api-key` can take several.
        before, keys = keys if keys and word.isalnum() and looks_random(word) else before, ""
        if _SCRIPT_FOLLOWS.fullmatch(before):
            continue
        if (option := _OPTION.fullmatch(word)) and is_secret(option[1], option[2]):
            yield position, option[2]
        elif before in USER_OPTIONS.split("|") and re.fullmatch(r"[\w.@-]*:(?!\d+$).+", word):
            yield position, word.partition(":")[2]
        elif _SWITCH.fullmatch(before):
            is_option = word.startswith("--") or (word.startswith("-") and not looks_random(word))
            if not is_option and is_secret(before, word, switch=True):
                keys = before * ("key" in before)
                yield position, word


def as_text(word: str) -> str:
    """A path or an argument can hold any bytes. Those that are not UTF-8 become U+FFFD."""
    return os.fsencode(word).decode(errors="replace")


def redact(text: str, environment: Mapping[str, str] | None = None) -> str:
    """For one text by itself."""
    return Secrets(environment=environment).hide_all([text])[0]


def without_home(text: str) -> str:
    """For what is passed on to others: `/home/ann/train.py` is `~/train.py`."""
    own = str(Path.home())
    homes = f"{re.escape(own)}|{_HOME}" if own.count("/") > 1 else _HOME
    return re.sub(rf"(?:(?<![\w./~-])|(?<=-[IL])|(?<=file://))(?:{homes})(?![\w.-])", "~", text)


def redact_complaint(text: str, uri: str = "") -> str:
    """For what a tool says of an address that failed. It may quote any part of the `uri` alone."""
    _, user, _, query = _split(uri)
    name, _, password = user.partition(":")
    secrets = {password or name, *re.findall(r"=([^&#]+)", query)} - {""}
    for secret in sorted(secrets | set(map(unquote, secrets)), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return _URI_TOKENS.sub(HIDDEN, redact(text))


def public_address(uri: str) -> str:
    """The URI without its credentials and query."""
    scheme, _, place, _ = _split(uri)
    return scheme + place


def _split(uri: str) -> tuple[str, ...]:
    """The scheme, credentials, place and query. SQLite's is a path, which may hold an `@`."""
    match = None if uri.startswith("sqlite:") else _URI.fullmatch(uri)
    return match.groups("") if match else ("", "", uri, "")
