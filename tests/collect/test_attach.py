"""The ways into a running program, with the real collector and a mock of the driver."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from collect import mocked

import warpmeter
from warpmeter.collect.attach import borrowing
from warpmeter.collect.attach.targets import RefusedError

KERNELS = {"embed", "norm", "attend", "mix", "loss"}
TOKEN = "hunter2hunter2hunter2"


def attach(process, **options):
    return warpmeter.profile(pid=process.pid, cupti=mocked.CUPTI, **options)


def is_as_before(process):
    """The collector leaves CUPTI just after it has told warpmeter that it is done."""
    for _ in range(200):
        print(file=process.stdin, flush=True)
        if process.stdout.readline() == "True\n":
            return True
        time.sleep(0.05)
    return False


def has_collector(process):
    return "libwarpmeter" in Path(f"/proc/{process.pid}/maps").read_text()


def command(driver, *words):
    return [sys.executable, mocked.__file__, driver, "profile", "--cupti", mocked.CUPTI, *words]


def test_a_child_is_recorded_again_and_again_and_left_as_it_was(job, start):
    process = start(*job, "fork", "--api-key", TOKEN)
    for options in ({"duration": 0.2}, {"steps": 4}, *[{"duration": 0.1}] * 3):
        results = attach(process, **options)
        (run,) = results.table("runs").to_pylist()
        assert (run["status"], run["program"], run["exit_code"]) == ("ok", "mock_job", None)
        assert TOKEN not in str(run)
        assert run["peak_memory_bytes"] is None
        assert set(results.table("launches")["kernel"].to_pylist()) == KERNELS
        assert results.table("step_verdicts")["untraced_ns"].to_pylist() == [pytest.approx(260e6)]
        assert is_as_before(process)


def test_recording_stops_by_itself_when_warpmeter_is_killed(job, start, driver, tmp_path):
    process = start(*job)
    words = command(driver, "--pid", str(process.pid), "--duration", "1000")
    with subprocess.Popen(words, env=os.environ | {"TMPDIR": str(tmp_path)}) as profiler:
        while not list(tmp_path.glob("warpmeter-*/capture/pass-0/*.launches")):
            assert profiler.poll() is None
            time.sleep(0.02)
        profiler.kill()
    assert is_as_before(process)


@pytest.mark.parametrize("last", [borrowing.INTERRUPT, borrowing.GETSIGMASK, borrowing.SETREGS])
def test_a_kill_while_the_thread_is_borrowed_does_no_harm(job, start, last):
    process = start(*job)
    script = f"""if True:
        import os, pathlib
        from warpmeter.collect.attach import borrowing
        def ptrace(request, *arguments, real=borrowing._ptrace):
            real(request, *arguments)
            if request == {last}: os.kill(os.getpid(), 9)
        borrowing._ptrace = ptrace
        borrowing.Borrower({process.pid}).load(pathlib.Path("libanl.so.1"))"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert is_as_before(process)
    is_loaded = "libanl" in Path(f"/proc/{process.pid}/maps").read_text()
    assert is_loaded == (last == borrowing.SETREGS)


def test_where_attaching_is_forbidden_nothing_changes_and_standby_serves(
    job, start, driver, monkeypatch
):
    def forbidden(*_):
        raise PermissionError

    monkeypatch.setattr(borrowing, "_ptrace", forbidden)
    process = start(*job)
    with pytest.raises(RefusedError, match="the system forbids attaching") as refusal:
        attach(process, duration=0.2)
    assert "--standby" in refusal.value.fix
    assert not has_collector(process)

    waiting = start(*command(driver, "--standby", "--", *job))
    assert is_as_before(waiting)
    assert set(attach(waiting, duration=0.2).table("launches")["kernel"].to_pylist()) == KERNELS


def test_a_program_with_a_profiler_of_its_own_goes_on_and_the_run_says_why(job, start):
    process = start(*job, env=os.environ | {"MOCK_HAS_SUBSCRIBER": "1"})
    (run,) = attach(process, duration=0.2).table("runs").to_pylist()
    assert (run["status"], run["reason"]) == ("failed", "multiple-subscribers")
    assert is_as_before(process)


def test_what_cannot_be_done_safely_is_refused_before_anything_is_touched(job, start):
    process = start(*job)
    for options, cause in [
        ({"kill": True}, "stops no program that it did not start"),
        ({"metrics": "instructions", "capture_range": "profiler"}, "running already"),
    ]:
        with pytest.raises(warpmeter.InputError, match=cause):
            attach(process, **options)
    process.send_signal(signal.SIGSTOP)
    while psutil.Process(process.pid).status() != psutil.STATUS_STOPPED:
        time.sleep(0.01)
    with pytest.raises(RefusedError, match="it is stopped"):
        attach(process)
    process.send_signal(signal.SIGCONT)
    assert not has_collector(process)
    # Its thread now waits in a call that was restarted.
    assert attach(process, duration=0.1).table("runs")["status"].to_pylist() == ["ok"]

    with pytest.raises(RefusedError, match="has started CUDA"):
        attach(start("sh", "-c", "echo started; read line; true"))
    with pytest.raises(warpmeter.InputError, match="there is no process 4194305"):
        warpmeter.profile(pid=4194305)


def test_a_block_is_recorded_alone_each_time_and_also_if_it_raises(driver):
    script = f"""if True:
        import pathlib, warpmeter, mocked, mock_job
        mocked.use(pathlib.Path("{driver}"))
        driver = mock_job.load("{driver}")
        from warpmeter.collect.machine.card_lock import lock_cards
        other_rank = lock_cards([mocked.CARD], every=True, on_wait=None)
        other_rank.__enter__()
        for name in ("first", "second"):
            mock_job.launch(driver, ["before"])
            try:
                with warpmeter.record(cupti=mocked.CUPTI) as run:
                    mock_job.launch(driver, [name] * 3)
                    1 / (name == "first")
            except ZeroDivisionError:
                print("raised")
            print(run.table("launches")["kernel"].to_pylist(), name in repr(run))"""
    paths = os.pathsep.join(map(str, (mocked.PROGRAMS, mocked.PROGRAMS.parent)))
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        text=True,
        env=os.environ | {"PYTHONPATH": paths},
        timeout=300,
    )
    assert [line for line in printed.splitlines() if line.startswith(("[", "raised"))] == [
        "['first', 'first', 'first'] True",
        "raised",
        "['second', 'second', 'second'] True",
    ]
    assert printed.count("launches") >= 2
