"""A server with no marks, whose steps are prefills of any length and graphs of two batch sizes."""

import json
import random
from collections import defaultdict
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq
import pytest
from made_host import Program
from made_tables import MS, US, run
from stored_tables import views_of

from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.summary import print_summary
from warpmeter.store.schemas import from_columns

LAYERS = 4


def passes(tokens, attention, gemm, ns):
    layer = [(name, tokens) for name in ("norm", gemm, attention, "add", "norm", gemm, "silu")]
    return [(ns, *one) for one in [("embed", tokens), *layer * LAYERS, ("head", 64)]]


@pytest.fixture(scope="module")
def served():
    program, chance, kinds = Program(scope="after 20 s, for 1 s"), random.Random(1), []
    for number in range(200):
        kinds.append(kind := chance.choice(["prefill", 1, 8, 8, 8]) if number != 150 else 8)
        program.now += 100 * US
        if number == 150:
            program.call("cudaMalloc", 40 * MS, line=9)
        if kind == "prefill":
            # With no request left, it waits for the next.
            program.now += 200 * MS * (kinds.count(kind) % 10 == 0)
            tokens = 32 + number
            for ns, name, blocks in passes(tokens, "flash", f"gemm{tokens // 32}", 300 * US):
                program.launch(ns, name, grid=[blocks, 1, 1])
        else:
            program.replay(*passes(kind, "paged", "gemv", (20 + 10 * kind) * US))
        for name in ("softmax", "argmax"):
            program.launch(5 * US, name, grid=[1, 1, 1])
        program.synchronize()
    return program, kinds, program.views()


def test_its_window_stays_whole(served):
    program, _, views = served
    (activity,), (stretch,) = views.rows("activity"), views.rows("stretch")
    assert activity["busy_ns"] + activity["idle_ns"] == program.free - 107 * US
    assert (stretch["basis"], stretch["launches"]) == ("window", 200 * 32)


def test_prefill_and_each_batch_size_have_their_own_figures(served):
    """A step is 30 kernels and 2 of 5 us, 1 us apart, after 100 us on the host and 9 of latency."""
    _, kinds, views = served
    found = {row["kernels_ns"]: row for row in views.rows("step_kinds")}
    for kind, kernel_us in (("prefill", 300), (1, 30), (8, 100)):
        row = found.pop((30 * kernel_us + 10) * US)
        assert row["median_ns"] == row["p99_ns"]
        assert row["median_ns"] == (30 * kernel_us + 10 + 31 + 109) * US
        assert kinds.count(kind) - 1 <= row["steps"] <= kinds.count(kind)
        assert ("eager, " if kind == "prefill" else f"in a graph, {kind} block") in row[
            "description"
        ]
    assert not found


def test_the_slowest_step_says_what_differed_from_its_kind(served, capsys):
    (slow,) = served[2].rows("slow_steps")
    assert slow["duration_ns"] - slow["usual_ns"] == 40 * MS
    print_summary(served[2], Format.table)
    assert (
        "took 43.15 ms against the usual 3.15 ms: 40.11 ms more idle, allocating and freeing "
        "memory (cudaMalloc) at train.py:9, before its first kernel."
    ) in " ".join(capsys.readouterr().out.split())


def test_a_real_server_has_the_kinds_and_times_of_its_own_log():
    """120 steps of samples/jobs/engine.py on an H200. Its log has their kinds, sizes and times."""
    folder = Path(__file__).parents[2] / "captures/jobs/server"
    facts = run(run_id="r", scope="for 5 s")
    for path in folder.glob("*.parquet"):
        table = pq.read_table(path)
        own = {"launch": range(len(table))} if path.stem == "launches" else {}
        own |= dict(zip(table.column_names, table.columns, strict=True))
        facts[path.stem] = from_columns(path.stem, own, run_id="r", process=0, thread=1)
    logged = defaultdict(list)
    for kind, size, ns in json.loads((folder / "log.json").read_text()):
        logged["eager" if kind == "prefill" else f"in a graph, {size} block"].append(ns)
    found = views_of(facts).rows("step_kinds")
    assert len(found) == len(logged) > 3
    for words, times in logged.items():
        (row,) = (row for row in found if row["description"].startswith(words))
        assert len(times) - 1 <= row["steps"] <= len(times)
        assert row["median_ns"] == pytest.approx(median(times), rel=0.1)
