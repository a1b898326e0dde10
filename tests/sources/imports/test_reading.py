import pytest
from made_traces import call, event, kernel, pytorch_trace
from planted_secrets import holders

from warpmeter.analyses.views import Views
from warpmeter.sources.imports.reading import job_name
from warpmeter.store.results import Results
from warpmeter.workflows.importing import import_files


@pytest.mark.parametrize(
    ("files", "job"),
    [
        (
            "gpu-7.lab_41.1712345678901234567.pt.trace.json a_9.1712345678.pt.trace.json.gz",
            "pytorch",
        ),
        ("resnet50.1712345678901.pt.trace.json resnet50.1712345699999.pt.trace.json", "resnet50"),
        ("1712345678.25-TP-0.trace.json.gz 1712345699.5-TP-0.trace.json.gz", "TP-0"),
        ("report1.sqlite report12.sqlite report.sqlite", "report"),
        ("trace_10.json trace_20.json", "trace"),
        ("trace_step_10.json trace_step20.json", "trace_step"),
        ("vit_2025-01-31_12-00-59.json vit_20250201T0930.json vit-20250202.json", "vit"),
        ("batch32.json batch32.pt.trace.json.gz", "batch32"),
        ("llama_70.json", "llama_70"),
    ],
)
def test_a_job_is_named_without_what_differs_between_its_traces(files, job):
    assert set(map(job_name, files.split())) == {job}


def test_traces_of_more_steps_are_repeats_and_those_of_other_steps_are_not(tmp_path):
    for number, (steps, each) in enumerate([(3, 1), (5, 1), (3, 2)]):
        events = [event("user_annotation", "step", 1000 * n, 990) for n in range(steps)]
        for n in range(steps * each):
            start = 1000 * n // each + 5
            events += call("cudaLaunchKernel", start, 4, n + 1), kernel("k", start + 5, 50, n + 1)
        pytorch_trace(tmp_path / f"trace_{number}.json", events)
    results = Results(tmp_path / "results")
    views = Views(results, import_files([tmp_path], results))
    assert [len(cell["run_ids"]) for cell in views.rows("cells")] == [2, 1]


def test_traces_of_one_job_are_repeats_of_its_ranks_and_name_no_host(tmp_path):
    def trace(pid, second, rank, name="gemm"):
        path = tmp_path / f"node-{rank}_{pid}.{1712345678 + second}000000000.pt.trace.json"
        job = {"rank": rank, "world_size": 2}
        pytorch_trace(path, [kernel(name, second * 10**6 + rank, 50, 1)], distributedInfo=job)

    for second in (0, 5, 600):
        for rank in (0, 1):
            trace(4000 + second + rank, second, rank)
    trace(77, 9000, 0, "another_job")
    results = Results(tmp_path / "results")
    views = Views(results, import_files([tmp_path], results))
    assert sorted(row["launches"] for row in views.rows("runs")) == [1, 2, 2, 2]
    assert sorted(len(cell["run_ids"]) for cell in views.rows("cells")) == [1, 3]
    assert not holders(results.root, "node-")
