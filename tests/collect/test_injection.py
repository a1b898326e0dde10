"""The real collector, as far as it gets without a program that uses the GPU."""

import os
import subprocess
import sys

import psutil
import pytest
from old_compiler import old_collector

from warpmeter.collect.injection import injection_environment, write_plan
from warpmeter.collect.logs import read_logs
from warpmeter.collect.passes.part import PassPlan
from warpmeter.collect.window.orders import Orders
from warpmeter.toolchains.cupti import find_cupti

LOAD = "import ctypes, os; collector = ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH'])\n"


@pytest.fixture
def start(tmp_path):
    cupti = find_cupti("12.0")  # Its collector is compiled for another test too.
    plan = PassPlan("timing", [("orders", str(Orders(tmp_path / "orders").path))])
    write_plan(plan, cupti, tmp_path, tmp_path / "plan")
    variables = injection_environment(plan, old_collector("12.0"), tmp_path / "plan")

    def start(script):
        return subprocess.Popen([sys.executable, "-c", LOAD + script], env=os.environ | variables)

    return start


def test_the_log_says_when_its_process_was_forked(start, tmp_path):
    program = start("open('/proc/self/comm', 'w').write('a) b c'); collector.InitializeInjection()")
    since_boot = psutil.Process(program.pid).create_time() - psutil.boot_time()
    assert program.wait() == 0
    (log,) = read_logs(tmp_path)
    ticks = log.of("process")[0]["forked"]
    assert ticks / os.sysconf("SC_CLK_TCK") == pytest.approx(since_boot, abs=1)


def test_nothing_follows_the_half_line_that_a_full_disk_leaves(start, tmp_path):
    program = start(
        "from resource import *\n"
        "before = getrlimit(RLIMIT_FSIZE)\n"
        "setrlimit(RLIMIT_FSIZE, (12, before[1])); collector.InitializeInjection()\n"
        "setrlimit(RLIMIT_FSIZE, before); collector.InitializeInjection()\n"
    )
    assert program.wait() == 0
    assert (tmp_path / f"{program.pid}.jsonl").read_text() == '{"type":"pro'
    assert read_logs(tmp_path)[0].records == {}


def test_a_thread_that_is_being_cancelled_does_not_abort_the_program(start):
    program = start(
        "libc, enter = ctypes.CDLL(None), collector.InitializeInjection\n"
        "libc.pthread_self.restype = ctypes.c_void_p\n"
        "libc.pthread_cancel(ctypes.c_void_p(libc.pthread_self())); enter(); os._exit(7)\n"
    )
    assert program.wait() == 7
