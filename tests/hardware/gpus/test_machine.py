import subprocess
import sys
from types import SimpleNamespace

import pytest

from warpmeter.hardware.gpus import Card, cards, driver_cuda, gpu_type
from warpmeter.hardware.gpus.machine import indices, showing_only
from warpmeter.toolchains import driver

PRODUCTS = {"L4": ((8, 9), 0x27B810DE), "H100": ((9, 0), 0x233010DE)}
INSTANCES = {0: "MIG-b0b0-b0", 2: "MIG-b2b2-b2"}
# A driver with two cards, of which the second on the bus is the faster. Like the real one, it
# would hide them under CUDA_VISIBLE_DEVICES.
DRIVER = """
#include <cstdlib>
#include <cstring>
extern "C" {
int cuInit(unsigned) { return 0; }
int cuDeviceGetCount(int* count) { *count = getenv("CUDA_VISIBLE_DEVICES") ? 0 : 2; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetUuid(char* uuid, int device) { memset(uuid, 0xa1 - device, 16); return 0; }
}
"""


def uuid(index):
    return "GPU-" + "-".join(f"a{index}" * size for size in (4, 2, 2, 2, 6))


@pytest.fixture
def install(monkeypatch):
    """Gives NVML these products in bus order. None is a card that belongs to another job."""

    def install(*products, visible=None, split=()):
        def handle(index):
            if products[index] is None:
                raise KeyError
            return index

        def uuid_of(handle):
            return handle if isinstance(handle, str) else uuid(handle)

        nvml = SimpleNamespace(
            NVMLError=KeyError,
            nvmlInit=lambda: None,
            nvmlSystemGetDriverVersion=lambda: "550.54",
            nvmlSystemGetCudaDriverVersion=lambda: 12040,
            nvmlDeviceGetCount=lambda: len(products),
            nvmlDeviceGetHandleByIndex=handle,
            nvmlDeviceGetName=lambda card: f"NVIDIA {products[card]}",
            nvmlDeviceGetUUID=uuid_of,
            nvmlDeviceGetCudaComputeCapability=lambda card: PRODUCTS[products[card]][0],
            nvmlDeviceGetPciInfo=lambda card: SimpleNamespace(
                pciDeviceId=PRODUCTS[products[card]][1]
            ),
            nvmlDeviceGetMigMode=lambda card: {each: [1, 1] for each in split}[card],
            nvmlDeviceGetMaxMigDeviceCount=lambda card: 7 * (card in split),
            nvmlDeviceGetMigDeviceHandleByIndex=lambda card, slot: INSTANCES[slot],
            nvmlDeviceGetHandleByUUID={
                **{name: name for name in INSTANCES.values()},
                f"MIG-{uuid(1)}/2/0": INSTANCES[2],
            }.__getitem__,
        )
        monkeypatch.setitem(sys.modules, "pynvml", nvml)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    monkeypatch.setattr(driver, "_machine", driver._machine.__wrapped__)
    return install


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (None, [0, 1, 2]),
        ("", []),
        ("2, 0", [2, 0]),
        ("0,-1,1", [0]),
        ("1,7,0", [1]),
        (f"GPU-a1,{uuid(2)}", [1, 2]),
        ("GPU-a", []),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(install, setting, expected):
    install("H100", "H100", "H100", visible=setting)
    assert [card.index for card in cards()] == expected


def test_unlike_cards_are_numbered_as_cuda_numbers_them(install, tmp_path, monkeypatch):
    build = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(build, input=DRIVER, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")

    install("L4", "H100")
    assert [(card.index, card.type.name) for card in cards()] == [(1, "h100"), (0, "l4")]
    install("L4", "H100", visible="0")
    assert [card.type.name for card in cards()] == ["h100"]
    assert showing_only(cards()) == {"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def test_cards_that_cuda_does_not_list_keep_their_order(install):
    install("L4", "H100")
    assert [card.index for card in cards()] == [0, 1]


@pytest.mark.parametrize("visible", ["2,0", f"{uuid(2)},GPU-a0"])
def test_a_program_is_given_its_cards_as_numbers(install, visible):
    """vLLM and DeepSpeed's launcher call int() on each entry."""
    install("H100", "H100", "H100", visible=visible)
    assert showing_only(cards())["CUDA_VISIBLE_DEVICES"] == "2,0"


@pytest.mark.parametrize("entry", ["MIG-b2b2-b2", "MIG-b2", f"MIG-{uuid(1)}/2/0"])
def test_a_mig_instance_has_its_own_name_and_its_parents_type(install, entry):
    install("L4", "H100", visible=entry, split=[1])
    (card,) = cards()
    assert (card.type.name, indices([card])) == ("h100", {"MIG-b2b2-b2": 1})
    assert showing_only([card]) == {"CUDA_VISIBLE_DEVICES": "MIG-b2b2-b2"}
    # The collector logs every UUID with this prefix.
    assert (card.holds("GPU-b2b2-b2"), card.holds("GPU-b0b0-b0")) == (True, False)


def test_an_instance_that_nvml_does_not_show_is_still_used(install):
    install("H100", visible="MIG-unknown")
    assert showing_only(cards()) == {"CUDA_VISIBLE_DEVICES": "MIG-unknown"}


def test_a_split_card_holds_its_instances_and_leaves_no_card_a_number(install):
    install("H100", "H100", split=[1])
    whole, split = cards()
    assert indices([split]) == {uuid(1): 1, "MIG-b0b0-b0": 1, "MIG-b2b2-b2": 1}
    assert showing_only([whole]) == {"CUDA_VISIBLE_DEVICES": uuid(0)}


def test_a_card_that_belongs_to_another_job_does_not_hide_the_others(install):
    install(None, "L4")
    assert cards() == (Card(1, uuid(1), "NVIDIA L4", "550.54", gpu_type("l4"), (), 0),)
    assert showing_only(cards())["CUDA_VISIBLE_DEVICES"] == "0"
    assert driver_cuda() == (12, 4)
