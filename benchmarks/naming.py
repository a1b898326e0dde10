"""What `--python` adds to timing on the eager LLM.

A shared host's speed drifts by more than that, so one process takes many short turns on one core:
with the tagger, and without it. Run as a script, this is that process.
"""

import ctypes
import os
import re
import runpy
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

GENERATE = Path(__file__).parent.parent / "samples" / "pytorch" / "generate.py"
ROUNDS, TOKENS = 120, 2
MOST_POINTS = 5
# A timed token over a bare one, as `scripts/benchmark sampling overhead` measures it.
TIMED = 1.2


def main(arguments: Sequence[str]) -> int:
    from benchmarks.timed import timed

    if arguments:
        sys.exit(f"usage: scripts/benchmark naming\n{__doc__.splitlines()[0]}")
    with tempfile.TemporaryDirectory() as results:
        ours = (sys.executable, "-m", "warpmeter", "profile", "--python", "--nvtx", "gen")
        output = timed([*ours, "--results", results, "--", sys.executable, __file__]).output
    ratios = [float(ratio) for ratio in re.findall(r"^ratio ([\d.]+)", output, re.MULTILINE)]
    low, middle, high = (100 * (ratio - 1) for ratio in statistics.quantiles(ratios))
    print(f"--python adds {middle:.1f}% to a timed token (quartiles {low:.1f} and {high:.1f}),")
    print(f"or {middle * TIMED:.1f} points of a bare one if timing adds {TIMED - 1:.0%}")
    return 0 if middle * TIMED <= MOST_POINTS else 1


def take_turns() -> None:
    sys.argv = [str(GENERATE), "eager"]
    job = runpy.run_path(str(GENERATE), run_name="__main__")
    options = job["options"] | dict.fromkeys(("max_new_tokens", "min_new_tokens"), TOKENS)
    ((_, tagger),) = sys.modules["_warpmeter.attach"]._started
    set_tagger = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).warpmeter_set_tagger
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for number in range(ROUNDS):
        seconds = {}
        for is_named in (False, True)[:: -1 if number % 2 else 1]:
            set_tagger(tagger.warpmeter_tag if is_named else None, None)
            tagger.warpmeter_switch(is_named)
            started = time.perf_counter()
            job["model"].generate(job["prompt"], **options).cpu()
            seconds[is_named] = time.perf_counter() - started
        print(f"ratio {seconds[True] / seconds[False]:.4f}")


if __name__ == "__main__":
    take_turns()
