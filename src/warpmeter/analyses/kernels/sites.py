"""The names under which ranges, operators, modules and lines are added up."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from warpmeter.analyses.kernels import PLACES, UNNAMED
from warpmeter.store.schemas.types import FLAG, INTEGER, TEXT, Columns
from warpmeter.support.columns import codes

# Names that count up, such as "step 17", would make a group of every few launches.
MOST_GROUPS = {"nvtx": 1_000, "operator": 20_000, "module": 20_000, "line": 20_000}
OTHERS = "(further names)"
BACKWARD = ("backward", "recompute")

OF_SITES: Columns = {"backward": FLAG, "rank": INTEGER, "device": INTEGER}
_SITES = pa.schema({**{f"{kind}_name": TEXT for kind in PLACES}, **OF_SITES})
# `3` in a list of modules, or `Block_3` as PyTorch's profiler numbers a class's instances.
_NUMBERED = re.compile(r"([A-Z]\w*_)?\d+")


def named_sites(places: pa.Table) -> tuple[Any, pa.Table, dict[str, Any]]:
    """Each place's site, each site's groups, and their names for each kind that the run knows."""
    rows = places.to_pylist()
    forward = (row["operator"] if row["phase"] not in BACKWARD else None for row in rows)
    modules = layer_names(zip(places["module"].to_pylist(), forward, strict=True))
    seen: dict[str, set[str]] = {kind: set() for kind in PLACES}
    sites: dict[tuple[Any, ...], int] = {}

    def kept(kind: str, name: str | None) -> str | None:
        if name and len(seen[kind]) < MOST_GROUPS[kind]:
            seen[kind].add(name)
        return (name if name in seen[kind] else OTHERS) if name else None

    def site_of(row: dict[str, Any]) -> int:
        row["line"] = row["python_file"] and f"{row['python_file']}:{row['python_line']}"
        row |= {"module": modules.get(row["module"]), "backward": row["phase"] in BACKWARD}
        key = (*(kept(kind, row[kind]) for kind in PLACES), *map(row.get, OF_SITES))
        return sites.setdefault(key, len(sites))

    site = pa.array(map(site_of, rows), INTEGER)
    table = pa.Table.from_pylist([dict(zip(_SITES.names, s, strict=True)) for s in sites], _SITES)
    names = {}
    for kind in PLACES:
        ids, words = codes(table, f"{kind}_name")
        if is_known := kind == "nvtx" or any(words):
            names[kind] = pa.array([word or UNNAMED[kind] for word in words], TEXT)
        table = table.append_column(
            kind, pa.array(ids) if is_known else pa.nulls(len(ids), INTEGER)
        )
    return site, table.append_column("site", pa.array(range(len(table)), INTEGER)), names


def layer_names(calls: Iterable[tuple[str | None, str | None]]) -> dict[str, str]:
    """From modules and their operators, each one's name with `N` for a repeated layer's number.

    Numbered modules repeat if they have modules inside, or all run the same operators. The Linear
    and the ReLU of a Sequential stay apart.
    """
    operators: dict[str, set[str | None]] = defaultdict(set)
    for module, operator in calls:
        if module:
            operators[module].add(operator)
    paths = {module: module.split(".") for module in operators}
    for depth in range(max(map(len, paths.values()), default=0)):
        # By the name that they would share, and then by number: what each runs, or "" for a block.
        families: dict[tuple[str, ...], dict[str, set[str | None]]] = defaultdict(dict)
        numbered = []
        for module, path in paths.items():
            if len(path) > depth and (found := _NUMBERED.fullmatch(path[depth])):
                family = families[*path[:depth], name := f"{found[1] or ''}N"]
                runs = family.setdefault(path[depth], set())
                # Instances are numbered through all layers, so no two layers share a number.
                is_block = len(path) > depth + 1 or (found[1] and path[depth - 1].endswith("_N"))
                runs |= {""} if is_block else operators[module] - {None}
                numbered.append((path, name))
        repeated = {key: _repeated(family) for key, family in families.items()}
        for path, name in numbered:
            if path[depth] in repeated[*path[:depth], name]:
                path[depth] = name
    return {module: ".".join(path) for module, path in paths.items()}


def _repeated(family: dict[str, set[str | None]]) -> set[str]:
    alike = len(set(map(frozenset, family.values()))) == 1
    found = {number for number, runs in family.items() if alike or "" in runs}
    return found if len(found) > 1 else set()
