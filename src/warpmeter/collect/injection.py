"""Builds the collector, and gets it into a program with a pass's settings."""

import os
from pathlib import Path

from warpmeter.collect.job.launchers import LOGGED_VARIABLES, RANK_VARIABLES
from warpmeter.collect.passes.part import PassPlan
from warpmeter.toolchains.cupti import Cupti
from warpmeter.toolchains.native import build_library

NATIVE = Path(__file__).with_name("native")
# A traced launch costs about so many times what the collector measures of its own work. CUPTI's
# part cannot be timed from within the program, but it too grows on a slow host or with cold caches.
# The ratio is 8 to 10 in a tight loop, 12 in an eager LLM, and about 9 in that with --python.
# Measure it again after a change to the launch path: scripts/benchmark sampling overhead calls
TRACING_FACTOR = 11


def collector(cupti: Cupti) -> Path:
    return build_library(NATIVE, cupti)


def write_plan(plan: PassPlan, cupti: Cupti, output: Path, plan_file: Path) -> None:
    settings = [
        ("kind", plan.kind),
        ("output", output),
        ("libcupti", cupti.libcupti),
        ("libnvperf_host", cupti.libnvperf_host),
        ("libnvperf_target", cupti.libnvperf_target),
        *(("rank_variable", name) for name in RANK_VARIABLES),
        *(("logged_variable", name) for name in LOGGED_VARIABLES),
        *plan.settings,
    ]
    plan_file.write_bytes(b"".join(os.fsencode(part) + b"\0" for pair in settings for part in pair))


def injection_environment(plan: PassPlan, library: Path, plan_file: Path) -> dict[str, str]:
    """The variables that make a program carry a plan out."""
    environment = {
        **plan.environment,
        "CUDA_INJECTION64_PATH": str(library),
        "WARPMETER_PLAN": str(plan_file),
        "WARPMETER_REPLAYS": str(plan.replays),
    }
    return standby_environment(library) | environment if plan.kind == "timing" else environment


def standby_environment(library: Path) -> dict[str, str]:
    """With no plan, the collector sleeps until it is sent one."""
    return dict.fromkeys(("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"), str(library))
