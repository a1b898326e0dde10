"""A busy PyTorch program to attach to, which checks each of its results and times each round."""

import ctypes
import multiprocessing
import os
import time

import numpy as np
import torch

KINDS = ("eager", "graph", "capturing")
# `capturing` makes its graph anew after so many rounds.
ROUNDS_A_GRAPH = 20
# Elements of a tensor. With few, a kernel takes 2 us, and the program does nothing but launch.
SMALL, LARGE = 1 << 16, 1 << 23
MOST_ROUNDS = 1 << 20
FORK = multiprocessing.get_context("fork")


class Busy:
    """It is forked, to start fast. It works while `running` is set, and ends with status 0."""

    def __init__(self, kind: str, size: int = SMALL) -> None:
        self.running, self._ending = FORK.Event(), FORK.RawValue("b")
        self._seconds = np.frombuffer(FORK.RawArray("d", MOST_ROUNDS))
        self._rounds = FORK.RawValue("q")
        self.process = FORK.Process(target=self._work, args=(kind, size), daemon=True)
        self.process.start()
        self.running.set()

    def warm_up(self) -> None:
        while self._rounds.value < 2 * ROUNDS_A_GRAPH and self.process.is_alive():
            time.sleep(0.01)

    @property
    def rounds(self) -> int:
        return self._rounds.value

    def seconds_since(self, rounds: int) -> np.ndarray:
        return self._seconds[rounds : self.rounds].copy()

    def end(self) -> int | None:
        """Its exit status, which is None if it hangs."""
        self._ending.value = 1
        self.running.set()
        self.process.join(10)
        status = self.process.exitcode
        self.process.kill()
        return status

    def _work(self, kind: str, size: int) -> None:
        torch.cuda.set_stream(torch.cuda.Stream())
        first = torch.arange(size, device="cuda") % SMALL

        def compute() -> torch.Tensor:
            values = first
            for _ in range(20):
                values = (values * 31 + 7) % 1009
            return values.sum()

        expected = np.arange(SMALL)
        for _ in range(20):
            expected = (expected * 31 + 7) % 1009
        result, graph, total = compute(), None, expected.sum() * (size // SMALL)
        while self.running.wait() and not self._ending.value:
            started = time.perf_counter()
            is_due = kind == "capturing" and self.rounds % ROUNDS_A_GRAPH == 0
            if kind != "eager" and (is_due or graph is None):
                pool, old, graph = graph and graph.pool(), graph, torch.cuda.CUDAGraph()
                graph.capture_begin(pool)
                result = compute()
                graph.capture_end()
                del old
            if graph:
                graph.replay()
            if int(result if graph else compute()) != total:
                os._exit(3)
            self._seconds[self.rounds % MOST_ROUNDS] = time.perf_counter() - started
            self._rounds.value += 1
        # As a program's own end would, this runs the exit handlers of CUDA and of the collector.
        ctypes.CDLL(None).exit(0)
