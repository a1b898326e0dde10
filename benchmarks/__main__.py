"""scripts/benchmark [SUITE] [ARG...]. The default is the first of these suites:"""

import importlib
import sys

from warpmeter.support.errors import WarpmeterError

SUITES = (
    "counters",
    "advice",
    "attach",
    "bisection",
    "doctor",
    "gate",
    "history",
    "host",
    "naming",
    "pipeline",
    "planted_commit",
    "projection",
    "pytorch",
    "query",
    "ranks",
    "sampling",
    "savings",
    "scale",
    "steps",
    "traces",
    "trials",
)

arguments = sys.argv[1:]
if arguments[:1] in (["-h"], ["--help"]):
    print(__doc__, ", ".join(SUITES))
    sys.exit()
suite = arguments.pop(0) if arguments and arguments[0] in SUITES else SUITES[0]
try:
    sys.exit(importlib.import_module(f"benchmarks.{suite}").main(arguments))
except WarpmeterError as error:
    sys.exit(f"error: {error}")
