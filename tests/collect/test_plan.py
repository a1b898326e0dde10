"""What the timing pass's logs make of the passes that follow."""

import io
import json

import pytest

from warpmeter.collect.counting.wanted import share_a_device
from warpmeter.collect.logs import parse_logs
from warpmeter.collect.passes.counters import plan_passes
from warpmeter.collect.request import Request
from warpmeter.experiment.best import with_best_values
from warpmeter.experiment.cell import Cell


def process(pid, start, end, launches=0, card="GPU-0", rank=None):
    shape = {"symbol": 0, "grid": [1, 1, 1], "block": [32, 1, 1], "device": 0, "thread": 1}
    calls = [{"call": n, "shared": 0, "registers": 8, **shape} for n in range(launches)]
    records = {
        "process": [{"pid": pid, "time": start, "rank": rank}],
        "device": [{"uuid": card}],
        "symbol": [{"id": 0, "symbol": "k", "signature": "k"}],
        "launch": calls,
        "end": [] if end is None else [{"time": end}],
    }
    lines = (
        json.dumps({"type": kind, **record}, separators=",:") + "\n"
        for kind, own in records.items()
        for record in own
    )
    return parse_logs([f"{pid}.jsonl"], lambda _: io.BytesIO("".join(lines).encode()))[0]


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        pytest.param(process(1, 0, 20), process(2, 10, 30), True, id="at the same time"),
        pytest.param(process(1, 0, 10), process(2, 20, 30), False, id="one after the other"),
        pytest.param(process(1, 0, 20), process(2, 10, 30, card="GPU-1"), False, id="two cards"),
        pytest.param(process(1, 0, 10), process(2, 20, None), False, id="the later was killed"),
        pytest.param(process(1, 0, None), process(2, 20, 30), True, id="the earlier was killed"),
        pytest.param(process(1, 0, None), process(2, 20, None), True, id="both were killed"),
        pytest.param(process(1, 0, None), process(1, 20, 30), False, id="exec"),
        pytest.param(process(1, 0, 20, rank=0), process(1, 9, 30, rank=1), True, id="containers"),
    ],
)
def test_processes_share_a_card_only_while_both_live(first, second, shared):
    assert share_a_device([first, second]) is shared


def test_a_long_run_reserves_under_100_mb_of_ranges(tmp_path):
    counters = ["smsp__inst_executed.sum"]
    cell = Cell(program="p", gpu="h100", **with_best_values({"cupti": "13.0.85"}))
    request = Request(cell=cell, metrics=counters)
    (plan,) = plan_passes(request, counters, [process(1, 0, 1, 20_000)], "GH100", tmp_path).plans
    settings = dict(plan.settings)
    assert settings["total -1"] == "20000"
    assert int(settings["max_ranges"]) * 1.4 < 100
