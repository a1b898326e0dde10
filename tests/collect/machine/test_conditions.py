from types import SimpleNamespace

import pynvml
import pytest

from warpmeter.collect.machine import conditions
from warpmeter.hardware.gpus import Card, gpu_type
from warpmeter.sources.capture.problems import disturbance

CARD = Card(0, "GPU-0", "H100", "580.1", gpu_type("h100"))
CALLS = ("nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons")


def missing(card):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)


@pytest.fixture(params=CALLS)
def watched(request, monkeypatch):
    """Watches a card whose driver has only the new, or only the old, call for throttling."""

    def watched(processes, reasons):
        stand_in = SimpleNamespace(
            NVMLError=pynvml.NVMLError,
            NVML_CLOCK_SM=pynvml.NVML_CLOCK_SM,
            nvmlDeviceGetHandleByIndex=lambda index: index,
            nvmlDeviceGetComputeRunningProcesses=lambda card: [None] * processes,
            nvmlDeviceGetClockInfo=lambda card, clock: 1980,
            **dict.fromkeys(CALLS, missing) | {request.param: lambda card: reasons},
        )
        monkeypatch.setattr(conditions, "nvml", stand_in)
        with conditions.Watch([CARD]) as watch:
            return watch

    return watched


@pytest.mark.parametrize(
    ("processes", "reasons", "causes"),
    [
        (0, pynvml.nvmlClocksThrottleReasonGpuIdle, []),
        (0, pynvml.nvmlClocksThrottleReasonSwPowerCap, []),
        (0, pynvml.nvmlClocksThrottleReasonHwThermalSlowdown, ["hardware_thermal"]),
        (1, 0, ["1 other process"]),
    ],
)
def test_heat_and_other_processes_disturb_a_run(watched, processes, reasons, causes):
    watch = watched(processes, reasons)
    assert disturbance(watch.conditions({"GPU-0"}, own_processes=1)) == causes
    assert disturbance(watch.conditions(set(), own_processes=0)) is None


def test_standing_limits_are_recorded_and_disturb_nothing(watched):
    found = watched(0, 0x200 | 0x400).conditions({"GPU-0"}, own_processes=1)
    assert (found.throttle_reasons, disturbance(found)) == (("board_limit", "reliability"), [])


@pytest.mark.parametrize(("reasons", "clocks"), [(0x20, {"GPU-0": 1.98e9}), (0x01, {})])
def test_a_card_has_its_own_clock_from_when_it_had_work(watched, reasons, clocks):
    watch = watched(1, reasons)
    watch._sample(clocks=True)
    assert watch.conditions({"GPU-0"}, own_processes=1).sm_clocks_hz == clocks
