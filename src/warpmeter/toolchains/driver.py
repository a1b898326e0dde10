"""This machine's driver and its devices, as NVML describes them and CUDA numbers them."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

VISIBLE = "CUDA_VISIBLE_DEVICES"
# Without persistence mode, the driver takes seconds to wake each card.
CUDA_START_LIMIT_S = 60


@dataclass(frozen=True)
class Device:
    index: int
    uuid: str
    name: str
    driver: str
    compute_capability: str
    pci_device: int | None
    instances: tuple[str, ...] = ()
    """The UUIDs of its MIG instances."""
    place_on_bus: int | None = None
    """CUDA's number for it under PCI_BUS_ID. None where MIG on any card makes that uncertain."""


@dataclass(frozen=True)
class _Machine:
    cards: tuple[Device, ...] = ()
    cuda: tuple[int, int] | None = None


def _read_card(nvml: Any, index: int, driver: str) -> Device:
    handle = nvml.nvmlDeviceGetHandleByIndex(index)
    name = nvml.nvmlDeviceGetName(handle)
    major, minor = nvml.nvmlDeviceGetCudaComputeCapability(handle)
    try:
        pci_device = nvml.nvmlDeviceGetPciInfo(handle).pciDeviceId >> 16
    except nvml.NVMLError:
        pci_device = None
    uuid = nvml.nvmlDeviceGetUUID(handle)
    return Device(
        index, uuid, name, driver, f"{major}.{minor}", pci_device, _instances(nvml, handle)
    )


def _instances(nvml: Any, card: Any) -> tuple[str, ...]:
    found = []
    with suppress(nvml.NVMLError):
        for slot in range(nvml.nvmlDeviceGetMaxMigDeviceCount(card)):
            with suppress(nvml.NVMLError):  # An empty slot, or another job's instance.
                instance = nvml.nvmlDeviceGetMigDeviceHandleByIndex(card, slot)
                found.append(nvml.nvmlDeviceGetUUID(instance))
    return tuple(found)


def _is_split(nvml: Any, card: Device) -> bool:
    with suppress(nvml.NVMLError):
        return bool(nvml.nvmlDeviceGetMigMode(nvml.nvmlDeviceGetHandleByIndex(card.index))[0])
    return False


def _in_cuda_order(found: list[Device]) -> tuple[Device, ...]:
    """NVML goes by bus. CUDA puts the fastest first, by a rule that it does not publish."""
    order: list[str] = []
    if len({card.name for card in found}) > 1:
        with suppress(OSError, subprocess.TimeoutExpired):
            order = subprocess.run(
                [sys.executable, "-I", Path(__file__).with_name("cuda_order.py")],
                env={name: value for name, value in os.environ.items() if name != VISIBLE},
                capture_output=True,
                text=True,
                timeout=CUDA_START_LIMIT_S,
            ).stdout.split()
    place = {uuid: number for number, uuid in enumerate(order)}
    return tuple(sorted(found, key=lambda card: place.get(card.uuid, len(place))))


@cache
def _machine() -> _Machine:
    import pynvml as nvml

    try:
        nvml.nvmlInit()
        driver = nvml.nvmlSystemGetDriverVersion()
        cuda = nvml.nvmlSystemGetCudaDriverVersion()
        count = nvml.nvmlDeviceGetCount()
    except nvml.NVMLError:
        return _Machine()
    found = []
    for index in range(count):
        try:
            found.append(_read_card(nvml, index, driver))
        except nvml.NVMLError:
            continue  # A card that a scheduler has given to another job refuses every question.
    if not any(_is_split(nvml, card) for card in found):
        found = [replace(card, place_on_bus=place) for place, card in enumerate(found)]
    return _Machine(_in_cuda_order(found), (cuda // 1000, cuda % 1000 // 10))


def _instance(installed: tuple[Device, ...], entry: str) -> Device:
    """NVML lists the parent card, but CUDA must go on seeing the instance.

    The entry is its UUID, the start of that, or `MIG-GPU-UUID/1/0`.
    """
    import pynvml as nvml

    uuid = entry
    with suppress(nvml.NVMLError):
        uuid = nvml.nvmlDeviceGetUUID(nvml.nvmlDeviceGetHandleByUUID(entry))
    named = ((card, each) for card in installed for each in card.instances if each.startswith(uuid))
    parent, uuid = next(named, (installed[0], uuid))
    return replace(parent, uuid=uuid, instances=(uuid,), place_on_bus=None)


def _visible(installed: tuple[Device, ...], setting: str | None) -> tuple[Device, ...]:
    """The cards that a CUDA_VISIBLE_DEVICES value leaves. A bad entry ends the list."""
    if setting is None:
        return installed
    chosen: list[Device] = []
    for entry in (part.strip() for part in setting.split(",")):
        if entry.isdecimal():
            matches = list(installed[int(entry) : int(entry) + 1])
        else:
            matches = [card for card in installed if entry and card.uuid.startswith(entry)]
        if entry.startswith("MIG-") and installed:
            matches = [_instance(installed, entry)]
        if len(matches) != 1 or matches[0] in chosen:
            break
        chosen += matches
    return tuple(chosen)


def devices() -> tuple[Device, ...]:
    """The cards that CUDA programs may use here, in CUDA's order: none without a driver."""
    return _visible(_machine().cards, os.environ.get(VISIBLE))


def driver_cuda() -> tuple[int, int] | None:
    """The newest CUDA release that the driver knows, such as (13, 0); None without a driver."""
    return _machine().cuda
