import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from warpmeter.collect.launch.process import execute, started
from warpmeter.collect.launch.standard_input import RepeatedInput

WAIT_S = 30


def run(script, folder, stdin=subprocess.DEVNULL, **options):
    return execute(
        ["sh", "-c", script], cwd=folder, env=os.environ, stdin=stdin, folder=folder, **options
    )


def eventually(condition):
    deadline = time.monotonic() + WAIT_S
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_text(path):
    return path.exists() and path.read_text().endswith("\n")


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_timeout_ends_the_program(tmp_path):
    done = run("sleep 600", tmp_path, timeout_s=0.1)
    assert (done.ending, done.exit_code) == ("timeout", -signal.SIGTERM)


def test_stopping_reaches_children_that_ignore_sigterm_in_groups_of_their_own(tmp_path):
    child = "trap '' TERM; echo \\$\\$ > pid; exec sleep 600"
    argv = ["sh", "-c", f'setsid sh -c "{child}" & wait']
    with started(argv, cwd=tmp_path, env=os.environ, stdin=subprocess.DEVNULL, folder=tmp_path):
        assert eventually(lambda: has_text(tmp_path / "pid"))
    assert eventually(lambda: is_gone(tmp_path / "pid"))


def test_the_program_ends_when_warpmeter_is_killed(tmp_path):
    script = (
        "import os, pathlib; from warpmeter.collect.launch.process import started\n"
        "with started(['sh', '-c', 'echo $$ > pid; exec sleep 600'], cwd=None, env=os.environ, "
        "stdin=0, folder=pathlib.Path()) as program: program.follow(pathlib.Path('up').touch)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent:
        assert eventually(lambda: (tmp_path / "up").exists() and has_text(tmp_path / "pid"))
        parent.kill()
    assert eventually(lambda: is_gone(tmp_path / "pid"))


@pytest.mark.parametrize("kind", ["pipe", "file"])
def test_every_pass_gets_all_the_input_however_little_the_first_one_read(kind, tmp_path):
    text = b"0123456789" * 50_000
    (tmp_path / "input").write_bytes(text)
    with (
        (tmp_path / "input").open("rb") as file,
        subprocess.Popen(["cat", tmp_path / "input"], stdout=subprocess.PIPE) as cat,
    ):
        source = RepeatedInput(
            (file if kind == "file" else cat.stdout).fileno(), tmp_path / "spool"
        )
        for number, reader in enumerate(["head -c 5", "cat", "cat"]):
            with source.for_pass() as stdin:
                run(f"{reader} > {number}", tmp_path, stdin)
    assert [Path(tmp_path, str(n)).read_bytes() for n in range(3)] == [text[:5], text, text]


def test_a_pipe_that_never_closes_does_not_hold_up_a_program_that_ignores_it(tmp_path):
    reading, writing = os.pipe()
    with RepeatedInput(reading, tmp_path / "spool").for_pass() as stdin:
        assert run("exit 3", tmp_path, stdin).exit_code == 3
    os.close(reading)
    os.close(writing)


def test_a_terminal_goes_to_the_pass_that_is_shown_and_not_to_a_warm_up(tmp_path):
    keyboard, terminal = os.openpty()
    source, given = RepeatedInput(terminal, tmp_path / "spool"), []
    for shown in (False, True, False):
        with source.for_pass(shown=shown) as stdin:
            given.append(stdin)
    os.close(keyboard)
    os.close(terminal)
    assert given == [subprocess.DEVNULL, terminal, subprocess.DEVNULL]
