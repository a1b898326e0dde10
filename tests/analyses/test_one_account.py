"""Times add up in the kept captures and traces. Those with bounds are in test_one_verdict.py."""

import shutil

import pytest
from stored_tables import add_captures
from time_checks import CAPTURES, assert_times_add_up, gives_bounds

from warpmeter.analyses.views import Views
from warpmeter.store.results import Results
from warpmeter.workflows.importing import import_files

TRACES = [
    *(
        f"traces/{name}.json.gz"
        for name in ("alexnet", "amd_mi250", "qwen_shapes", "range_profiler")
    ),
    *(f"traces/{name}.json.gz" for name in ("sampled_rank-?", "triton_example", "vllm_decode")),
    *("traces/power_iteration.sqlite", "traces/three_kernels.sqlite", "traces/dlrm_8_ranks.tar.gz"),
    *(f"cases/{name}.json" for name in ("comm", "lead-in", "no-tf32", "warm-step")),
    *("ncu/cc75_details_rules.csv", "ncu/cc86_text_usecond.txt"),
]


# The captures of these folders differ in their counters or builds, and little in their timelines.
ALIKE = ("floors", "programs", "projects", "regions", "report", "shared_memory")
KEPT = [path for at, path in enumerate(CAPTURES) if path.parent.name not in ALIKE or at % 5 == 2]


@pytest.mark.parametrize(
    "path", [path for path in KEPT if not gives_bounds(path)], ids=lambda path: path.stem
)
def test_times_add_up_in_a_capture(path, tmp_path):
    assert_times_add_up(add_captures(Results(tmp_path), "kept", [path]))


@pytest.mark.parametrize("name", TRACES)
def test_times_add_up_in_a_trace(name, shared, tmp_path):
    files, results = sorted(shared.glob(name)), Results(tmp_path / "results")
    if name.endswith(".tar.gz"):
        shutil.unpack_archive(files[0], tmp_path / "ranks", filter="data")
        files = sorted((tmp_path / "ranks").rglob("*.json*"))
    assert_times_add_up(Views(results, import_files(files, results)))
