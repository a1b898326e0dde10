"""samples/jobs/serve.py, which runs torch.profiler for 5 s once the file in TABLE exists.

It then writes there how long the table took, from the end of those 5 s.
"""

import os
import runpy
import sys
import time
from pathlib import Path

import torch

JOBS = Path(__file__).parent.parent / "samples" / "jobs"
TABLE, WINDOW_S = Path(os.environ["TABLE"]), 5

sys.path.insert(0, str(JOBS))
import engine  # noqa: E402

sample, profiler, ends = engine.sample, None, float("inf")


def sample_and_profile(logits):
    global profiler, ends
    if profiler is None and TABLE.exists():
        (profiler := torch.profiler.profile()).start()
        ends = time.perf_counter() + WINDOW_S
    elif (ended := time.perf_counter()) > ends:
        ends = float("inf")
        profiler.stop()
        profiler.key_averages().table()
        kernels = sum(event.device_type.name == "CUDA" for event in profiler.events())
        TABLE.write_text(f"{time.perf_counter() - ended:.2f} s, with {kernels:,} GPU events")
    return sample(logits)


engine.sample = sample_and_profile
runpy.run_path(str(JOBS / "serve.py"), run_name="__main__")
