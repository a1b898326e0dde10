import pytest
from made_kernels import IDLE, kernel, run_of
from stored_tables import views_of

from warpmeter.analyses.views import Views
from warpmeter.workflows.projecting.project import project

STREAM = kernel(IDLE | {"dram__bytes_read.sum": 3e9})
ATTRIBUTES = {
    "sm_clock_hz": 1.7e9,
    "memory_clock_hz": 7e9,
    "memory_bus_bits": 256,
    "l2_bytes": 2**22,
}


def said(views):
    codes = [row["code"] for row in views.rows("findings") if row["code"].startswith("roofline")]
    return views.rows("kernels")[0]["bound"], codes


@pytest.mark.parametrize(
    ("gpu", "capability", "sm_count", "bound", "codes"),
    [
        ("NVIDIA RTX A5500", "8.6", 80, "dram", ["roofline-assumed-device"]),
        ("NVIDIA GB10", "12.1", 48, "dram", ["roofline-no-dram-counters"]),
        ("NVIDIA Graphics Device", "10.7", 224, None, ["roofline-no-device"]),
    ],
)
def test_a_card_s_doubt_is_a_finding(gpu, capability, sm_count, bound, codes):
    card = {"gpu": gpu, "compute_capability": capability, "sm_count": sm_count, **ATTRIBUTES}
    assert said(views_of(run_of(STREAM, **card))) == (bound, codes)


def test_a_known_card_has_none_and_nor_has_a_run_that_asks_for_no_bound():
    assert said(views_of(run_of(STREAM))) == ("dram", [])
    assert said(views_of(run_of(kernel({"smsp__inst_executed.sum": 1}), gpu=None))) == (None, [])


def test_naming_the_card_in_a_projection_ends_the_finding():
    views = views_of(run_of(STREAM, gpu=None))
    assert said(views) == (None, ["roofline-no-device"])
    project(views.results, views.experiment, ["h200"], source="h100")
    assert said(Views(views.results, views.experiment)) == ("dram", [])
