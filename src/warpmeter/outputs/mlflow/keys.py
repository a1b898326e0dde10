"""Names that MLflow accepts, for kernels, regions and parameters that it would refuse."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from warpmeter.support.kernel_names import short_name
from warpmeter.support.model import digest

Name = tuple[str, ...]
"""The parts of a key, such as a kernel and a metric. MLflow's UI groups charts by them."""

# MLflow's limit.
LONGEST_KEY = 250
# Leaves room for CUPTI's longest counter names after a kernel's name.
LONGEST_PART = 120
_HASH_DIGITS = 6
# Of a long template, as much as a chart's title shows.
_SHORT_NAME = 60
# A kernel's name recurs in each of its keys, and a counter's under each kernel.
_PARTS_KEPT = 4096
# Such a name keeps its meaning without its brackets and commas.
_SIMPLE = re.compile(r"[^<]*|[\w:]+<[\w:]+(, [\w:]+)*>")

# Keys double as paths in MLflow, which rules out `..` and a dot at either end of a part.
_REFUSED = re.compile(r"(?:[^\w.\-: ]|\.{2,})[^\w]*")


def mlflow_keys(names: Iterable[Name]) -> dict[Name, str]:
    """A different key for each name. It depends on the others only where two would be equal."""
    keys = {name: _cut("/".join(map(_part, name)), LONGEST_KEY, name) for name in names}
    # MySQL, one of MLflow's backends, ignores case.
    uses = Counter(key.lower() for key in keys.values())
    return {
        name: key if uses[key.lower()] == 1 else _hashed(key, LONGEST_KEY, name)
        for name, key in keys.items()
    }


def kernel_key(kernel: str) -> str:
    """It follows from the name alone, so a kernel has the same one in every run."""
    if _SIMPLE.fullmatch(kernel):
        return _part(kernel)
    return _hashed(_part(short_name(kernel, _SHORT_NAME)), LONGEST_PART, kernel)


@lru_cache(_PARTS_KEPT)
def _part(text: str) -> str:
    words = (word.strip() for word in _REFUSED.split(text))
    readable = "_".join(filter(None, words)).strip(". ")
    return _cut(readable, LONGEST_PART, text) or _hashed("unnamed", LONGEST_PART, text)


def _cut(key: str, limit: int, original: object) -> str:
    return key if len(key) <= limit else _hashed(key, limit, original)


def _hashed(key: str, limit: int, original: object) -> str:
    return f"{key[: limit - _HASH_DIGITS - 1]}-{digest(original)[:_HASH_DIGITS]}"
