import json

import pytest
from made_traces import AUTOGRAD, MAIN, call, event, kernel, pytorch_trace

from warpmeter import InputError


@pytest.fixture
def step(read, tmp_path):
    return read(pytorch_trace(tmp_path / "step.pt.trace.json"))


def test_times_count_in_nanoseconds_from_the_first_gpu_work(step):
    assert step("launches", "kernel start_ns duration_ns call_start_ns grid registers") == [
        ("gemm<16>", 0, 100_250, -10_500, [4, 2, 1], 32),
        ("gemm_nt", 189_500, 200_000, 179_500, [4, 2, 1], 32),
        ("add", 390_500, 10_000, 374_500, [4, 2, 1], 32),
    ]
    assert step("transfers", "direction host_memory bytes") == [("device_to_host", "pageable", 4)]
    assert step("runs", "program gpu_type status origin") == [("step", "h100", "ok", "imported")]


def test_a_backward_kernel_belongs_to_the_module_and_function_of_its_forward(step):
    assert step("launches", "operator phase module python_file python_line") == [
        ("aten::addmm", "forward", "Net_0.Linear_0", "model.py", 30),
        ("aten::mm", "backward", "Net_0.Linear_0", "model.py", 30),
        ("aten::add_", "optimizer", None, "train.py", 12),
    ]


def test_a_reentrant_checkpoint_keeps_the_names_of_its_forward(read, tmp_path):
    """The autograd thread numbers its nodes by itself, so both threads have a node 1."""
    step = "autograd::engine::evaluate_function: "

    def node(name, ts, dur, number, thread=0, tid=AUTOGRAD):
        return event(
            "cpu_op", name, ts, dur, tid, **{"Sequence number": number, "Fwd thread id": thread}
        )

    def module(name, ts, dur, tid=MAIN):
        return event("python_function", f"nn.Module: {name}", ts, dur, tid)

    events = [module("Net_0", 0, 90), module("Other_0", 5, 10), module("Linear_0", 25, 20)]
    events += [
        node("aten::mul", 6, 5, 1, tid=MAIN),
        node("CheckpointFunction", 20, 60, 2, tid=MAIN),
    ]
    events += [node(step + "CheckpointFunctionBackward", 100, 90, 2, 1)]
    events += [module("Linear_0", 105, 20, AUTOGRAD), node("aten::linear", 106, 15, 1)]
    events += [
        node(step + "MmBackward0", 140, 20, 1, 2),
        node(step + "MulBackward0", 200, 20, 1, 1),
    ]
    for ts, tid in ((30, MAIN), (110, AUTOGRAD), (150, AUTOGRAD), (210, AUTOGRAD)):
        events += [call("cudaLaunchKernel", ts, 1, ts, tid), kernel("k", ts + 2, 1, ts)]
    assert read(pytorch_trace(tmp_path / "t.json", events))("launches", "module phase") == [
        *(("Net_0.Linear_0", phase) for phase in ("forward", "recompute", "backward")),
        ("Net_0.Other_0", "backward"),
    ]


def test_the_autograd_thread_is_inside_the_ranges_of_the_thread_that_waits_for_it(step):
    paths = ["ProfilerStep", "ProfilerStep", "ProfilerStep/Optimizer.step#SGD.step"]
    assert step("launches", "nvtx") == [(path,) for path in paths]


def test_only_calls_that_can_hold_the_host_up_are_kept(step):
    assert step("calls", "name duration_ns python_line") == [("cudaMemcpyAsync", 20_000, 12)]


def test_fractions_survive_times_since_1970(read, tmp_path):
    path = pytorch_trace(tmp_path / "t.json", [kernel("a", 111, 1, 1), kernel("b", 222, 1, 2)])
    text = path.read_text().replace("111", "1700000000000000.001")
    path.write_text(text.replace("222", "1700000000000002.004"))
    assert read(path)("launches", "start_ns") == [(0,), (2003,)]


def test_a_kernel_without_a_time_is_null_and_the_run_partial(read, tmp_path):
    rows = read(pytorch_trace(tmp_path / "t.json", [kernel("a", 50, 1, 1), kernel("b", 0, 0, 2)]))
    assert rows("launches", "duration_ns reason") == [(1000, None), (None, "records-lost")]
    assert rows("runs", "status") == [("partial",)]


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([event("cpu_op", "aten::add", 0, 1)], "no GPU work"),
        ([kernel("a", 1, None, 1)], "'a' is malformed"),
        ([kernel("a", 1e40, 1, 1)], "'a' is malformed"),
        ([call("cudaFree", 1, 1, "x")], "'cudaFree' is malformed"),
    ],
)
def test_a_trace_that_cannot_be_used_is_refused(read, tmp_path, events, words):
    with pytest.raises(InputError, match=words):
        read(pytorch_trace(tmp_path / "t.json", events))


def test_whole_numbers_may_have_a_point(read, tmp_path):
    path = pytorch_trace(tmp_path / "step.json", baseTimeNanoseconds=17 * 10**17)
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    rows = read(path)
    assert rows("launches", "operator stream grid")[0] == ("aten::addmm", 7, [4, 2, 1])
    assert rows("runs", "compute_capability") == [("9.0",)]


def test_a_comma_too_many_is_not_called_a_cut(read, tmp_path):
    path = pytorch_trace(tmp_path / "step.json")
    path.write_text(path.read_text()[:-1] + ",}")
    with pytest.raises(InputError, match="no valid JSON"):
        read(path)


def test_a_counter_may_be_written_as_text(read, tmp_path):
    counted = event("cuda_profiler_range", "add", 0, 1, **{"sm__inst_executed.sum": "12"})
    assert read(pytorch_trace(tmp_path / "counted.json", [counted]))("metrics", "value") == [(12,)]
