"""A seeded simulation of a job on hosts of 8 cards, whose waits and clocks are known."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from warpmeter.store.schemas import from_columns, from_rows
from warpmeter.support.columns import coded_text

CARDS = 8
CAUSES = ("more-work", "slower-kernels", "lower-clocks", "host")
# All ranks reduce after each block, and wait for that or compute on. Or the cards of a host
# reduce after each block, and the same cards of all hosts after the last.
Layout = Literal["blocking", "overlapped", "groups"]
COLLECTIVE = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"
CLOCK_HZ, BYTES = 1.98e9, 1 << 24
STEP_NS, LOADING_NS, TRANSFER_NS, GAP_NS, CALL_NS = 50e6, 1e6, 400e3, 1500, 8000
# Standard deviations: of a card for good, of a rank from step to step, and of each kernel.
CARD_NOISE, STEP_NOISE, KERNEL_NOISE = 0.005, 0.01, 0.03
END_NOISE_NS = 5000


@dataclass(frozen=True)
class MadeJob:
    """Times are arrays by rank, step and launch."""

    ranks: int
    seed: int = 0
    layout: Layout = "blocking"
    cause: str | None = None
    late: tuple[int, ...] = ()
    by: float = 0.05
    """The share of a step by which the `late` ranks are."""
    steps: int = 10
    blocks: int = 4
    kernels: int = 4
    """In each block."""

    @cached_property
    def is_collective(self) -> np.ndarray:
        return np.tile(np.arange(self.kernels + 1) == self.kernels, self.blocks)

    @cached_property
    def names(self) -> list[str]:
        return [COLLECTIVE if one else f"gemm_{n}" for n, one in enumerate(self.is_collective)]

    def group(self, block: int) -> np.ndarray:
        """Each rank's communicator."""
        rank = np.arange(self.ranks)
        if self.layout != "groups":
            return np.ones_like(rank)
        return 1 + (CARDS + rank // CARDS if block < self.blocks - 1 else rank % CARDS)

    @cached_property
    def times(self) -> tuple[np.ndarray, ...]:
        """Starts, ends and waits by one true clock, and the edges of the steps."""
        random = np.random.default_rng(self.seed)
        shape = self.ranks, self.steps, len(self.names)
        usual = random.lognormal(0, 0.5, shape[2]) * ~self.is_collective
        ns = STEP_NS * usual / usual.sum() * random.normal(1, KERNEL_NOISE, shape)
        ns *= random.normal(1, CARD_NOISE, (self.ranks, 1, 1))
        ns *= random.normal(1, STEP_NOISE, (*shape[:2], 1))
        loading = LOADING_NS * random.lognormal(0, 0.2, shape[:2])
        added = self.by * (STEP_NS + LOADING_NS + self.blocks * TRANSFER_NS)
        if self.cause == "host":
            loading[list(self.late)] += added
        elif self.cause:
            ns[list(self.late)] *= 1 + added / STEP_NS
        start, end, waited = np.zeros((3, *shape))
        edges = np.zeros((self.ranks, self.steps + 1))
        for step in range(self.steps):
            now, free = edges[:, step] + loading[:, step], edges[:, step]
            for block in range(self.blocks):
                at = (block + 1) * (self.kernels + 1) - 1
                own = np.s_[:, step, at - self.kernels : at]
                end[own] = now[:, None] + np.cumsum(ns[own] + GAP_NS, axis=1)
                start[own], now = end[own] - ns[own], end[:, step, at - 1]
                start[:, step, at] = arrives = np.maximum(now, free) + GAP_NS
                last, group = np.zeros(self.ranks + 2 * CARDS), self.group(block)
                np.maximum.at(last, group, arrives)
                waited[:, step, at] = last[group] - arrives
                free = last[group] + TRANSFER_NS + random.normal(0, END_NOISE_NS, self.ranks)
                end[:, step, at], now = free, now if self.layout == "overlapped" else free
            edges[:, step + 1] = free + CALL_NS
        return start, end, waited, edges

    @property
    def saving_ns(self) -> float:
        """What a step would gain with the late ranks on time."""
        ends = [job.times[3][:, -1].mean() for job in (self, replace(self, cause=None))]
        return (ends[0] - ends[1]) / self.steps

    def on_hosts(self, times: np.ndarray) -> np.ndarray:
        """Each host but the first is up to a second off, and drifts by up to 100 in a million."""
        random, host = np.random.default_rng(self.seed + 1), np.arange(self.ranks) // CARDS
        offset, drift = (random.uniform(-1, 1, (2, host[-1] + 1))[:, host] * (host > 0)).reshape(
            2, -1, *[1] * (times.ndim - 1)
        )
        return (times + 1e9 * offset + 1e-4 * drift * times).round().astype(np.int64)

    def tables(self, *, communicators: bool = True) -> dict[str, pa.Table]:
        """The facts of its run."""
        start, end, _, edges = map(self.on_hosts, self.times)
        rank, _, place = np.indices(start.shape).reshape(3, -1)
        is_late = np.isin(np.arange(self.ranks), self.late)
        blocks = 100 + 5 * (self.cause == "more-work") * is_late[rank] * ~self.is_collective[place]
        grid = np.column_stack([blocks, *np.ones((2, len(rank)), np.int64)]).ravel()
        called = np.minimum.accumulate(start[..., ::-1], 2)[..., ::-1] - CALL_NS
        launches = dict.fromkeys(("process", "rank", "device"), rank) | {
            "launch": np.arange(len(rank)),
            "kernel": coded_text(place, self.names),
            "grid": pa.FixedSizeListArray.from_arrays(grid, 3),
            "stream": 7 + self.is_collective[place],
            "start_ns": start.ravel(),
            "duration_ns": (end - start).ravel(),
            "call_start_ns": called.ravel(),
        }
        own = np.flatnonzero(self.is_collective[place])
        group = np.array([self.group(block) for block in range(self.blocks)])
        group = group[place[own] // (self.kernels + 1), rank[own]]
        messages = {"launch": own, "communicator": group.astype(str).tolist()}
        ranges = {"start_ns": edges[:, :-1].ravel(), "duration_ns": np.diff(edges).ravel()}
        ranges["process"] = np.repeat(np.arange(self.ranks), self.steps)
        hz = CLOCK_HZ / (1 + self.by * (self.cause == "lower-clocks") * is_late)
        processes = dict.fromkeys(("process", "rank", "device"), np.arange(self.ranks))
        processes |= {"host": [f"node{n // CARDS}" for n in range(self.ranks)], "sm_clock_hz": hz}
        run = {"run_id": f"job{self.seed}", "origin": "measured"}
        row = {"cell_id": "job", "program": "job", "params": "{}", "gpu": "H100", "status": "ok"}
        calls = {"thread": 1, "call_duration_ns": CALL_NS // 2}
        told = {"operation": "all_reduce", "bytes": BYTES}
        return {
            "runs": from_rows("runs", [row | {"launches": len(rank)}], **run),
            "launches": from_columns("launches", launches, **calls, **run),
            "messages": from_columns("messages", messages if communicators else {}, **told, **run),
            "nvtx_ranges": from_columns("nvtx_ranges", ranges, name="step", thread=1, **run),
            "processes": from_columns("processes", processes, world_size=self.ranks, **run),
        }
