"""Times one program under several tools, which take turns at its work.

A shared host's speed drifts by more than a profiler costs, so runs one after the other cannot be
compared. Run as a script, this is the program's side: turns.py SOCKET SCRIPT FUNCTION [ARG...]
runs the script, and then its FUNCTION("turn") each time that it is asked to.
"""

import os
import runpy
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

LONGEST_WAIT_S = 120


@contextmanager
def player(tool: Sequence[object], script: Sequence[object]) -> Iterator[socket.socket]:
    """Starts the program under the tool, and lets it end on leaving."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.settimeout(LONGEST_WAIT_S)
        server.bind(path := f"{folder}/turns")
        server.listen()
        command = list(map(str, (*tool, sys.executable, __file__, path, *script)))
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            try:
                with server.accept()[0] as connection:
                    yield connection
            finally:
                if process.wait(LONGEST_WAIT_S):
                    output.seek(0)
                    print(f"{command} failed:\n{output.read()[-2000:]}", file=sys.stderr)


def take_turns(players: Mapping[str, socket.socket], rounds: int) -> dict[str, list[float]]:
    """Each player's seconds in each round. The rounds go forwards and backwards by turns."""
    seconds: dict[str, list[float]] = {name: [] for name in players}
    for number in range(rounds):
        for name in list(players)[:: -1 if number % 2 else 1]:
            players[name].send(b".")
            seconds[name].append(float(players[name].recv(64)))
    return seconds


def _play(path: str, script: str, function: str, *arguments: str) -> None:
    sys.argv = [script, *arguments]
    work = runpy.run_path(script, run_name="__main__")[function]
    # This thread alone. All players share one core, as a virtual machine's cores differ in speed.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        while connection.recv(1):
            started = time.perf_counter()
            work("turn")
            connection.send(str(time.perf_counter() - started).encode())


if __name__ == "__main__":
    _play(*sys.argv[1:])
