"""The counters that are sampled on a chip: warpmeter's own pick, or those that a user names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warpmeter.hardware.catalog.answers import remembered
from warpmeter.hardware.catalog.names import listing
from warpmeter.support.errors import InputError, suggestion
from warpmeter.support.model import digest
from warpmeter.support.sampled_names import (
    DRAM_CYCLES,
    DRAM_SHARES,
    SAMPLED_SUFFIXES,
    SHARE_OF_PEAK,
    split_name,
    usual_name,
)
from warpmeter.toolchains.cupti import has_range_profiler, resolve_cupti

# The name that stands for warpmeter's own pick in a user's list.
OWN = "default"
# Each entry lists one counter's spellings, the cheapest to decode first. A chip gets those that it
# has, in this order, as far as they fit in one pass.
OWN_PICK = (
    ("sm__inst_executed_realtime.sum", "sm__inst_executed.sum"),
    ("dram__bytes_read.sum", "dram__bytes_op_read.sum", DRAM_SHARES["dram__bytes_read.sum"]),
    ("dram__bytes_write.sum", "dram__bytes_op_write.sum", DRAM_SHARES["dram__bytes_write.sum"]),
    ("sm__cycles_elapsed.avg",),
    (
        f"sm__pipe_tensor_cycles_active_realtime{SHARE_OF_PEAK}",
        f"sm__pipe_tensor_cycles_active{SHARE_OF_PEAK}",
    ),
)
# Maxwell, Pascal, Volta and the first Tegras.
BEFORE_TURING = ("GM", "GP", "GV", "T1", "T2")


@dataclass(frozen=True)
class SampledCounters:
    units: dict[str, str]
    """By the name that CUPTI samples. Empty where the chip or the CUPTI has no PM sampling."""
    lacking: tuple[str, ...]
    """The usual names of those in warpmeter's own pick that this CUPTI cannot sample here."""


def sampled_counters(chip: str, cupti: str, asked: Sequence[str] = ()) -> SampledCounters:
    """It needs no GPU. With nothing asked, it gives warpmeter's own pick."""
    version, chip, names = resolve_cupti(cupti), chip.upper(), list(asked or [OWN])
    (units, lacking), _ = remembered(
        version,
        f"sampled/{digest(chip, names, OWN_PICK)}",
        lambda _: _choose(chip, version, names),
    )
    return SampledCounters(units, tuple(lacking))


def _samplable(chip: str, cupti: str) -> dict[str, tuple[str, ...]]:
    """Each bare name with the suffixes that it can be sampled with, the usual one first."""
    from warpmeter.hardware.catalog.evaluator import evaluator

    # PM sampling came together with the Range Profiler.
    if chip.startswith(BEFORE_TURING) or not has_range_profiler(cupti):
        return {}
    suffixes = {"counter": SAMPLED_SUFFIXES, "throughput": (SHARE_OF_PEAK,)}
    source = evaluator(chip, cupti, sampled=True)
    return {name: suffixes[kind] for kind in suffixes for name, _ in source.metrics(kind)}


def _fit(names: Sequence[str], chip: str, cupti: str) -> bool:
    """Whether one pass holds them."""
    from warpmeter.hardware.catalog.evaluator import evaluator
    from warpmeter.hardware.catalog.images import count_passes
    from warpmeter.hardware.catalog.nvperf import NvperfError

    source = evaluator(chip, cupti, sampled=True)
    try:
        raw = dict.fromkeys(counter for name in names for counter in source.raw_counters(name))
        return count_passes(list(raw), chip, cupti, sampled=True) == 1
    except NvperfError:
        return False


def _choose(chip: str, cupti: str, asked: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    known = listing(chip, cupti)
    if not (present := _samplable(chip, cupti)):
        return {}, []
    own: list[str] = []
    lacking: list[str] = []
    for spellings in OWN_PICK if OWN in asked else ():
        there = [name for name in spellings if split_name(name)[0] in present][:1]
        if there and _fit([*own, *there], chip, cupti):
            own += there
        else:
            lacking.append(usual_name(spellings[0]))
    named = [_resolve(name, present, chip) for name in asked if name != OWN]
    names = list({usual_name(name): name for name in (*own, *named)}.values())
    for count, name in enumerate(names if named else ()):
        if not _fit(names[: count + 1], chip, cupti):
            before = ", ".join(names[:count])
            raise InputError(
                f"{name} cannot be sampled on {chip}{before and f' together with {before}'}",
                "Samples hold one pass of counters. Leave it out, or count it with --metrics.",
            )
    if "dram__bytes" not in present and set(DRAM_SHARES.values()) & set(names):
        # A share of peak is computed from them, so they take no further room.
        names.append(DRAM_CYCLES)

    def unit(name: str) -> str:
        found = known.split(usual_name(name))
        return found[0].units[found[1]] if found else "%" * name.endswith(SHARE_OF_PEAK)

    return {name: unit(name) for name in names}, lacking


def _resolve(name: str, present: Mapping[str, Sequence[str]], chip: str) -> str:
    bare, suffix = split_name(name)
    if "dram__bytes" not in present:
        total = bare.replace("_op_", "_") + (suffix or ".sum")
        bare, suffix = split_name(DRAM_SHARES.get(total, name))
    alike = [each for each in present if usual_name(each) == usual_name(bare)]
    if not alike:
        raise InputError(
            f"no counter {split_name(name)[0]!r} can be sampled on {chip}",
            f"{suggestion(bare, present)}Metric sets and all other counters go with --metrics.",
        )
    # Real-time counters take a fraction of the room in a sample.
    bare = min(alike, key=lambda each: ("_realtime" not in each, len(each)))
    if suffix and suffix not in present[bare]:
        raise InputError(
            f"{name} cannot be shared out among kernels",
            f"Sample a name that ends in {', '.join(present[bare])}, or count this one with "
            "--metrics.",
        )
    return bare + (suffix or present[bare][0])
