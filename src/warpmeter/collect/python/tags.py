"""What each tag means. A process's tagger says so in PID.tags, with one JSON record a line."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from warpmeter.collect.python.fusions import Fusion, Node
from warpmeter.collect.python.module_names import module_name

TAGS_SUFFIX, USES_SUFFIX, INPUTS_SUFFIX = ".tags", ".uses", ".inputs"
TEXT_COLUMNS = ("operator", "module", "phase", "python_file")

Record = dict[str, Any]


def records(content: bytes) -> Iterator[Record]:
    """A process that was killed can leave its last line unfinished."""
    for line in content.split(b"\n")[:-1]:
        yield json.loads(line.decode(errors="replace"))


def tag_columns(content: bytes, tags: npt.NDArray[np.integer]) -> dict[str, "pa.Array[Any]"]:
    """The meaning of each of `tags`. It is NULL for one that the file does not name, such as 0."""
    graphs: dict[str, Mapping[str, Node]] = {}
    meanings: dict[int, Record] = {}
    for record in records(content):
        if record["type"] == "graph":
            graphs[record["graph"]] = record["nodes"]
        elif record["type"] == "tag":
            meanings[record["tag"]] = _meaning(record, graphs.get(record.get("graph", ""), {}))
    # The tagger counts from 1. The last row stands for every tag beyond those in the file.
    rows = [meanings.get(tag, {}) for tag in range(len(meanings) + 2)]
    chosen = pa.array(np.minimum(tags, len(rows) - 1))
    return {name: column.take(chosen) for name, column in meaning_columns(rows).items()}


def meaning_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, "pa.Array[Any]"]:
    columns: dict[str, pa.Array[Any]] = {
        name: pa.array([row.get(name) for row in rows], pa.string()).dictionary_encode()
        for name in TEXT_COLUMNS
    }
    columns["python_line"] = pa.array([row.get("python_line") for row in rows], pa.int64())
    return columns


def _meaning(tag: Record, nodes: Mapping[str, Node]) -> Record:
    operator, module, place = tag.get("operator"), tag["module"], tag
    if "provenance" in tag:
        fusion = Fusion.of(tag["provenance"], nodes)
        if operator:
            # The comment on a call to an operator also names the nodes that made its inputs.
            fusion = Fusion(operator, fusion.nodes[-1:])
        operator = fusion.operators
        module = fusion.module(around=module)
        if fusion.last and fusion.last["owner"] >= tag["owner"]:
            place = dict(fusion.last)
    return {
        "operator": operator,
        "module": _valid(module_name(module)),
        "phase": tag["phase"],
        "python_file": _valid(place.get("file")),
        "python_line": place["line"] if "file" in place and place["line"] > 0 else None,
    }


def _valid(text: str | None) -> str | None:
    """Python keeps a path's bytes that are not UTF-8 as surrogates, which Arrow refuses."""
    return text and text.encode(errors="replace").decode()
