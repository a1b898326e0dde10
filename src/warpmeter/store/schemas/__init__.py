"""The columns of facts, and of what users add. Values are in base units: bytes, ns, hertz."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from warpmeter.store.schemas import (
    builds,
    collection,
    derived,
    host,
    job,
    messages,
    projections,
    regions,
    trials,
)
from warpmeter.store.schemas.types import TEXT, Columns
from warpmeter.support.columns import repeated_text

TABLE_FORMAT = 1
FORMAT_KEY = b"warpmeter.format"
# Raise this when a source reads its files differently: `warpmeter rebuild` then reads them again.
FACTS_VERSION = 2

Schemas = Mapping[str, pa.Schema]
Piece = tuple[str, pa.Table]
"""A view, and some of its rows."""


def schema_of(columns: Columns) -> pa.Schema:
    return pa.schema({**columns, "origin": TEXT}, {FORMAT_KEY: str(TABLE_FORMAT)})


SCHEMAS: Schemas = {
    view: schema_of(columns)
    for module in (collection, builds, host, job, messages, regions, projections, derived, trials)
    for view, columns in module.VIEWS.items()
}


def from_rows(
    view: str | Columns, rows: Iterable[Mapping[str, Any]], **constants: object
) -> pa.Table:
    """A table of a view of facts, or of an analysis's columns.

    `constants` fill whole columns, and what is left out is NULL.
    """
    rows = list(rows)
    names = {name for row in rows for name in row}
    columns = {name: [row.get(name) for row in rows] for name in names}
    return from_columns(view, columns, **constants)


def from_columns(view: str | Columns, columns: Mapping[str, Any], **constants: object) -> pa.Table:
    """Like `from_rows`, from lists or arrays of equal length.

    Text that comes as a dictionary array stays one, and then constant text is one too.
    """
    schema = SCHEMAS[view] if isinstance(view, str) else schema_of(view)
    if unknown := (columns.keys() | constants.keys()) - set(schema.names):
        raise KeyError(f"the view has no column {sorted(unknown)}")
    length = len(next(iter(columns.values()), ()))
    encoded = any(map(_is_encoded, columns.values()))

    def column(name: str, kind: pa.DataType) -> Any:
        if name not in columns:
            value = constants.get(name)
            if encoded and kind == TEXT:
                return repeated_text(None if value is None else str(value), length)
            if value is None:
                return pa.nulls(length, kind)  # type: ignore[call-overload]
            return pa.repeat(pa.scalar(value, kind), length)  # type: ignore[call-overload]
        given = columns[name]
        if isinstance(given, pa.Array | pa.ChunkedArray):
            return given if _is_encoded(given) and kind == TEXT else given.cast(kind)
        return pa.array(given, kind)

    arrays = [column(field.name, field.type) for field in schema]
    return pa.Table.from_arrays(arrays, schema.names).replace_schema_metadata(schema.metadata)


def _is_encoded(values: object) -> bool:
    return isinstance(getattr(values, "type", None), pa.DictionaryType)
