"""A seeded simulation of a job on hosts of 8 cards, whose waits and clocks are known."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from benchmarks.made_captures import MODEL, START_NS
from warpmeter.collect.capture import read_capture, write_capture
from warpmeter.collect.job.launchers import JobPart
from warpmeter.collect.manifest import CAPTURE_FORMAT
from warpmeter.collect.rows.layouts import LAYOUTS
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
        launches = dict.fromkeys(("process", "rank", "device"), rank) | {
            "launch": np.arange(len(rank)),
            "kernel": coded_text(place, self.names),
            "grid": pa.FixedSizeListArray.from_arrays(grid, 3),
            "stream": 7 + self.is_collective[place],
            "start_ns": start.ravel(),
            "duration_ns": (end - start).ravel(),
            "call_start_ns": _called(start).ravel(),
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

    def write_parts(self, folder: Path) -> list[Path]:
        """A capture of each host, around a real one's manifest and card."""
        model, paths = read_capture(MODEL), []
        (device,), times = model.logs(0)[0].of("device"), list(map(self.on_hosts, self.times))
        request = model.manifest.request.model_copy(update={"metrics": ()})
        common = {"format": CAPTURE_FORMAT, "request": request, "units": {}}
        common["passes"] = model.manifest.passes[:1]
        for host in range(hosts := -(-self.ranks // CARDS)):
            ranks, files = range(host * CARDS, min((host + 1) * CARDS, self.ranks)), {}
            for rank in ranks:
                start, end, _, edges = (START_NS + each[rank] for each in times)
                records = self._records(rank, device | {"uuid": f"GPU-{rank}"})
                lines = "".join(json.dumps(record) + "\n" for record in records)
                files[f"pass-0/{rank + 1}.jsonl"] = [lines.encode()]
                for name, columns in self._rows(rank, start, end, edges).items():
                    rows = np.zeros(len(next(iter(columns.values()))), LAYOUTS[name])
                    for field, values in columns.items():
                        rows[field] = values
                    files[f"pass-0/{rank + 1}.{name}"] = [rows.tobytes()]
            part = JobPart(job="made", number=host, of=hosts, host=f"node{host}", began=1)
            own = {"part": part, "cards": {f"GPU-{rank}": rank % CARDS for rank in ranks}}
            paths.append(folder / f"{host}.zip")
            write_capture(paths[-1], model.manifest.model_copy(update=common | own), files)
        return paths

    def _records(self, rank: int, device: dict) -> Iterator[dict]:
        yield {"type": "process", "pid": rank + 1, "rank": rank}
        yield {"type": "launcher", "RANK": str(rank), "WORLD_SIZE": str(self.ranks)}
        yield from (device, {"type": "nvtx", "id": 1, "name": "step"})
        for number, name in enumerate([*self.names, "ncclAllReduce"], 1):
            yield {"type": "symbol", "id": number, "symbol": name, "signature": name}
        yield {"type": "end", "time": 0}

    def _rows(self, rank: int, start: np.ndarray, end: np.ndarray, edges: np.ndarray) -> dict:
        called, steps = _called(start), np.arange(self.steps) + 1
        step, place = np.indices(start.shape).reshape(2, -1) + 1
        call, number = np.arange(start.size) + 1, np.arange(len(self.names)) + 1
        shapes = {"id": number, "symbol": number, "grid": (100, 1, 1), "block": (256, 1, 1)}
        launches = {"call": call, "shape": place, "nest": step, "thread": 1}
        asked = called[:, self.is_collective].ravel()
        groups = np.resize([self.group(block)[rank] for block in range(self.blocks)], len(asked))
        messages = {"communicator": groups, "bytes": BYTES, "symbol": len(number) + 1, "thread": 1}
        return {
            "shapes": shapes,
            "forms": shapes | {"stream": 7 + self.is_collective},
            "launches": launches | {"start": called.ravel(), "end": called.ravel() + CALL_NS // 2},
            "kernels": {"call": call, "form": place, "start": start.ravel(), "end": end.ravel()},
            "messages": messages | {"start": asked, "end": asked + 1},
            "nests": {"id": steps, "opening": steps, "name": 1},
            "ranges": {"nest": steps, "thread": 1, "start": edges[:-1], "end": edges[1:]},
        }


def _called(start: np.ndarray) -> np.ndarray:
    """The host queues each launch just in time, and in order."""
    latest = np.minimum.accumulate(start[..., ::-1], -1)[..., ::-1]
    return latest - CALL_NS + np.arange(start.shape[-1])
