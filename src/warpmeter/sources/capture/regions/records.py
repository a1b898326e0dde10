"""From the collector's `sass` and `samples` records to what was measured of a launch."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from warpmeter.collect.counting.regions import SASS_METRICS
from warpmeter.collect.logs import Record
from warpmeter.sources.capture.regions.work import INSTRUCTIONS, Rollup, Samples, Site, Work

# CUPTI also lists totals, and for each reason the part of it in which no other warp issued.
_STALL = re.compile(r"smsp__pcsamp_warps_issue_stalled_(\w+)(?<!_not_issued)")
# Samples are dropped in bursts, so beyond this share the rest no longer stand for the whole.
MOST_DROPPED = 0.1
# A function with more than this share of the instructions cannot have escaped every sample.
MOST_UNSAMPLED = 0.1


def functions_of(record: Record) -> list[tuple[int, str]]:
    """The cubin and the name of each function that a record refers to."""
    return list(zip(record["cubins"], record["functions"], strict=True))


def read_work(sass: Record, samples: Record | None, warps: int, hardware: Rollup) -> Work:
    counts: dict[Site, dict[str, int]] = defaultdict(dict)
    executed: Counter[tuple[int, str]] = Counter()
    for site, metric, count in _entries(sass):
        counts[site][SASS_METRICS[metric]] = count
        executed[site.cubin, site.section] += count if SASS_METRICS[metric] == INSTRUCTIONS else 0
    on_chip = {ours: theirs in sass["metrics"] for theirs, ours in SASS_METRICS.items()}
    return Work(dict(counts), on_chip, warps, _samples(samples, executed), hardware)


def _entries(record: Record) -> Iterator[tuple[Site, str, int]]:
    functions = functions_of(record)
    for function, offset, metric, value in record["counts"]:
        cubin, name = functions[function]
        yield Site(cubin, name, offset), record["metrics"][metric], value


def _samples(record: Record | None, counted: Counter[tuple[int, str]]) -> Samples:
    if record is None:
        return Samples(missing="the sampling pass did not measure this launch")
    names = {name for _, name in counted}
    if any(name in names for _, name in functions_of(record) - counted.keys()):
        return Samples(missing="the sampling pass ran another build of this kernel")

    stalls: dict[Site, Counter[str]] = defaultdict(Counter)
    elsewhere = record["in_driver"]
    for site, metric, count in _entries(record):
        if not (count and (reason := _STALL.fullmatch(metric))):
            continue
        if (site.cubin, site.section) in counted:
            stalls[site][reason[1]] += count
        else:
            elsewhere += count
    kept = elsewhere + sum(reasons.total() for reasons in stalls.values())
    if record["overflowed"] or record["dropped"] > MOST_DROPPED * (kept + record["dropped"]):
        return Samples(missing="samples came faster than CUPTI could keep them")
    if not kept:
        return Samples(missing="the kernel ended before it was sampled")
    # CUPTI 12.6.80 takes a function that was compiled separately (-rdc) for one of the driver's.
    unsampled = sum(counted[function] for function in counted.keys() - functions_of(record))
    if record["in_driver"] and unsampled > MOST_UNSAMPLED * counted.total():
        return Samples(missing="CUPTI did not say where in a called function its samples were")
    return Samples(dict(stalls), elsewhere)
