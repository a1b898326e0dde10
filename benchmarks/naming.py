"""What `--python` adds to timing on the eager LLM, with its names, shapes and memory.

A shared host's speed drifts by more than that, so one process takes turns of a few tokens on one
core: with the tagger, and without it. Run as a script, this is that process.
"""

import ctypes
import os
import re
import runpy
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

GENERATE = Path(__file__).parent.parent / "samples" / "pytorch" / "generate.py"
SECONDS = 6
# The first token of a turn warms the caches, and is not timed.
TOKENS_OF_A_TURN = 3
# For names, and for shapes.
MOST_POINTS = 5 + 3
# A timed token over a bare one, as `scripts/benchmark sampling overhead` measures it.
TIMED = 1.2


def main(arguments: Sequence[str]) -> int:
    from benchmarks.timed import timed

    if arguments:
        sys.exit(f"usage: scripts/benchmark naming\n{__doc__.splitlines()[0]}")
    with tempfile.TemporaryDirectory() as results:
        ours = (sys.executable, "-m", "warpmeter", "profile", "--python", "--results", results)
        window = ("--capture-range", "profiler", "--nvtx", "gen")
        output = timed([*ours, *window, "--", sys.executable, __file__]).output
    ratios = [float(ratio) for ratio in re.findall(r"^ratio ([\d.]+)", output, re.MULTILINE)]
    low, middle, high = (100 * (ratio - 1) for ratio in statistics.quantiles(ratios))
    print(f"--python adds {middle:.1f}% to a timed token (quartiles {low:.1f} and {high:.1f}),")
    print(f"or {middle * TIMED:.1f} points of a bare one if timing adds {TIMED - 1:.0%}")
    return 0 if middle * TIMED <= MOST_POINTS else 1


def take_turns(
    job: Mapping[str, Any], switches: Sequence[Callable[[], None]], seconds: float
) -> list[list[float]]:
    """For each switch, its turns' seconds. The rounds go forwards and backwards by turns."""
    taken: list[list[float]] = [[] for _ in switches]
    numbers = range(len(switches))
    turns = cycle([*numbers, *reversed(numbers)])
    turn, times = next(turns), list[float]()

    def between_tokens(_: object, scores: object) -> object:
        nonlocal turn
        times.append(time.perf_counter())
        if len(times) > TOKENS_OF_A_TURN:
            taken[turn].append(times[-1] - times[1])
            switches[turn := next(turns)]()
            del times[:-1]
        return scores

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    switches[turn]()
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        times.clear()
        job["model"].generate(job["prompt"], logits_processor=[between_tokens], **job["options"])
    return taken


def _play() -> None:
    import torch

    # The sample's window stays open for the turns.
    torch.cuda.profiler.stop = lambda: None
    sys.argv = [str(GENERATE), "eager"]
    job = runpy.run_path(str(GENERATE), run_name="__main__")
    ((_, tagger),) = sys.modules["_warpmeter.attach"]._started
    set_tagger = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).warpmeter_set_tagger

    def switch(is_named: bool) -> None:
        set_tagger(tagger.warpmeter_tag if is_named else None, None)
        tagger.warpmeter_switch(is_named)

    timed, named = take_turns(job, [lambda: switch(False), lambda: switch(True)], SECONDS)
    for without, with_names in zip(timed, named, strict=False):
        print(f"ratio {with_names / without:.4f}")


if __name__ == "__main__":
    _play()
