import json

import pytest
from places import TESTS
from program_cases import CASES, column, rows

CAPTURES = TESTS / "captures" / "programs"


@pytest.mark.parametrize("name", CASES)
def test_case(name, capture_tables):
    case = CASES[name]
    peer = json.loads((CAPTURES / f"{name}.peer.json").read_text()) if case.peer else None
    case.check(capture_tables(f"programs/{name}"), peer)


@pytest.mark.parametrize("name", ["kinds", "graph", "branches", "fault"])
def test_format_2_gives_what_format_1_does(name, capture_tables):
    CASES[name].check(capture_tables(f"programs/{name}-format-2"), None)


def test_a_crash_in_the_counter_pass_alone_is_laid_to_profiling(capture_tables):
    """CUPTI replayed a kernel of cuBLAS out of its graph, without its clusters."""
    tables = capture_tables("programs/graph-crash")
    (found,) = (row for row in tables["findings"].to_pylist() if row["severity"] == "error")
    assert (found["code"], "--sample" in found["fix"]) == ("profiling-broke-program", True)
    assert "Traceback" in found["evidence"] and "an illegal instruction" in found["evidence"]
    assert None not in column(tables, "launches", "duration_ns")


def test_the_kernels_of_a_flax_model_have_its_modules_in_cublas_too(capture_tables):
    launches = capture_tables("floors/flax")["launches"]
    step = launches.slice(len(launches) - 283).to_pylist()
    named = sum(row["duration_ns"] for row in step if row["module"])
    assert named > 0.9 * sum(row["duration_ns"] for row in step)
    # The vocabulary's three products have four times the FLOPs of any other.
    products = sorted((r for r in step if "xmma" in r["kernel"]), key=lambda r: -r["duration_ns"])
    assert sorted((row["module"], row["phase"]) for row in products[:3]) == [
        *[("GPT.Dense_0", "backward")] * 2,
        ("GPT.Dense_0", "forward"),
    ]


def test_xla_s_other_choice_of_build_gives_no_count_to_the_timed_one(capture_tables):
    """With no compilation cache, XLA chose builds of 23 registers in the timing pass alone."""
    tables = capture_tables("programs/jax-retuned")
    chosen = 25, 49
    assert [column(tables, "launches", "registers")[n] for n in chosen] == [23, 23]
    assert [rows(tables)[n]["reason"] for n in chosen] == ["passes-differ"] * 2
    assert rows(tables)[0]["value"] > 0
    assert "input_reduce_fusion" in column(tables, "findings", "evidence")[0]
