"""`--pid` on a GPU: whether it harms a program, and how soon it answers."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from benchmarks.busy import FORK, KINDS, LARGE, SMALL, Busy
from warpmeter.analyses.views import Views
from warpmeter.collect.attach.recording import recording
from warpmeter.collect.capture import read_capture
from warpmeter.collect.machine import card_lock
from warpmeter.collect.request import Invocation
from warpmeter.collect.run import timing_pass
from warpmeter.experiment.options import Options
from warpmeter.store.results import Results
from warpmeter.workflows.oneshot import request_for

JOBS = Path(__file__).parent.parent / "samples" / "jobs"
WORKERS, PROGRAMS_EACH, ATTACHES_EACH, KILLED_EACH = 5, 2, 20, 4
TURNS, TURN_S = 10, 0.05
WINDOW_S, PEER_LIMIT_S = 5, 8


def attach(pid: int, seconds: float, capture: Path, sample: bool = False) -> bool:
    """Whether each launch was recorded, with its own kernels. It stores no tables, to be quick."""
    request = request_for(Options(sample=sample), ["busy"])
    invocation = Invocation(("busy",), all_cards=True, pids=(pid,))
    with timing_pass(request, invocation, capture) as timing, recording(*timing):
        time.sleep(seconds)
    (log,) = read_capture(capture).logs(0)
    calls = log.rows.launches["call"]
    traced = len(np.intersect1d(calls, log.rows.kernels["call"]))
    if not (is_right := 0 < len(calls) == traced):
        print(f"  {len(calls)} launches: {len(set(calls))} numbers, {traced} traced", flush=True)
    return is_right


def _apart(work, *arguments) -> bool:
    """NVML and the sampler's host library stay out of the process that programs are forked from."""
    with ProcessPoolExecutor(1, FORK) as pool:
        return pool.submit(work, *arguments).result()


def _batter(worker: int, folder: Path) -> Counter[str]:
    random.seed(worker)
    card_lock.LOCK_FOLDER = folder = Path(tempfile.mkdtemp(dir=folder))
    tempfile.tempdir = str(folder)
    tally: Counter[str] = Counter()
    for number in range(PROGRAMS_EACH):
        program = Busy(kind := KINDS[(worker + number) % len(KINDS)])
        program.warm_up()
        # In every other program, the attach that loads the collector is among them.
        killed = [number % 2, *random.sample(range(2, ATTACHES_EACH), KILLED_EACH - 1)]
        started = time.monotonic()
        for turn in range(ATTACHES_EACH):
            arguments = (program.process.pid, 1 if turn in killed else 0.1, folder / "capture.zip")
            if turn not in killed:
                tally["recorded" if _apart(attach, *arguments) else "recorded wrongly"] += 1
            elif child := os.fork():
                time.sleep(random.uniform(0, 0.8))
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
                tally["killed"] += 1
            else:
                try:
                    attach(*arguments)
                finally:
                    os._exit(0)
        seconds, status = time.monotonic() - started, program.end()
        print(f"  {kind}: {ATTACHES_EACH} attaches in {seconds:.0f} s, status {status}", flush=True)
        tally[f"programs that ended with {status}"] += 1
    return tally


def harm(folder: Path) -> None:
    """Attaches again and again to programs that share the card, and kills every fifth attach."""
    with ProcessPoolExecutor(WORKERS, FORK) as pool:
        tallies = pool.map(_batter, range(WORKERS), [folder] * WORKERS)
        print(" ", ", ".join(f"{n} {what}" for what, n in sum(tallies, Counter()).items()))


def _speed_ratio(program: Busy, control: Busy) -> float:
    """They take turns on one core, since a shared host's speed drifts."""
    medians = []
    for one in (program, control) * TURNS:
        os.sched_setaffinity(one.process.pid, {max(os.sched_getaffinity(0))})
        rounds = one.rounds
        one.running.set()
        time.sleep(TURN_S)
        one.running.clear()
        time.sleep(TURN_S / 10)
        medians.append(np.median(one.seconds_since(rounds)))
    os.sched_setaffinity(program.process.pid, os.sched_getaffinity(0))
    return float(np.median(np.divide(medians[::2], medians[1::2])))


def stall(folder: Path) -> None:
    """The longest round during an attach, and the speed afterwards beside an untouched twin."""
    for size, kind in product((LARGE, SMALL), KINDS[:2]):
        program, control = Busy(kind, size), Busy(kind, size)
        for one in (program, control):
            one.warm_up()
            one.running.clear()
        before, longest = _speed_ratio(program, control), []
        program.running.set()
        for sample in (False, False, True, True):
            rounds = program.rounds
            is_right = _apart(attach, program.process.pid, 0.3, folder / "capture.zip", sample)
            wrongly = "" if is_right else " (recorded wrongly)"
            longest.append(f"{1e3 * program.seconds_since(rounds).max():.0f}{wrongly}")
        program.running.clear()
        after = _speed_ratio(program, control) / before - 1
        usual = 1e3 * np.median(control.seconds_since(0))
        print(f"  {kind}: a round takes {usual:.2f} ms, and {after:+.1%} afterwards")
        print(f"    longest, in two attaches and two with --sample: {', '.join(longest)} ms")
        print(f"    exit statuses {program.end()} and {control.end()}")


def server(folder: Path) -> None:
    """From the end of a window on a loaded server to the summary, beside torch.profiler's table."""
    log, table = folder / "engine.log", folder / "table"
    serve = [sys.executable, Path(__file__).with_name("profiled_server.py"), "8123", "fork", log]
    with (
        subprocess.Popen(serve, env=os.environ | {"TABLE": str(table)}) as serving,
        subprocess.Popen([sys.executable, JOBS / "load.py", "8123", log, "600"]) as load,
    ):
        try:
            while not log.with_suffix(".log.ready").exists() and serving.poll() is None:
                time.sleep(0.1)
            time.sleep(3)
            _print_own_steps(log)
            for flags in ((), ("--sample",)):
                _ask_server(serving.pid, folder / "results", log, flags)
            table.touch()
            deadline = time.monotonic() + WINDOW_S + PEER_LIMIT_S
            while not table.read_text() and time.monotonic() < deadline:
                time.sleep(0.1)
            print(f"  torch.profiler: {table.read_text() or f'no table after {PEER_LIMIT_S} s'}")
        finally:
            load.kill()
            subprocess.run(["pkill", "-9", "-P", str(serving.pid)])
            serving.kill()


def _print_own_steps(log: Path) -> None:
    """By the engine's log, from one decoding step's end to that of the next of the same size."""
    steps, times = map(json.loads, log.read_text().splitlines()[:-1]), defaultdict(list)
    for before, step in pairwise(steps):
        if before[:2] == step[:2] and step[0] == "decode":
            times[step[1]].append(step[4] - before[4])
    for size, own in sorted(times.items()):
        print(f"  bare, a batch of {size}: {1e3 * np.median(own):.3f} ms, {len(own)} times")


def _ask_server(pid: int, root: Path, log: Path, flags: Sequence[str]) -> None:
    words = ["profile", "--results", root, "--name", "server", "--pid", pid, "--duration", WINDOW_S]
    began = time.time()
    subprocess.run([sys.executable, "-m", "warpmeter", *map(str, words), *flags], check=True)
    printed, results = time.time(), Results(root)
    logs = read_capture(results.capture_path(results.experiment().keys[0])).logs(0)
    closed = max(record["time"] for each in logs for record in each.of("window")) / 1e9
    # The engine logs each step's kind and size, and when it asked for work, got it and was done.
    steps = np.array([json.loads(line)[3:] for line in log.read_text().splitlines()[:-1]])
    own = np.diff(steps).ravel()
    during, before = own[steps[:, 1] > began].max(), np.percentile(own[steps[:, 1] < began], 99)
    for kind in Views(results, results.experiment()).rows("step_kinds"):
        if kind["untraced_ns"]:
            print(f"  {kind['description']}: {kind['untraced_ns'] / 1e6:.3f} ms with tracing off")
    print(
        f"  {' '.join(flags) or 'timing'}: summary {printed - closed:.2f} s after the window"
        f"; longest step {1e3 * during:.0f} ms, where 99% took under {1e3 * before:.0f} ms before"
    )


def main(argv: Sequence[str]) -> None:
    works = {work.__name__: work for work in (stall, harm, server)}
    parser = argparse.ArgumentParser(prog="scripts/benchmark attach", description=__doc__)
    parser.add_argument("works", nargs="*", help=f"any of: {', '.join(works)} (default: all)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the results there")
    asked = parser.parse_args(argv)
    if unknown := set(asked.works) - set(works):
        parser.error(f"no benchmark {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in asked.works or works:
            print(f"{name}: {works[name].__doc__}", flush=True)
            works[name](asked.keep or Path(scratch))
