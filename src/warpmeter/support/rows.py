"""A few rows of a view, as dicts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any, TypeVar

R = TypeVar("R", bound=Mapping[str, Any])


def grouped(rows: Iterable[R], *columns: str) -> defaultdict[Any, list[R]]:
    """By a column's value, or by the tuple of several. Any other key has no rows."""
    found, key = defaultdict(list), itemgetter(*columns)
    for row in rows:
        found[key(row)].append(row)
    return found
