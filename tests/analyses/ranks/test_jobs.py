"""Simulated jobs, whose waits, clocks and late ranks are known."""

import numpy as np
import pyarrow as pa
import pytest
from made_tables import US
from made_traces import call, kernel, pytorch_trace
from stored_tables import answered

import warpmeter
from benchmarks.made_jobs import BYTES, TRANSFER_NS, MadeJob
from warpmeter.outputs.aligned import on_one_clock
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.summary import print_summary


def true_waits(job):
    return job.times[2][..., job.is_collective].ravel()


def column(tables, view, name):
    return tables[view][name].to_pylist()


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("blocking", "more-work"),
        ("overlapped", "slower-kernels"),
        ("groups", "lower-clocks"),
        ("overlapped", "host"),
    ],
)
def test_a_rank_that_is_5_percent_late_is_named_with_its_cause_and_saving(layout, cause):
    job = MadeJob(16, 1, layout, cause, late=(11,))
    tables = answered(job.tables())
    (late,) = tables["stragglers"].to_pylist()
    assert (late["rank"], late["host"], late["cause"]) == (11, "node1", cause)
    assert column(tables, "collectives", "waited_ns") == pytest.approx(true_waits(job), abs=50 * US)
    (advice,) = (row for row in tables["advice"].to_pylist() if row["code"] == "straggler")
    assert advice["saved_step_ns"] == pytest.approx(job.saving_ns, rel=0.3)


def test_an_even_job_has_no_straggler_and_its_clocks_are_aligned():
    job = MadeJob(24, 2, "groups")
    tables = answered(job.tables())
    assert set(column(tables, "step_verdicts", "straggler")) == {False}
    found, starts = tables["collectives"], job.times[0][..., job.is_collective].ravel()
    assert found["start_ns"].to_numpy() == pytest.approx(starts, abs=20 * US)
    # Eight cards of a host reduce three times, and then a card of each of the three hosts.
    assert found["ranks"].to_pylist()[:4] == [8, 8, 8, 3]
    bus = [1e9 * BYTES * factor / TRANSFER_NS for factor in (2 * 7 / 8, 2 * 2 / 3)]
    assert column(tables, "collective_totals", "bus_bytes_per_s") == pytest.approx(bus, rel=0.03)
    drawn = on_one_clock(tables.views, tables.views.facts("job2")).read("launches", ["start_ns"])
    assert drawn["start_ns"].to_numpy() == pytest.approx(job.times[0].ravel(), abs=50 * US)


def test_a_whole_host_can_be_late_and_the_summary_stays_short(capsys):
    tables = answered(MadeJob(64, 3, cause="lower-clocks", late=tuple(range(16, 24))).tables())
    assert sorted(column(tables, "stragglers", "rank")) == list(range(16, 24))
    print_summary(tables.views, Format.table)
    printed = capsys.readouterr().out
    assert "8 ranks are late, all on node2" in printed
    assert "1.886 GHz against 1.98 GHz" in " ".join(printed.split())
    assert len(printed.splitlines()) < 70


def test_recordings_that_begin_and_end_apart_are_matched_where_they_overlap():
    job = MadeJob(16, 4)
    facts = job.tables()
    rank, place = np.divmod(np.arange(len(facts["launches"])), job.times[0][0].size)
    kept = np.where(rank < 8, place >= 25, place < 175)
    facts["launches"] = facts["launches"].filter(kept)
    found = answered(facts)["collectives"]
    own = kept & np.resize(job.is_collective, len(kept))
    shared = ((place >= 25) & (place < 175))[own]
    assert found["reason"].to_pylist() == [None if one else "unmatched" for one in shared]
    waits = job.times[2].ravel()[own][shared]
    assert found["waited_ns"].drop_null().to_numpy() == pytest.approx(waits, abs=50 * US)


def test_without_communicators_ranks_are_a_group_only_if_they_end_together():
    whole = MadeJob(16, 5)
    found = answered(whole.tables(communicators=False))["collectives"]
    assert found["waited_ns"].to_numpy() == pytest.approx(true_waits(whole), abs=50 * US)
    assert set(found["reason"].to_pylist()) == {"no-size"}
    apart = answered(MadeJob(16, 5, "groups", "host", (3,)).tables(communicators=False))
    assert set(column(apart, "collectives", "reason")) == {"unmatched"}
    assert column(apart, "stragglers", "rank") == [3]


def test_a_launch_whose_time_was_lost_spoils_only_its_collective():
    facts = MadeJob(8, 6).tables()
    launches = facts["launches"]
    ns = pa.array(launches["duration_ns"].to_numpy(), mask=np.arange(len(launches)) == 24)
    facts["launches"] = launches.drop_columns("duration_ns").append_column("duration_ns", ns)
    reasons = [one for one in column(answered(facts), "collectives", "reason") if one]
    assert reasons == ["records-lost", *["unmatched"] * 7]


def test_a_newer_trace_names_the_group_and_size_on_each_kernel(tmp_path):
    def described(number, name, start, end, members, given, taken):
        event = kernel("ncclDevKernel_Generic", start, end - start, number)
        event["args"] |= {"Collective name": name, "dtype": "BFloat16", "Group size": len(members)}
        event["args"] |= {"In msg nelems": given, "Out msg nelems": taken}
        event["args"] |= {"Process Group Name": "1", "Process Group Ranks": str(members)}
        return [call("cuLaunchKernelEx", start - 9, 5, number), event]

    for rank in range(4):
        pair, ends = [rank // 2 * 2, rank // 2 * 2 + 1], 1000 + 3000 * (rank // 2)
        events = [
            *described(1, "_allgather_base", ends - 100 - 400 * (rank % 2), ends, pair, 500, 1000),
            *described(2, "allreduce", 5000 + 100 * rank, 5500, [0, 1, 2, 3], 1000, 1000),
            *described(3, "recv" if rank % 2 else "send", 6000, 6010 + rank, pair, 8, 8),
        ]
        job = {"rank": rank, "world_size": 4}
        pytorch_trace(tmp_path / f"rank{rank}.json", events, distributedInfo=job)
    results = warpmeter.import_files(sorted(tmp_path.iterdir()), results=tmp_path / "results")
    query = "select name, ranks, bytes, waited_ns, bus_bytes_per_s, reason from collectives"
    assert results.sql(f"{query} where rank = 1").fetchall() == [
        ("all_gather", 2, 2000, 400 * US, 2000 / 2 / 100e-6, None),
        ("all_reduce", 4, 2000, 200 * US, 2000 * 1.5 / 200e-6, None),
        ("recv", 2, 16, None, None, "point-to-point"),
    ]
