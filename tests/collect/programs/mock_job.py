"""A job on the mock driver. Usage: mock_job.py DRIVER [tune] [xla] [fork] [serve] [STEPS]

A step is 26 launches, which take 10 ms each by the mock's events. Without STEPS, it goes on until
its input ends, and answers each line with whether the driver is as it was before any recording.
With `serve`, steps replay a graph of 20 or of 30 such kernels and then launch 2, or are a prefill.
"""

import ctypes
import os
import random
import sys
import threading
import time

STEP = ["embed", *["norm", "attend", "mix"] * 8, "loss"]
XLA_CANDIDATE = [
    *["gemm", "fill"] * 9,
    "_ZN15stream_executor3gpu26RedzoneAllocatorKernelImplEPhhmPj",
]
LAUNCH_NS = 10_000_000


def load(path):
    driver = ctypes.CDLL(path)
    driver.mock_launch.argtypes = (ctypes.c_char_p, ctypes.c_int64, ctypes.c_int)
    driver.mock_is_as_before.restype = ctypes.c_bool
    driver.mock_init()
    return driver


def launch(driver, names):
    for name in names:
        driver.mock_launch(name.encode(), LAUNCH_NS, 0)
    time.sleep(0.004)


def serve(driver):
    chance = random.Random(0)
    while nodes := chance.choice((20, 30)):
        for _ in range(chance.randint(3, 12)):
            if chance.random() < 0.15:
                launch(driver, [*STEP, "softmax", "sample"])
                driver.mock_wait()
            driver.mock_launch(b"decode%d" % nodes, LAUNCH_NS, nodes)
            launch(driver, ["softmax", "sample"])
            driver.mock_wait()


def answer(driver):
    for _ in sys.stdin:
        print(driver.mock_is_as_before(), flush=True)


if __name__ == "__main__":
    if "fork" in sys.argv and os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    driver = load(sys.argv[1])
    for _ in range(100 * ("tune" in sys.argv)):
        launch(driver, ["flush_cache", "candidate"])
    until = time.monotonic() + 1.5 * ("xla" in sys.argv)
    while time.monotonic() < until:
        launch(driver, XLA_CANDIDATE)
    if "serve" in sys.argv:
        serve(driver)
    elif sys.argv[-1].isdecimal():
        for _ in range(int(sys.argv[-1])):
            launch(driver, STEP)
    else:
        (answering := threading.Thread(target=answer, args=(driver,))).start()
        print("started", flush=True)
        while answering.is_alive():
            launch(driver, STEP)
