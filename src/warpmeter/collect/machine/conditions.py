"""Watches clocks, throttling and other processes through NVML. It changes nothing."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Self

import pynvml as nvml

from warpmeter.collect.manifest import Conditions
from warpmeter.hardware.gpus import Card
from warpmeter.support.periodic import periodically

SAMPLE_PERIOD_S = 0.1

# The bits of nvml.h. Those for an idle card and for clocks that somebody chose are left out.
THROTTLE_REASONS = {
    0x04: "power_cap",
    0x08: "hardware_slowdown",
    0x20: "software_thermal",
    0x40: "hardware_thermal",
    0x80: "power_brake",
    0x200: "board_limit",
    0x400: "reliability",
}
_IDLE = 0x01


@dataclass
class _Samples:
    clocks_mhz: list[int] = field(default_factory=list)
    working_mhz: list[int] = field(default_factory=list)
    throttling: list[int] = field(default_factory=list)
    processes: list[int] = field(default_factory=list)


def _throttling(handle: Any) -> int:
    """CUDA 13 deprecates the second call, and the first drivers of CUDA 12 lack the first."""
    try:
        return int(nvml.nvmlDeviceGetCurrentClocksEventReasons(handle))
    except nvml.NVMLError:
        return int(nvml.nvmlDeviceGetCurrentClocksThrottleReasons(handle))


class Watch(ExitStack):
    """Samples the cards for as long as it is entered, starting before the program does."""

    def __init__(self, cards: Sequence[Card]) -> None:
        super().__init__()
        self._handles: dict[str, Any] = {}
        for card in cards:
            with suppress(nvml.NVMLError):
                self._handles[card.uuid] = nvml.nvmlDeviceGetHandleByIndex(card.index)
        self._samples = {uuid: _Samples() for uuid in self._handles}

    def __enter__(self) -> Self:
        self._sample(clocks=False)
        self.enter_context(periodically(SAMPLE_PERIOD_S, lambda: self._sample(clocks=True)))
        return self

    def conditions(
        self, used: Collection[str], own_processes: int, attached: bool = False
    ) -> Conditions:
        """Of the cards that the program used.

        In a container NVML gives the host's process numbers, so processes are counted, not named:
        all that were there before the program, or any beyond the program's own later on.
        """
        samples = [found for uuid, found in self._samples.items() if uuid in used]
        clocks = [mhz * 1e6 for found in samples for mhz in found.clocks_mhz]
        masks = [mask for found in samples for mask in found.throttling]
        reasons = [name for bit, name in THROTTLE_REASONS.items() if any(m & bit for m in masks)]
        others = [
            max(0 if attached else found.processes[0], max(found.processes) - own_processes)
            for found in samples
            if found.processes
        ]
        return Conditions(
            sm_clock_min_hz=min(clocks, default=None),
            sm_clock_max_hz=max(clocks, default=None),
            throttle_reasons=tuple(reasons) if masks else None,
            other_processes=max(others, default=None),
            sm_clocks_hz={
                uuid: 1e6 * fmean(found.working_mhz)
                for uuid, found in self._samples.items()
                if uuid in used and found.working_mhz
            },
        )

    def _sample(self, *, clocks: bool) -> None:
        for uuid, handle in self._handles.items():
            samples = self._samples[uuid]
            with suppress(nvml.NVMLError):
                samples.processes.append(len(nvml.nvmlDeviceGetComputeRunningProcesses(handle)))
            with suppress(nvml.NVMLError):
                samples.throttling.append(_throttling(handle))
            # Until a process has a context, the clock is that of an idle card.
            if clocks and samples.processes[-1:] != [0]:
                with suppress(nvml.NVMLError):
                    clock = nvml.nvmlDeviceGetClockInfo(handle, nvml.NVML_CLOCK_SM)
                    samples.clocks_mhz.append(clock)
                    if not any(mask & _IDLE for mask in samples.throttling[-1:]):
                        samples.working_mhz.append(clock)
