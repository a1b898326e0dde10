"""What a step achieves of the card's arithmetic and bandwidth, from its kernels' counters."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from warpmeter.analyses.stretch.names import Codes, Names
from warpmeter.analyses.stretch.work import SHAPE
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Integers, Reals, codes, reals

if TYPE_CHECKING:
    from warpmeter.hardware.devices.device import Device

SHAPE_COLUMNS = (
    *(*SHAPE, "bound", "counted_ns", "method"),
    *("flops_per_s", "flops_estimated", "dram_bytes_per_s"),
)
# With counters for less of the kernels' time, a step's total would be mostly a guess.
LEAST_COUNTED = 0.9
_PLAIN_ARITHMETIC = ("fp64", "fp32", "fp16", "issue")


class Shapes:
    """What the `shapes` view says of each kernel, grid and block."""

    def __init__(self, run: StoredRun, names: Names) -> None:
        self._shapes, self._run = run.read("shapes", SHAPE_COLUMNS), run.row
        what = names.number(self._shapes, SHAPE)
        self._row = np.full(len(names.rows), len(what))
        self._row[what] = np.arange(len(what))
        bound, words = codes(self._shapes, "bound")
        self.bounds: list[str | None] = list(dict.fromkeys([None, *words]))
        own = np.array([self.bounds.index(word) for word in words], np.int8)[bound]
        self.bound = np.append(own, np.int8(0))[self._row]
        """For each number in `names`: its place in `bounds`."""

    def rates(self, what: Codes, kernel_ns: Integers, steps_ns: float) -> dict[str, Any]:
        """Of launches with these shapes and times, over the whole time of their steps."""
        shape, size = self._row[what], len(self._shapes) + 1
        launches = np.bincount(shape, minlength=size)[:-1]
        time = np.bincount(shape, kernel_ns, size)
        done = launches * reals(self._shapes, "counted_ns")
        counted: list[float] = []

        def rate(name: str) -> float | None:
            work: Reals = done * reals(self._shapes, name)
            counted.append(time[:-1][np.isfinite(work)].sum() / max(time.sum(), 1))
            return float(np.nansum(work)) / steps_ns if counted[-1] >= LEAST_COUNTED else None

        flops, traffic = rate("flops_per_s"), rate("dram_bytes_per_s")
        row: dict[str, Any] = {"flops_per_s": flops, "dram_bytes_per_s": traffic}
        if min(counted) < LEAST_COUNTED:
            row["reason"] = "few-counters" if max(counted) else "no-counters"
        if flops is not None:
            estimated = reals(self._shapes, "flops_estimated") == 1
            row["flops_estimated"] = bool(estimated[launches > 0].any())
            # The tensor cores' peak says nothing of arithmetic that fills another unit.
            bound, words = codes(self._shapes, "bound")
            plain = np.array([word in _PLAIN_ARITHMETIC for word in words], bool)[bound]
            elsewhere = np.nansum((done * reals(self._shapes, "flops_per_s"))[plain]) / steps_ns
            if self._device and 2 * elsewhere <= flops:
                row["flops_share"] = flops / self._device.roofs()["tensor_fp16"]
        if traffic is not None:
            row["dram_share"] = self._device and traffic / self._device.dram_bandwidth
        if flops is not None or traffic is not None:
            sampled = "sampled" in codes(self._shapes, "method")[1]
            row["method"] = "sampled" if sampled else "counted"
        return row

    @cached_property
    def _device(self) -> "Device | None":
        from warpmeter.hardware.devices.cards import device_of_run

        return device_of_run(self._run)
