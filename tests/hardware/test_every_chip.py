"""Every chip that CUPTI's host API lists from Turing on, and the manual's table of them."""

import re

import pytest
from made_kernels import kernel, run_of
from places import TESTS
from stored_tables import views_of

from warpmeter.hardware.catalog.metric_sets import set_names
from warpmeter.hardware.catalog.names import chips, listing
from warpmeter.hardware.catalog.resolve import resolve_metrics
from warpmeter.hardware.catalog.sampled import sampled_counters
from warpmeter.hardware.devices.lookup import shipped_devices
from warpmeter.hardware.gpus import gpu_types

NEWEST = "13.5"
BEFORE_TURING = r"G[MPV]|T\d"
INTEGRATED = ("GA10B", "GB10B", "GB10C", "GB20B", "GB20C")
TENSOR = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"
# All that nvcc 12.0 to 13.5 build for, from Turing on.
CAPABILITIES = "7.5 8.0 8.6 8.7 8.8 8.9 9.0 10.0 10.1 10.3 10.7 11.0 12.0 12.1".split()  # noqa: SIM905


def from_turing(cupti):
    found = [chip for chip in chips(cupti) if not re.match(BEFORE_TURING, chip)]
    assert {"TU102", "GH100"} < set(found)
    return found


@pytest.mark.parametrize("cupti", ["12.6", "13.0", NEWEST])
def test_every_set_resolves(cupti):
    empty = [
        (chip, name)
        for chip in from_turing(cupti)
        for name in set_names()
        if not resolve_metrics([name], chip, cupti)
    ]
    assert empty == []


@pytest.mark.parametrize("cupti", ["12.6", "13.0", NEWEST])
def test_the_sampled_counters_resolve_but_for_those_that_the_manual_excepts(cupti):
    for chip in from_turing(cupti):
        no_dram = chip in INTEGRATED or (cupti == "12.6" and chip.startswith("TU"))
        lacking = ("dram__bytes_read.sum", "dram__bytes_write.sum") * no_dram
        lacking += (TENSOR,) * (chip in ("TU102", "TU104", "TU106"))
        found = sampled_counters(chip, cupti)
        by_shares = cupti == "12.6" and not no_dram
        assert (found.lacking, "dram__cycles_elapsed.avg" in found.units) == (lacking, by_shares)
        assert len(found.units) + len(found.lacking) == 5 + by_shares


def test_the_roofline_set_watches_what_a_chip_s_own_counters_call_for():
    for chip in from_turing(NEWEST):
        has, asked = listing(chip, NEWEST), resolve_metrics(["roofline"], chip, NEWEST)
        assert ("dram__bytes" not in has) == (chip in INTEGRATED)
        if "smsp__sass_thread_inst_executed_op_ffma2_pred_on" in has:
            assert "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed" in asked, chip
        if chip in INTEGRATED:
            fills = {f"lts__d_sectors_fill_{origin}" for origin in ("sysmem", "device")}
            assert {f"{name}.sum" for name in fills if name in has} <= asked.keys(), chip


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_a_compute_capability_has_a_roofline_or_a_finding_that_says_why_not(capability):
    """The card is on no list. Its chip's roofline set reads 0, but for a full memory."""
    chip = next((t.chip for t in gpu_types().values() if t.compute_capability == capability), None)
    names = resolve_metrics(["roofline"], chip or "GR100", NEWEST)
    counters = {name: 0 for name in names if not name.startswith("sm__cycles_elapsed")}
    counters[next(iter(counters))] = 448e6
    card = {"gpu": "NVIDIA Graphics Device", "compute_capability": capability, "sm_count": 42}
    card |= {"sm_clock_hz": 1e9, "memory_clock_hz": 7e9, "memory_bus_bits": 256, "l2_bytes": 2**22}
    views = views_of(run_of(kernel(counters), **card))
    refused = "roofline-no-device" in views.table("findings")["code"].to_pylist()
    assert (views.rows("kernels")[0]["bound"], refused) == (
        ("dram", False) if chip else (None, True)
    )


def test_the_manual_s_table_has_every_chip_and_every_shipped_device():
    page = (TESTS.parent / "docs/devices.md").read_text()
    rows = [line.split(" | ") for line in re.findall(r"^\| ([A-Z]{2}\d.*) \|$", page, re.M)]
    capability_of = {chip: row[1] for row in rows for chip in row[0].split(", ")}
    assert capability_of.keys() == {*chips("13.0"), *chips(NEWEST)}
    assert {(t.chip, t.compute_capability) for t in gpu_types().values()} <= capability_of.items()
    listed = {(name, row[1]) for row in rows for name in re.findall(r"`([\w-]+)`", row[3])}
    assert listed == {(device.name, device.compute_capability) for device in shipped_devices()}
