import json

import warpmeter


def test_the_kernels_of_a_jax_trace(shared, tmp_path):
    results = warpmeter.import_files(shared / "cases" / "xla.trace.json", results=tmp_path)
    times = results.table("launches")["duration_ns"].to_pylist()
    assert (len(times), sum(times)) == (6, 900_000)
    assert "gemm_fusion_dot_3" in results.table("launches")["operator"].to_pylist()


def test_only_the_streams_own_events_are_work_wherever_their_names_stand(tmp_path):
    def event(name, tid, /, **args):
        return {"ph": "X", "pid": 2, "tid": tid, "ts": 5, "dur": 2.5, "name": name, "args": args}

    events = [
        event(
            *("dot", 1),
            kernel_details="regs:40 static_shared:0 grid:4,2,1 block:64,1,1 occ_pct:50",
            hlo_op="custom-call.7",
            name="jit(step)/transpose(jvp(GPT))/Block_0/Dense_1/dot_general",
        ),
        event("MemcpyH2D", 1, memcpy_details="kind_src:pinned kind_dst:device size:4096 dest:0"),
        event("jit_update", 9, group_id="1", name=7),
        {"ph": "M", "pid": 2, "name": "process_name", "args": {"name": "/device:GPU:1"}},
        {"ph": "M", "pid": 2, "tid": 1, "name": "thread_name", "args": {"name": "Stream #14(A)"}},
        {},
    ]
    (trace := tmp_path / "a.trace.json").write_text(json.dumps({"traceEvents": events}))
    results = warpmeter.import_files(trace, results=tmp_path / "results")
    (launch,), (copy,) = (results.table(view).to_pylist() for view in ("launches", "transfers"))
    assert [launch[name] for name in ("kernel", "device", "stream", "grid", "duration_ns")] == [
        *("dot", 1, 14, [4, 2, 1], 2500)
    ]
    whose = [launch[name] for name in ("operator", "module", "phase")]
    assert whose == ["custom-call", "GPT.Block_0.Dense_1", "backward"]
    assert (copy["direction"], copy["bytes"], copy["host_memory"]) == (
        "host_to_device",
        4096,
        "pinned",
    )
