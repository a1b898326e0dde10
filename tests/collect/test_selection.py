from pathlib import Path

import pytest

from warpmeter.collect.capture import read_capture
from warpmeter.collect.counting.launches import executed_launches
from warpmeter.collect.counting.selection import select
from warpmeter.collect.launch.enough_counted import EnoughCounted
from warpmeter.collect.launch.enough_timed import EnoughTimed
from warpmeter.collect.request import Selection

# Its launches are in no range, step, step/inner, step, step/inner and no range.
MARKED = read_capture(Path(__file__).parents[1] / "captures" / "programs" / "nvtx-ranges.zip")


def request(range_by, **selection):
    changes = {"range_by": range_by, "selection": Selection(**selection)}
    return MARKED.manifest.request.model_copy(update=changes)


@pytest.mark.parametrize(
    ("asked", "launches"),
    [
        (request("launch", nvtx="step"), [1, 2, 3, 4]),
        (request("launch", nvtx="step/inner"), [2, 4]),
        (request("launch", nvtx="ste"), []),
        (request("launch", nvtx="step", skip=1, count=1), [2]),
        (request("nvtx", nvtx="step", skip=1, count=1), [3, 4]),
        (request("profiler", count=1), [1, 2]),
        (request("launch", skip=4, count=10**20), [4, 5]),
    ],
)
def test_a_selection_counts_launches_or_whole_ranges(asked, launches):
    (process,) = executed_launches(MARKED.logs(0))
    assert select(process, asked, MARKED.manifest.format)[1].nonzero()[0].tolist() == launches


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        ({"top": 1}, ["third"]),
        ({"top": 2}, ["first", "third"]),
        ({"top": 1, "per_kernel": 2}, ["third", "third"]),
        ({"top": 1, "kernel": "first|second"}, ["first"]),
    ],
)
def test_top_picks_the_kernels_with_most_time_in_all(selection, names):
    # `third` takes 359 us in all. `first` has the longest launch, and takes 153 us.
    capture = read_capture(MARKED.path.with_name("kinds.zip"))
    (process,) = executed_launches(capture.logs(0))
    picked = select(process, request("launch", **selection), capture.manifest.format)[1]
    assert process.by_form(process.names)[picked].tolist() == names


@pytest.mark.parametrize(("timed", "enough"), [(2, False), (3, False), (4, True)])
def test_kill_waits_until_a_range_is_known_to_have_ended(timed, enough, tmp_path):
    (log,) = MARKED.logs(0)
    later = [f'"call":{call},'.encode() for call in log.rows.launches["call"][timed:]]
    later.append(b'"type":"end"')
    lines = MARKED.read(f"pass-0/{log.pid}.jsonl").splitlines(keepends=True)
    so_far = (line for line in lines if not any(call in line for call in later))
    (tmp_path / "1.jsonl").write_bytes(b"".join(so_far))
    assert EnoughTimed(tmp_path, request("nvtx", nvtx="step", count=1))() == enough


@pytest.mark.parametrize(
    ("reached", "enough"),
    [
        pytest.param([[3], [3]], False, id="the long one passes the short one's total"),
        pytest.param([[3, 500]], False, id="one has not started"),
        pytest.param([[3], [3, 500]], True, id="each has its total"),
        pytest.param([[3], [None]], True, id="one was refused"),
    ],
)
def test_kill_waits_for_each_process_to_reach_its_total(reached, enough, tmp_path):
    for pid, totals in enumerate(reached):
        fields = ("" if total is None else f',"launches":{total}' for total in totals)
        (tmp_path / f"{pid}.jsonl").write_text("".join(f'{{"type":"all_in"{f}}}\n' for f in fields))
    assert EnoughCounted(tmp_path, [3, 500], timing_ns=0)() == enough
