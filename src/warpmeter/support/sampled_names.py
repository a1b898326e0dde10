"""The names of sampled counters, beside those that the same counters have when they are counted."""

import re

INSTRUCTIONS = "smsp__inst_executed.sum"
SHARE_OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
# What a sample holds must add up over time, as it is or multiplied by the sample's length.
SAMPLED_SUFFIXES = (".sum", ".avg", SHARE_OF_PEAK)
# CUPTI before 12.9 samples no DRAM bytes. They follow from these shares and DRAM's cycles.
DRAM_CYCLES = "dram__cycles_elapsed.avg"
DRAM_SHARES = {
    f"dram__bytes_{way}.sum": f"dram__{way}_throughput{SHARE_OF_PEAK}" for way in ("read", "write")
}

# As in TPC.TriageCompute.sm__cycles_active.
_GROUP = re.compile(r"^\w+\.Triage\w*\.")


def split_name(name: str) -> tuple[str, str]:
    """The bare name, and the suffix with its dot."""
    group = _GROUP.match(name)
    dot = name.find(".", group.end() if group else 0)
    return (name, "") if dot < 0 else (name[:dot], name[dot:])


def usual_name(name: str) -> str:
    bare, suffix = split_name(_GROUP.sub("", name))
    bare = bare.replace("_realtime", "")
    if bare == "sm__inst_executed" and suffix != ".avg":
        bare = "smsp__inst_executed"
    return bare + suffix


def is_clock(name: str) -> bool:
    """It counts the time that passes, whatever runs."""
    return "__cycles_elapsed." in name


def is_of_sms(name: str) -> bool:
    return name.startswith(("sm__", "smsp__", "l1tex__", "tpc__"))
