"""A program whose threads each stay in one known place, until its input closes."""

import gc
import multiprocessing
import os
import queue
import sys
import threading
import time
from pathlib import Path


class Größe:
    def spin(self):
        while True: sum(range(10_000))  # noqa: E701  # fmt: skip


def nap():
    time.sleep(60)


def take(items):
    items.get()


def tidy():
    gc.disable()
    kept = [[] for _ in range(200_000)]
    while kept: gc.collect()  # noqa: E701  # fmt: skip


if __name__ == "__main__":
    context = multiprocessing.get_context("fork")
    context.Process(target=tidy, daemon=True).start()
    for target, *arguments in ((Größe().spin,), (nap,), (take, queue.Queue())):
        threading.Thread(target=target, args=arguments, daemon=True).start()
    Path(sys.argv[1], f"{os.getpid()}.jsonl").touch()
    sys.stdin.read()
