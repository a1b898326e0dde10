"""The cards of this machine, each with its type."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpmeter.hardware.gpus.types import GpuType, identify
from warpmeter.toolchains.driver import VISIBLE, devices


@dataclass(frozen=True)
class Card:
    index: int
    """NVML's index, as `nvidia-smi` shows it. A MIG instance has its parent's."""
    uuid: str
    name: str
    driver: str
    type: GpuType
    instances: tuple[str, ...] = ()
    """The UUIDs of the MIG instances that a program can get on it."""
    place_on_bus: int | None = None

    def holds(self, logged_uuid: str) -> bool:
        return bare_uuid(logged_uuid) in map(bare_uuid, (self.uuid, *self.instances))

    def is_a(self, wanted: GpuType) -> bool:
        return self.type.is_a(wanted)


def cards() -> tuple[Card, ...]:
    """The cards that CUDA programs may use here, in CUDA's order: none without a driver."""
    return tuple(
        Card(
            each.index,
            each.uuid,
            each.name,
            each.driver,
            identify(each.name, each.compute_capability, each.pci_device),
            each.instances,
            each.place_on_bus,
        )
        for each in devices()
    )


def bare_uuid(uuid: str) -> str:
    """CUDA does not say whether a UUID is a card's or a MIG instance's, as NVML's prefix does."""
    return uuid.partition("-")[2] or uuid


def indices(held: Sequence[Card]) -> dict[str, int]:
    """By every UUID that a program on these cards can log."""
    return {uuid: card.index for card in held for uuid in (card.uuid, *card.instances)}


def showing_only(held: Sequence[Card]) -> dict[str, str]:
    """The variables that leave a program these cards.

    vLLM and DeepSpeed take the entries for NVML's indices, so they are numbers where they can be.
    """
    if any(card.place_on_bus is None for card in held):
        return {VISIBLE: ",".join(card.uuid for card in held)}
    numbers = ",".join(str(card.place_on_bus) for card in held)
    return {VISIBLE: numbers, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
