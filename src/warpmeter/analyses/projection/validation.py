"""Which pairs of devices a projection has been checked on."""

from dataclasses import dataclass
from itertools import product

from warpmeter.hardware.devices.device import Device
from warpmeter.hardware.devices.lookup import shipped_devices


@dataclass(frozen=True)
class Validation:
    on: str
    """The kind of kernel that the pair was checked with."""
    bounds: tuple[str, ...]
    """Their bounds on the target. Empty stands for all."""

    def covers(self, bound: str | None) -> bool:
        return bound is not None and (not self.bounds or bound in self.bounds)


# By source and target. docs/projection.md has their errors.
_PAIRS: dict[tuple[str, ...], Validation] = {
    **dict.fromkeys(
        product(("h100", "h200"), repeat=2),
        Validation("PyTorch kernels and kernels for every bound", ()),
    ),
    **dict.fromkeys(
        product(["h100"], ("v100-pcie", "t4", "a100-pcie-40gb", "a100-pcie-80gb", "l4")),
        Validation("memory-bound PyTorch operations only", ("dram",)),
    ),
}


def validation(source: Device, target: Device) -> Validation | None:
    """A changed device was never checked."""
    if source not in shipped_devices() or target not in shipped_devices():
        return None
    return listed(source.name, target.name)


def listed(source: str, target: str) -> Validation | None:
    return _PAIRS.get((source, target))
