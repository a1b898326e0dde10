"""A kernel that is launched from the device has no record, and its time is no idle time."""

import pytest
from made_host import Program
from made_tables import MS, US
from stored_tables import views_of


def test_a_real_parent_shows_its_child_by_its_counts(capture_tables):
    """Its record ends 1,475,650 ns before the next kernel starts."""
    views = views_of(capture_tables("programs/from-device-skip"))
    (activity,), (found,) = views.rows("activity"), views.rows("findings")
    assert (activity["idle_ns"], activity["unseen_ns"]) == (0, 1_475_650)
    assert (found["code"], found["evidence"]) == ("unseen-work", "1.476 ms, after parent.")


@pytest.mark.parametrize("waits", [False, True])
def test_a_parent_shows_its_child_by_holding_up_the_next_kernel_or_the_host(waits):
    def step(program):
        program.launch(50 * US, "before")
        program.launch(20 * US, "parent")
        program.free += 2 * MS
        if waits:
            program.synchronize()

    (found,) = Program().repeat(step).rows("step_verdicts")
    assert found["unseen_ns"] == pytest.approx(2 * MS, rel=0.01) and found["idle_ns"] < 10 * US


def test_a_queue_that_stalls_now_and_then_hides_no_kernel():
    program = Program()
    for number in range(40):
        program.launch(MS)
        program.free += 2 * MS * (number % 10 == 5)
    (activity,) = program.views().rows("activity")
    assert (activity["unseen_ns"], activity["idle_ns"] // MS) == (0, 8)
