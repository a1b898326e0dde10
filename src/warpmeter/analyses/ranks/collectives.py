"""A run's `collectives` and `clocks`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.ranks import CLOCKS, COLLECTIVES
from warpmeter.analyses.ranks.clocks import fit_clocks
from warpmeter.analyses.ranks.matching import TOGETHER_NS, leeway, match
from warpmeter.analyses.sql import as_view, beside, query
from warpmeter.store.schemas import Piece, from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.collectives import operation_of
from warpmeter.support.columns import (
    MISSING,
    Flags,
    Integers,
    Reals,
    coded_text,
    codes,
    integers,
    nullable,
    reals,
    whole_numbers,
)
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.row_keys import groups, row_keys

_COLUMNS = ("launch", "kernel", "process", "rank", "device", "start_ns", "duration_ns")
_JOINED = """
SELECT l.* EXCLUDE (name), coalesce(operation, name) AS name, operation IS NOT NULL AS is_told,
    bytes, is_piece, communicator, ranks, host
FROM own l LEFT JOIN messages USING (launch)
LEFT JOIN (SELECT DISTINCT process, host FROM processes) USING (process) ORDER BY launch
"""
# A send can end before its receive begins, and a root before its last rank does.
_POINT_TO_POINT = ("send", "recv", "send_recv")
_ROOTED = ("broadcast", "reduce", "gather", "scatter")
# Of the bytes, each link carries this many times (n - 1) / n. For the last two, all of them.
_ON_THE_BUS = dict.fromkeys(("all_gather", "reduce_scatter", "all_to_all", *_ROOTED), 1)
_ON_THE_BUS |= {"all_reduce": 2}
_WHOLE = ("broadcast", "reduce")
REASONS = ("records-lost", "point-to-point", "ranks-missing", "unmatched", "no-size")


def analyse(run: StoredRun) -> Iterator[Piece]:
    if not (found := list(_launches(run))):
        return
    table = query(_JOINED, run, own=pa.concat_tables(found))
    name, names = codes(table, "name")

    def is_any(*operations: str) -> Flags:
        return np.array([one in operations for one in names], bool)[name]

    ns, member = reals(table, "duration_ns"), row_keys(table, ("process", "device"))[0]
    end = reals(table, "start_ns") + ns
    is_pair = is_any(*_POINT_TO_POINT) & (reals(table, "is_told") == 1)
    collective, seen = _matched(table, member, end, ns, ~is_pair)
    times = np.array([end - ns, end])
    clocks = _align(run, table, member, np.where(is_any(*_ROOTED), MISSING, collective), times)
    (start, end), ns = times, times[1] - times[0]
    yield "clocks", from_rows(CLOCKS, clocks, **run.identity)

    def across(reduce: np.ufunc, values: Reals, first: float) -> Reals:
        """Over the ranks of each row's collective."""
        whole = np.full(collective.max() + 2, first)
        with np.errstate(invalid="ignore"):
            reduce.at(whole, collective, values)
        return np.where(collective == MISSING, np.nan, whole[collective])

    ranks = reals(table, "ranks")
    is_named = np.asarray(table["communicator"].is_valid())
    ranks = np.where(np.isnan(ranks) & _has_all(run, member), seen, ranks)
    last, first_end = across(np.maximum, start, -np.inf), across(np.minimum, end, np.inf)
    transfer = across(np.minimum, ns, np.inf)
    together = (across(np.add, np.ones(len(ns)), 0) == ranks) & (last <= first_end + TOGETHER_NS)
    together &= is_named | (across(np.maximum, end, -np.inf) - first_end <= 2 * leeway(transfer))
    # A guess at the group that did not hold tells nothing of its size.
    size = np.where(together | is_named, ranks, reals(table, "ranks"))
    transfer[~together] = np.nan
    moved = reals(table, "bytes") * np.where(reals(table, "is_piece") == 1, size, 1)
    factor = np.array([_ON_THE_BUS.get(one, np.nan) for one in names])[name]
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = np.where(is_any(*_WHOLE), 1, factor * (size - 1) / size)
        bus = np.where(size > 1, 1e9 * moved * factor / transfer, np.nan)
    lacks = [np.isnan(ns), is_pair, ~(seen >= ranks), ~together, np.isnan(moved)]
    columns = {
        "collective": pa.array(collective, mask=~together),
        "ranks": whole_numbers(size),
        "start_ns": nullable(start.round()),
        "duration_ns": whole_numbers(ns),
        "waited_ns": whole_numbers(np.where(together, (last - start).clip(0, ns), np.nan)),
        "transfer_ns": whole_numbers(transfer),
        "bytes": whole_numbers(moved),
        "bus_bytes_per_s": nullable(bus),
        "reason": coded_text(np.select(lacks, range(len(lacks)), MISSING), REASONS),
    }
    table = table.drop_columns([one for one in columns if one in table.column_names])
    yield "collectives", as_view(COLLECTIVES, beside(table, pa.table(columns)), **run.identity)


def _launches(run: StoredRun) -> Iterator[pa.Table]:
    for batch in run.batches("launches", _COLUMNS):
        kernel, kernels = codes(batch, "kernel")
        if len(rows := np.flatnonzero(of_kind(kernels, "communication")[kernel])):
            name = coded_text(kernel[rows], list(map(_name, kernels)))
            yield batch.take(rows).append_column("name", name)


def _name(kernel: str | None) -> str | None:
    """In the names of others' kernels, `reduce` or `scatter` alone can mean anything."""
    operation = operation_of(kernel) or ""
    return operation if "_" in operation or (operation and "ccl" in (kernel or "")) else kernel


def _has_all(run: StoredRun, member: Integers) -> bool:
    """Whether all ranks were recorded. Where the job's size is not known, two or more are all."""
    processes = run.read("processes", ("rank", "world_size"))
    world = integers(processes, "world_size").max(initial=MISSING)
    if world == MISSING:
        return bool(member.any()) and run.row["status"] != "partial"
    return len(np.unique(integers(processes, "rank"))) >= int(world)


def _matched(
    table: pa.Table, member: Integers, end: Reals, ns: Reals, wanted: Flags
) -> tuple[Integers, Integers]:
    """Each row's collective or MISSING, and how many ranks were seen in its group."""
    collective, count = np.full(len(table), MISSING), 0
    group, seen = row_keys(table, ("communicator", "ranks"))[0], np.zeros(len(table), np.int64)
    name, is_named = codes(table, "name")[0], np.asarray(table["communicator"].is_valid())
    for _, rows in groups(group):
        seen[rows] = len(np.unique(member[rows]))
    for _, rows in groups(group, name, wanted):
        if wanted[rows[0]]:
            members = [rows[own] for _, own in groups(member[rows])]
            places = match(members, end, ns, is_group=is_named[rows[0]])
            for own, place in zip(members, places, strict=True):
                collective[own] = np.where(place == MISSING, MISSING, count + place)
            count += max(map(len, members))
    return collective, seen


def _align(
    run: StoredRun, table: pa.Table, member: Integers, collective: Integers, times: Reals
) -> list[dict[str, Any]]:
    """Changes the starts and ends in `times`, and gives the rows of `clocks`."""
    # A host has one clock. A trace of each rank does not tell which of them share a host.
    is_apart = run.row["origin"] == "imported" and table["host"].null_count
    clock, first = row_keys(table, ["rank" if is_apart else "host"])
    if len(first) < 2:
        return []
    every = {number: rows for (number,), rows in groups(clock)}
    end = times[1]
    use = (collective != MISSING) & np.isfinite(end)
    # A collective within one host says nothing of its clock.
    some_clock = np.zeros(collective.max() + 2, np.int64)
    some_clock[collective[use]] = clock[use]
    use &= np.isin(collective, collective[use & (some_clock[collective] != clock)])
    found = fit_clocks({number: rows[use[rows]] for number, rows in every.items()}, collective, end)
    firsts = np.unique(member, return_index=True)[1]
    for number, one in found.items():
        times[:, every[number]] = one.aligned(times[:, every[number]])
    rows = table.select(["process", "rank", "device", "host"]).take(firsts).to_pylist()
    process = integers(table, "process")
    for row, number in zip(rows, clock[firsts].tolist(), strict=True):
        if own := found.get(number):
            row |= vars(own) | {"reference": process[first[own.reference]]}
        else:
            row["reason"] = "no-shared-collective"
    return rows
