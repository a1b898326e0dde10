import pyarrow as pa
import pytest
from made_tables import MS, US, launches, run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows

STARTUP = [("fill", 5 * US), ("fill", 5 * US, 900 * MS), ("fill", 5 * US, 1500 * MS)]
FIRST_STEP = [("forward", MS, 300 * MS), ("backward", MS, 200 * MS), ("adam", MS, 50 * MS)]


def step(stall_ns):
    return [("forward", MS, stall_ns), ("backward", MS), ("adam", MS)]


def rows(view, table, **others):
    return views_of(run(run_id="r") | {"launches": table, **others}).rows(view)


def codes(table):
    return [found["code"] for found in rows("findings", table)]


def test_overlapping_kernels_copies_and_memsets_count_once():
    def table(view, *spans):
        return from_rows(view, [{"start_ns": a, "duration_ns": b - a} for a, b in spans], device=0)

    kernels = table("launches", (0, 100), (10, 20), (50, 120), (300, 310))
    others = {"transfers": table("transfers", (110, 150)), "memsets": table("memsets", (200, 210))}
    (activity,) = rows("activity", kernels, **others)
    assert (activity["busy_ns"], activity["idle_ns"]) == (170, 140)
    assert [gap["duration_ns"] for gap in rows("longest_gaps", kernels, **others)] == [90, 50]


def test_devices_are_kept_apart():
    both = pa.concat_tables([launches(("a", 10), ("a", 10, 30)), launches(("b", 50), device=1)])
    found = [(t["device"], t["busy_ns"], t["idle_ns"]) for t in rows("activity", both)]
    assert found == [(0, 20, 30), (1, 50, 0)]


def test_a_stall_in_every_step_is_host_bound_and_names_its_neighbours():
    table = launches(*STARTUP, *FIRST_STEP, *step(9 * MS) * 10, nvtx="step")
    (found,) = rows("findings", table)
    assert (found["code"], found["severity"]) == ("host-bound", "notice")
    assert "idle 75% of the time (90 ms)" in found["evidence"]
    assert "9 ms, lies between adam in step and forward in step" in found["evidence"]


def test_start_up_does_not_make_a_healthy_loop_host_bound():
    table = launches(*STARTUP, *FIRST_STEP, *step(10 * US) * 10, ("evaluate", MS, 400 * MS))
    (timeline,) = rows("activity", table)
    assert (timeline["busy_ns"], timeline["idle_ns"]) == (30 * MS, 100 * US)
    assert codes(table) == []


def test_a_checkpoint_is_listed_as_a_gap_but_is_no_verdict():
    table = launches(*step(0) * 10, *step(2000 * MS), *step(0) * 10)
    assert rows("longest_gaps", table)[0]["duration_ns"] == 2000 * MS
    assert codes(table) == []


def test_a_handful_of_launches_gets_no_verdict():
    assert codes(launches(*[("add", 10 * US, 100 * MS)] * 8)) == []


def test_launches_without_a_start_give_no_timeline():
    imported = from_rows("launches", [{"launch": 0, "kernel": "add", "duration_ns": 5}])
    assert rows("activity", imported) == []


@pytest.mark.parametrize(("name", "found"), [("healthy", []), ("stalled", ["host-bound"])])
def test_of_two_real_training_loops_only_the_stalled_one_is_host_bound(capture_tables, name, found):
    views = views_of(capture_tables(f"report/train-{name}"))
    assert views.table("findings")["code"].to_pylist() == found


def test_the_scope_narrows_busy_and_idle_time():
    warm = launches(("a", MS), ("a", MS, 500 * MS), in_scope=False, nvtx="warm").to_pylist()
    asked = launches(("a", MS, 900 * MS), ("a", MS, MS), in_scope=True, nvtx="gen").to_pylist()
    (activity,) = rows("activity", from_rows("launches", warm + asked))
    assert (activity["busy_ns"], activity["idle_ns"]) == (2 * MS, MS)
