"""How many warps an SM holds, and what they do with their time."""

import numpy as np

from warpmeter.analyses.resources.counters import Counters
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Reals
from warpmeter.support.unknowns import first_known, quotient

# By the name of the hardware's stall reason.
STALLS = {
    "selected": "issuing an instruction",
    "not_selected": "ready, while another warp issues",
    "wait": "waiting for its last arithmetic result",
    "long_scoreboard": "waiting for global or local memory",
    "short_scoreboard": "waiting for shared memory or a special function",
    "lg_throttle": "queueing to access global or local memory",
    "mio_throttle": "queueing for shared memory or a special function",
    "tex_throttle": "queueing for the texture unit",
    "math_pipe_throttle": "queueing for an arithmetic pipe",
    "gmma": "waiting for the tensor cores",
    "barrier": "waiting for its block at a barrier",
    "membar": "waiting at a memory fence",
    "branch_resolving": "waiting for a branch's target",
    "no_instruction": "waiting for its next instruction to be fetched",
    "imc_miss": "waiting for constants",
    "dispatch_stall": "held back by the dispatcher",
    "drain": "finished, while its stores drain",
    "sleeping": "asleep",
}


def stalled(counters: Counters, reason: str) -> Reals:
    """The share of the warps' time."""
    own = "sm__inst_executed" if reason == "selected" else f"sm__warps_issue_stalled_{reason}"
    each_issue = counters.get(f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio")
    all_reasons = counters.get(
        "smsp__average_warp_latency_per_inst_issued.ratio",
        "smsp__average_warps_active_per_issue_active.ratio",
        "smsp__average_warps_active_per_inst_executed.ratio",
    )
    share = first_known(
        quotient(each_issue, all_reasons),
        counters.ratio(f"smsp__warp_issue_stalled_{reason}_per_warp_active", 1),
        quotient(counters.total(own), counters.total("sm__warps_active")),
    )
    return np.minimum(share, 1)


def resident_warps(counters: Counters, device: Device) -> Reals:
    """On an SM, while it has any."""
    return first_known(
        counters.get("sm__warps_active.avg.per_cycle_active"),
        quotient(counters.total("sm__warps_active"), counters.active_cycles() * device.sm_count),
        counters.get("sm__warps_active.avg.pct_of_peak_sustained_active")
        * device.warps_per_sm
        / 100,
    )
