"""What `--python` adds to timing on the eager LLM.

A shared host's speed drifts by more than that, so one process takes turns with the tagger and
without it. Run as a script, this is that process.
"""

import ctypes
import os
import re
import runpy
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

GENERATE = Path(__file__).parent.parent / "samples" / "pytorch" / "generate.py"
ROUNDS = 10
MOST_POINTS = 5


def main(arguments: Sequence[str]) -> int:
    from benchmarks.timed import timed

    if arguments:
        sys.exit(f"usage: scripts/benchmark naming\n{__doc__.splitlines()[0]}")
    bare = min(printed_ms(timed([sys.executable, GENERATE, "eager"]).output, "warmup|gen"))
    with tempfile.TemporaryDirectory() as results:
        ours = (sys.executable, "-m", "warpmeter", "profile", "--python", "--results", results)
        output = timed([*ours, "--", sys.executable, __file__]).output
    plain, named = printed_ms(output, "timed"), printed_ms(output, "named")
    added = [100 * (one - other) / bare for one, other in zip(named, plain, strict=True)]
    low, middle, high = statistics.quantiles(added)
    print(
        f"a token: bare {bare:.2f} ms, timed {statistics.median(plain):.2f} ms, "
        f"with --python {statistics.median(named):.2f} ms\n"
        f"--python adds {middle:.1f} points (quartiles {low:.1f} and {high:.1f})"
    )
    return 0 if middle <= MOST_POINTS else 1


def printed_ms(output: str, name: str) -> list[float]:
    return [float(ms) for ms in re.findall(rf"^(?:{name}): ([\d.]+) ms", output, re.MULTILINE)]


def take_turns() -> None:
    sys.argv = [str(GENERATE), "eager"]
    generate = runpy.run_path(str(GENERATE), run_name="__main__")["generate"]
    ((_, tagger),) = sys.modules["_warpmeter.attach"]._started
    set_tagger = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).warpmeter_set_tagger
    for number in range(ROUNDS):
        for name in ("timed", "named")[:: -1 if number % 2 else 1]:
            set_tagger(tagger.warpmeter_tag if name == "named" else None, None)
            tagger.warpmeter_switch(name == "named")
            generate(name)


if __name__ == "__main__":
    take_turns()
