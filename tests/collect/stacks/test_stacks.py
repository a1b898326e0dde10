import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pytest

from warpmeter.collect.stacks import Stacks
from warpmeter.collect.stacks.files import FIELDS, FRAMES, SAMPLE, SAMPLES, State

# The sampler reads the interpreter's own structures, so it is worth trying on each new Python.
PYTHON = os.environ.get("WARPMETER_TEST_PYTHON", sys.executable)
PROGRAM = Path(__file__).with_name("waits.py")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def line_of(text):
    return next(n for n, line in enumerate(PROGRAM.read_text().splitlines(), 1) if text in line)


def read(folder):
    content = (folder / SAMPLES).read_bytes() if (folder / SAMPLES).exists() else b""
    return np.frombuffer(content, FIELDS, len(content) // SAMPLE.size)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    folder, stacks = tmp_path_factory.mktemp("stacks"), Stacks()
    command = [PYTHON, PROGRAM, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=PROGRAM.parent) as program:
        started = time.time_ns()
        stacks.start([program.pid], folder)
        wait_until(lambda: (read(folder)["state"] == State.COLLECTING).sum() > 20)
        threads = {thread.id for thread in psutil.Process(program.pid).threads()}
        assert stacks.stop() == []
        rows = read(folder)
        assert started < rows["time"].min() < rows["time"].max() < time.time_ns()
    assert program.returncode == 0
    frames = [json.loads(line) for line in (folder / FRAMES).read_text().splitlines()]
    return rows, frames, program.pid, threads


@pytest.mark.parametrize(
    ("function", "code", "state"),
    [
        ("spin", "sum(range", State.PYTHON),
        ("nap", "time.sleep", State.SLEEPING),
        ("take", "items.get", State.WAITING),
        ("tidy", "gc.collect", State.COLLECTING),
    ],
)
def test_each_thread_has_its_line_and_what_it_does_there(sampled, function, code, state):
    rows, frames, _, _ = sampled
    seen = Counter()
    for stack, own in rows[["stack", "state"]].tolist():
        while stack >= 0 and frames[stack][1].rpartition(".")[2] != function:
            stack = frames[stack][0]
        if stack >= 0:
            seen[(*frames[stack][2:4], own)] += 1
    assert seen.most_common(1)[0][0] == ("waits.py", line_of(code), state)


def test_threads_have_the_kernels_numbers_and_a_worker_names_its_parent(sampled):
    rows, _, pid, threads = sampled
    assert set(rows["thread"][rows["pid"] == pid].tolist()) == threads
    assert set(rows["parent"][rows["pid"] != pid].tolist()) == {pid}


def test_a_program_without_python_gets_no_sampler(tmp_path):
    stacks = Stacks()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as program:
        (tmp_path / f"{program.pid}.jsonl").touch()
        stacks.start([program.pid], tmp_path)
        assert stacks.stop() == []
    assert [path.suffix for path in tmp_path.iterdir()] == [".jsonl"]


def test_memory_that_may_not_be_read_is_a_finding(tmp_path, monkeypatch):
    monkeypatch.setattr(Stacks, "_open_memory", lambda self, _: self._ours.send(b"13"))
    stacks, problems = Stacks(), tmp_path / "stacks.problems"
    (tmp_path / f"{os.getpid()}.jsonl").touch()
    stacks.start([os.getpid()], tmp_path)
    wait_until(lambda: problems.exists() and problems.stat().st_size)
    (found,) = stacks.stop()
    assert found.code == "stacks-not-sampled" and "does not let" in found.evidence
