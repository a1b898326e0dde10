import pytest
from made_traces import call, event, kernel, pytorch_trace
from planted_secrets import holders

from warpmeter.analyses.views import Views
from warpmeter.sources.imports.reading import job_name
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError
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
        ("dp0_pp0_tp0_dcp0_ep0_rank0.1712345678901.pt.trace.json.gz dp1_pp0_tp3.json", "vllm"),
        ("warm_dp0_pp0_tp0_dcp0_ep0_rank0.1712345678901.pt.trace.json", "warm"),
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


def test_a_vllm_folder_is_one_run_of_its_workers_without_the_front_end(tmp_path):
    ending = "1712345678000000000.pt.trace.json"
    front = tmp_path / f"node-7_4711.async_llm.{ending}"
    pytorch_trace(front, [event("cpu_op", "aten::add", 0, 1)])
    results = Results(tmp_path / "results")
    with pytest.raises(InputError, match=r"async_llm.*: the trace has no GPU work"):
        import_files([tmp_path], results)

    for rank in (0, 1):
        worker = tmp_path / f"dp0_pp0_tp{rank}_dcp0_ep{rank}_rank{rank}.{ending}"
        job = {"rank": rank, "world_size": 2}
        pytorch_trace(worker, [kernel("gemm", rank, 50, 1)], distributedInfo=job)
        (tmp_path / f"profiler_out_{rank}.txt").write_text("Name  Self CPU %  Self CPU\n")
    views = Views(results, import_files([tmp_path], results))
    assert [(row["program"], row["launches"]) for row in views.rows("runs")] == [("vllm", 2)]
    notes = {row["code"]: row["evidence"] for row in views.rows("findings")}
    assert notes["import-left-out"] == f"4711.async_llm.{ending}"
    assert not holders(results.root, "node-")


@pytest.mark.parametrize(
    ("card", "sm_count"),
    [
        ({"numSms": 132, "maxThreadsPerMultiprocessor": 2048}, 132),
        # As torch/profiler/_chrome_trace_export.py of PyTorch 2.13 and 2.14 writes it.
        ({"maxThreadsPerMultiprocessor": 132}, 132),
        ({"maxThreadsPerMultiprocessor": 2048}, None),
    ],
)
def test_the_number_of_sms_is_read_from_either_of_pytorchs_exports(tmp_path, card, sm_count):
    card = {"id": 0, "name": "NVIDIA H200", "computeMajor": 9, "computeMinor": 0, **card}
    path = pytorch_trace(tmp_path / "t.json", [kernel("gemm", 0, 50, 1)], deviceProperties=[card])
    results = Results(tmp_path / "results")
    assert Views(results, import_files([path], results)).rows("runs")[0]["sm_count"] == sm_count
