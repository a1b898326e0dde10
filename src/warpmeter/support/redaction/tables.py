"""Tables without their secrets. Kernels, operators and metrics are named by code, and stay."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from warpmeter.support.columns import encoded_text
from warpmeter.support.redaction import Secrets, without_home

_COMMANDS = ("command", "flags")
# The columns of facts whose text a user or a program chose.
FREE_TEXT = (
    *(*_COMMANDS, "params", "program", "scope", "reason", "evidence", "fix"),
    *("nvtx", "name", "range_name", "function", "python_file", "file", "source"),
)

Piece = tuple[str, pa.Table]


def redacted(pieces: Iterable[Piece], secrets: Secrets | None = None) -> Iterator[Piece]:
    """By default the result does not depend on the environment of whoever reads a run."""
    secrets = secrets or Secrets(environment={})
    return ((view, redacted_table(table, secrets)) for view, table in pieces)


def redacted_table(table: pa.Table, secrets: Secrets) -> pa.Table:
    """The table itself, if it holds no secret. `secrets` learns those that it names."""
    for name in (name for name in FREE_TEXT if name in table.column_names and len(table)):
        if name in _COMMANDS:
            table = _with_lists(table, name, partial(_command, secrets))
        elif name == "params":
            table = _with_texts(table, name, lambda texts: [_params(secrets, t) for t in texts])
        elif name == "nvtx":
            table = _with_texts(table, name, partial(_paths, secrets))
        else:
            table = _with_texts(table, name, partial(secrets.hide_all, code=name == "source"))
    return table


def without_homes(table: pa.Table) -> pa.Table:
    """For what is passed on to others. A column of any name can hold a path."""

    def shortened(texts: Sequence[str]) -> list[str]:
        return [without_home(text) if "/" in text else text for text in texts]

    for field in table.schema if len(table) else ():
        if field.type == pa.list_(pa.string()):
            table = _with_lists(table, field.name, shortened)
        else:
            table = _with_texts(table, field.name, shortened)
    return table


def _command(secrets: Secrets, words: Sequence[str]) -> Sequence[str]:
    secrets.learn_command(words)
    return secrets.hide_command(words)


def _paths(secrets: Secrets, paths: Sequence[str]) -> Sequence[str]:
    """A `/` may end a range's name, or be part of its secret."""
    secrets.learn("\n".join({name for path in paths for name in path.split("/")}))
    paths = secrets.hide_all(paths)
    names = list({name for path in paths for name in path.split("/")})
    shown = dict(zip(names, secrets.hide_all(names), strict=True))
    return ["/".join(shown[name] for name in path.split("/")) for path in paths]


def _params(secrets: Secrets, text: str) -> str:
    try:
        params = dict(json.loads(text))
    except (ValueError, TypeError):
        return secrets.hide(text)
    hidden = secrets.hide_params(params)
    return text if hidden == params else json.dumps(hidden, sort_keys=True, ensure_ascii=False)


def _with_lists(
    table: pa.Table, name: str, change: Callable[[Sequence[str]], Sequence[str]]
) -> pa.Table:
    rows: list[Any] = table[name].to_pylist()
    changed = [row and list(change([word or "" for word in row])) for row in rows]
    return table if changed == rows else _with(table, name, pa.array(changed, table[name].type))


def _with_texts(
    table: pa.Table, name: str, change: Callable[[Sequence[str]], Sequence[str]]
) -> pa.Table:
    kind: Any = table[name].type
    if not (pa.types.is_string(kind) or pa.types.is_dictionary(kind)):
        return table
    column = encoded_text(table[name])
    words = column.dictionary.to_pylist()
    if (changed := change(words)) == words:
        return table
    column = encoded_text(pa.DictionaryArray.from_arrays(column.indices, pa.array(changed)))
    return _with(table, name, column.cast(kind))


def _with(table: pa.Table, name: str, column: Any) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)
