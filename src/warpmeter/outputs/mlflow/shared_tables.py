"""Tables for a store that others can read: paths in them do not tell whose home they are in."""

from contextlib import closing
from pathlib import Path

from warpmeter.analyses.views import view_schemas
from warpmeter.store.folder import view_of
from warpmeter.store.parquet import TableWriter, read_pieces
from warpmeter.support.redaction.tables import without_homes


def shared_table(path: Path, scratch: Path) -> Path:
    """The file itself, or a copy in `scratch` if it names a home folder."""
    if path.suffix != ".parquet" or all(without_homes(one) == one for one in read_pieces(path)):
        return path
    with closing(TableWriter(scratch / path.name, view_schemas()[view_of(path.name)])) as writer:
        for piece in read_pieces(path):
            writer.add(without_homes(piece))
        writer.finish(durable=False)
    return scratch / path.name
