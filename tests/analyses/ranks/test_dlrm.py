"""Eight ranks' real traces, against figures that are worked out here with `json` alone."""

import json
import math
import tarfile

import pytest

import warpmeter

BYTES = {"float": 4, "int": 4, "long int": 8}
ON_THE_BUS = {"nccl:all_reduce": 2 * 7 / 8, "nccl:all_to_all": 7 / 8}
US = 1000


@pytest.fixture(scope="module")
def traces(shared):
    with tarfile.open(shared / "traces/dlrm_8_ranks.tar.gz") as archive:
        files = sorted((one for one in archive if one.isfile()), key=lambda one: one.name)
        return [json.load(archive.extractfile(one)) for one in files if "/worker" in one.name]


@pytest.fixture(scope="module")
def expected(traces):
    """For each rank and collective: its start, wait, bytes and bus bandwidth."""

    def in_order(trace, category):
        events = (e for e in trace["traceEvents"] if e.get("cat") == category)
        return sorted((e for e in events if e["name"].startswith("nccl")), key=lambda e: e["ts"])

    kernels, rows = [in_order(trace, "kernel") for trace in traces], []
    origin = min(e["ts"] for t in traces for e in t["traceEvents"] if "stream" in e.get("args", ()))
    for trace, own in zip(traces, kernels, strict=True):
        calls = in_order(trace, "user_annotation")
        for kernel, call, peers in zip(own, calls, zip(*kernels, strict=True), strict=True):
            size = math.prod(call["args"]["Input Dims"][0]) * BYTES[call["args"]["Input type"][0]]
            bus = size * ON_THE_BUS[call["name"]] / min(peer["dur"] for peer in peers) * 1e6
            waited = max(peer["ts"] for peer in peers) - kernel["ts"]
            rows.append(((kernel["ts"] - origin) * US, waited * US, size, bus))
    return list(zip(*rows, strict=True))


def imported(traces, folder):
    for rank, trace in enumerate(traces):
        (folder / f"rank{rank}.json").write_text(json.dumps(trace))
    return warpmeter.import_files(sorted(folder.glob("*.json")), results=folder / "results")


def collectives(results):
    query = "select start_ns, waited_ns, bytes, bus_bytes_per_s from collectives order by launch"
    return list(zip(*results.sql(query).fetchall(), strict=True))


def test_waits_and_bandwidths_are_those_of_the_traces(traces, expected, tmp_path):
    results = imported(traces, tmp_path)
    _, waited, size, bus = collectives(results)
    assert (len(waited), waited, size) == (64, expected[1], expected[2])
    assert bus == pytest.approx(expected[3])
    assert results.sql("select rank, cause from stragglers").fetchall() == [(7, "host")]
    savings = dict(results.sql("select code, saved_step_ns from advice").fetchall())
    # Rank 7 is last at five collectives, by 505, 509, 162, 124 and 9 us.
    assert savings["straggler"] == pytest.approx(1309 * US)
    assert 0 < savings["exposed-communication"] < 1580 * US


def test_planted_offsets_and_drift_come_back(traces, expected, tmp_path):
    offsets_us = 0, 1e6, -1e6, 333_333, -70, 5000, -654_321, 999_999
    drifts = 0, 1e-4, -5e-4, 1e-2, 0, -1e-2, 2e-5, 1e-3
    planted = []
    for trace, offset, drift in zip(traces, offsets_us, drifts, strict=True):
        events = [dict(event) for event in trace["traceEvents"] if event["ph"] == "X"]
        first = min(event["ts"] for event in events)
        for event in events:
            event["ts"] += offset + drift * (event["ts"] - first)
            event["dur"] *= 1 + drift
        planted.append(trace | {"traceEvents": events})
    results = imported(planted, tmp_path)
    start, waited, _, _ = collectives(results)
    true_start = [ns - expected[0][0] + start[0] for ns in expected[0]]
    assert start == pytest.approx(true_start, abs=10 * US)
    assert waited == pytest.approx(expected[1], abs=10 * US)
    clocks = results.sql("select drift, error_ns from clocks order by rank").fetchall()
    assert [drift for drift, _ in clocks] == pytest.approx(drifts, abs=1.1e-3)
    assert max(error for _, error in clocks) < 10 * US
    assert results.sql("select rank from stragglers").fetchall() == [(7,)]


def test_two_ranks_of_128_have_no_waits(shared, tmp_path):
    results = warpmeter.import_files(sorted(shared.glob("traces/sampled_*")), results=tmp_path)
    query = "select distinct waited_ns, bus_bytes_per_s, reason from collectives"
    assert results.sql(query).fetchall() == [(None, None, "ranks-missing")]
