"""A job on the mock driver. Usage: mock_job.py DRIVER [tune] [fork] [STEPS]

A step is 26 launches, which take 10 ms each by the mock's events. Without STEPS, it goes on until
its input ends, and answers each line with whether the driver is as it was before any recording.
"""

import ctypes
import os
import sys
import threading
import time

STEP = ["embed", *["norm", "attend", "mix"] * 8, "loss"]
LAUNCH_NS = 10_000_000


def load(path):
    driver = ctypes.CDLL(path)
    driver.mock_launch.argtypes = (ctypes.c_char_p, ctypes.c_int64)
    driver.mock_is_as_before.restype = ctypes.c_bool
    driver.mock_init()
    return driver


def launch(driver, names):
    for name in names:
        driver.mock_launch(name.encode(), LAUNCH_NS)
    time.sleep(0.004)


def answer(driver):
    for _ in sys.stdin:
        print(driver.mock_is_as_before(), flush=True)


if __name__ == "__main__":
    if "fork" in sys.argv and os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    driver = load(sys.argv[1])
    for _ in range(100 * ("tune" in sys.argv)):
        launch(driver, ["flush_cache", "candidate"])
    if sys.argv[-1].isdecimal():
        for _ in range(int(sys.argv[-1])):
            launch(driver, STEP)
    else:
        (answering := threading.Thread(target=answer, args=(driver,))).start()
        print("started", flush=True)
        while answering.is_alive():
            launch(driver, STEP)
