"""Many runs of Python programs, which import side by side and then run one at a time.

Importing takes longer than the steps do, and a shared host's speed drifts meanwhile. Run as a
script, this is a program's side: lined_up.py FIFO SCRIPT [ARG...].
"""

import ast
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

# warpmeter holds the card's lock from its start, so each of these gets a lock of its own.
_WARPMETER = """\
import pathlib, runpy, sys
from warpmeter.collect.machine import card_lock
card_lock.LOCK_FOLDER = pathlib.Path(sys.argv.pop(1))
runpy.run_module("warpmeter", run_name="__main__")
"""
# What comes before it, such as taskset; warpmeter's arguments, if any; the script and its own.
Run = tuple[Sequence[object], Sequence[object], Sequence[object]]


def outputs(runs: Sequence[Run]) -> Iterator[str]:
    with ExitStack() as held:
        started = []
        for before, arguments, script in runs:
            folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
            os.mkfifo(folder / "turn")
            tool = [sys.executable, "-c", _WARPMETER, folder, *arguments, "--"] * bool(arguments)
            command = [*before, *tool, sys.executable, __file__, folder / "turn", *script]
            process = subprocess.Popen(
                list(map(str, command)), cwd=folder, stdout=-1, stderr=subprocess.STDOUT, text=True
            )
            held.callback(process.kill)
            started.append((process, folder / "turn"))
        # Each opens its end once it has imported, and goes on when this one is closed.
        for process, turn in [(process, path.open("w")) for process, path in started]:
            turn.close()
            yield process.communicate()[0]


def _play(fifo: str, script: str, *arguments: str) -> None:
    sys.argv = [script, *arguments]
    statements = ast.parse(Path(script).read_text()).body
    imports = [one for one in statements if isinstance(one, ast.Import | ast.ImportFrom)]
    try:
        exec(compile(ast.Module(list(imports), []), script, "exec"), {})
    finally:
        Path(fifo).read_bytes()
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    _play(*sys.argv[1:])
