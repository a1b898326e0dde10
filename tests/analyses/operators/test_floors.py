"""Floors on a card with round figures, and the answers that are made of them."""

import json

import pytest
from made_tables import MS, US, metrics, run
from stored_tables import answered, views_of

import warpmeter
from warpmeter.analyses.operators.floors import Need, floor_and_limit
from warpmeter.hardware.devices.lookup import find_device
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.summary import print_summary
from warpmeter.store.schemas import from_rows
from warpmeter.support.operator_inputs import input_columns

# 400 TFLOP/s in 16 bits of which half is sustained, 25.6 in FP32, and 1 and 4 TB/s.
# Its quickest kernel takes 1 us.
ROUND = (
    "h100[sm_count=100;sm_clock=1GHz;tensor_bf16_per_clock=4000;tensor_clock_share=0.5;"
    "library_efficiency=1;dram_bandwidth=1TB/s;dram_efficiency=1;l2_bandwidth=4TB/s;"
    "l2_efficiency=1;l2_size=40MB;launch_floor=1.25us]"
)
CARD = {"origin": "imported", "gpu_type": ROUND}


@pytest.mark.parametrize(
    ("need", "ns", "limit"),
    [
        (Need("product", 2e11, 1e8, "tensor_bf16"), 1_001_000, "arithmetic"),
        (Need("product", 2.56e10, 1e8, "fp32"), 1_001_000, "arithmetic"),
        (Need("convolution", 2.56e10, 1e8, "fp32", shortcut=4), 251_000, "arithmetic"),
        (Need("copy", 0, 1e10), 10_001_000, "dram"),
        (Need("copy", 0, 8e6), 3_000, "l2"),
        (Need("product", 0, 8e6, cold_bytes=7e6), 8_000, "dram"),
        (Need("copy", 0, 4), 1_000, "launch"),
    ],
)
def test_the_slowest_unit_sets_the_floor(need, ns, limit):
    assert floor_and_limit(need, find_device(ROUND)) == (pytest.approx(ns, rel=1e-3), limit)


def test_the_best_kernels_lose_half_as_much_as_a_good_one():
    """At an efficiency of 0.6 they reach 0.8: 160 TFLOP/s and 0.8 TB/s."""
    card = ROUND.replace("library_efficiency=1", "library_efficiency=0.6")
    device = find_device(card.replace("dram_efficiency=1", "dram_efficiency=0.6"))
    for need in Need("product", 1.6e12, 1e8, "tensor_bf16"), Need("copy", 0, 8e9):
        assert floor_and_limit(need, device)[0] == pytest.approx(10_001_000, rel=1e-3)


def tensors(*sizes):
    return json.dumps([{"type": "bfloat16", "sizes": each} for each in sizes])


SQUARE, LONG, WEIGHT = range(3)
INPUTS = tensors([5000, 4000], [4000, 5000]), tensors([10**9]), tensors([1, 2000], [2000, 2000])
PRODUCT_NS, NEGATION_NS = 1_001_000, 4_001_000


def job(*calls, steps=4, **columns):
    """Each call is (operator, inputs, module, phase, its kernels' times). A step takes 20 ms."""
    launches, ranges = [], []
    for step in range(steps):
        now = step * 20 * MS
        ranges.append({"name": "step", "start_ns": now - 1, "duration_ns": 20 * MS})
        for operator, inputs, module, phase, times in calls:
            call = {"operator": operator, "inputs": inputs, "operator_call": len(launches)}
            for number, ns in enumerate(times):
                row = {"launch": len(launches), "kernel": f"{operator}{number}", "module": module}
                row |= {"start_ns": now, "call_start_ns": now, "duration_ns": ns, "phase": phase}
                launches.append(row | call)
                now += ns or 0
    given = input_columns(range(len(INPUTS)), INPUTS)
    inputs = [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]
    tables = run(**CARD | columns)
    identity = {"run_id": tables["runs"]["run_id"][0].as_py(), "origin": "imported"}
    return tables | {
        "launches": from_rows("launches", launches, call_duration_ns=1, device=0, **identity),
        "nvtx_ranges": from_rows("nvtx_ranges", ranges, **identity),
        "operator_inputs": from_rows("operator_inputs", inputs, **identity),
    }


PRODUCT = "aten::mm", SQUARE, "net.fc", "forward", [2 * MS, 1 * MS]
NEGATION = "aten::neg", LONG, "net", "forward", [5 * MS]


def test_a_call_needs_its_work_once_however_many_kernels_it_has():
    answers = answered(job(NEGATION, PRODUCT, ("aten::nonzero", LONG, "net", None, [500 * US])))
    product, negation, other = answers["operators"].to_pylist()
    assert (product["calls"], product["launches"], product["time_ns"]) == (4, 8, 12 * MS)
    assert (product["flops"], product["bytes"]) == (8e11, 4 * 130e6)
    assert (product["floor_ns"], product["above_ns"]) == (4 * PRODUCT_NS, 12 * MS - 4 * PRODUCT_NS)
    assert (negation["shapes"], negation["limited_by"]) == ("bfloat16[1000000000]", "dram")
    assert (other["flops"], other["floor_ns"], other["reason"]) == (None, None, "no-formula")

    (step,) = answers["step_verdicts"].to_pylist()
    assert step["floor_ns"] == pytest.approx(PRODUCT_NS + NEGATION_NS, rel=1e-3)
    assert step["floor_coverage"] == pytest.approx(8 / 8.5)
    assert (step["model_flops"], step["mfu"]) == (2e11, pytest.approx(0.5 / 20, rel=1e-3))
    groups = {row["name"]: row for row in answers["run_groups"].to_pylist()}
    assert groups["net"]["over_floor"] == pytest.approx(1.25, rel=1e-3)
    assert groups["net"]["floor_coverage"] == pytest.approx(5 / 5.5)
    assert groups["aten::mm0"]["floor_ns"] is groups["aten::nonzero"]["floor_ns"] is None


def test_a_recomputed_forward_pass_has_a_floor_and_is_no_work_of_the_model():
    again = "aten::mm", SQUARE, "net.fc", "recompute", [3 * MS]
    (step,) = answered(job(PRODUCT, again))["step_verdicts"].to_pylist()
    assert (step["floor_ns"], step["model_flops"]) == (2 * PRODUCT_NS, 2e11)


def test_a_step_with_much_unknown_work_has_no_floor():
    answers = answered(job(PRODUCT, (None, None, None, None, [MS])))
    (step,) = answers["step_verdicts"].to_pylist()
    assert (step["floor_ns"], step["mfu"], step["floor_coverage"]) == (None, None, 0.75)
    assert answers["operators"]["reason"].to_pylist() == [None, "no-operator"]


def test_an_unknown_card_has_needs_and_no_floors():
    (row,) = answered(job(PRODUCT, gpu="Other", gpu_type=None))["operators"].to_pylist()
    assert (row["flops"], row["floor_ns"], row["reason"]) == (8e11, None, "unknown-device")


def test_weights_come_from_dram_only_if_other_work_pushes_them_out_of_the_l2():
    decoding = "aten::mm", WEIGHT, "net.fc", "forward", [10 * US]
    for calls, limit, ns in ([decoding], "l2", 3_002), ([decoding, NEGATION], "dram", 9_000):
        rows = answered(job(*calls))["operators"].to_pylist()
        assert (rows[-1]["limited_by"], rows[-1]["floor_ns"]) == (limit, pytest.approx(4 * ns))


def test_the_summary_sets_time_and_traffic_against_what_is_needed(capsys):
    tables = job(NEGATION, PRODUCT)
    traffic = {
        "dram__bytes_read.sum": [4e9, 1e8, 0] * 4,
        "dram__bytes_write.sum": [2e9, 3e7, 0] * 4,
    }
    tables["metrics"] = metrics(tables["launches"], traffic)
    print_summary(views_of(tables), Format.table, by="operator")
    text = " ".join(capsys.readouterr().out.split())
    assert "Its floor is 5.002 ms" in text
    assert "model FLOPs utilisation is 2.5%: 200 GFLOP a step, against a peak of 400 T" in text
    assert "16 ms 1.25x 1.50x" in text
    assert "4.004 ms 3.00x 1.00x" in text


def test_a_real_traces_products_need_the_flops_that_were_summed_apart(shared, tmp_path):
    trace = shared / "traces" / "qwen_shapes.json.gz"
    rows = warpmeter.import_files([trace], results=tmp_path).table("operators").to_pylist()
    products = [row for row in rows if row["family"] == "product"]
    assert sum(row["calls"] for row in products) == 169
    assert sum(row["flops"] for row in products) == 5_514_536_717_248
    assert sum(row["share"] for row in rows if row["floor_ns"]) > 0.99
    assert all(row["time_ns"] > row["floor_ns"] for row in rows if row["floor_ns"])
