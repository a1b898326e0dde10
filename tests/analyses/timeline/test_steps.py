"""The step that was timed with tracing off, and the one allowance for tracing that it gives."""

import pytest
from made_host import Program
from made_tables import MS, US

from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.summary import print_summary


def step(program):
    """Traced, 10 ms: 2 of kernels, 2.7 of slow launching, and 5.3 of other work on the host."""
    program.now += 5 * MS
    for number in range(10):
        program.now += 500 * US - 4 * US
        program.launch(200 * US, f"k{number}")


def views_with(untraced_ns, calls=10):
    program = Program(tracing_ns_per_launch=1000.0)
    timed = [{"duration_ns": untraced_ns, "launch_calls": calls}] * 8
    program.rows["untraced_steps"] = timed if untraced_ns else []
    return program.repeat(step, 21)


def summary_of(views, capsys):
    print_summary(views, Format.table)
    return " ".join(capsys.readouterr().out.split())


def test_what_tracing_added_is_a_part_of_its_own_and_no_idle_time(capsys):
    views = views_with(8 * MS)
    (verdict,), (activity,) = views.rows("step_verdicts"), views.rows("activity")
    times = [verdict[f"{name}_ns"] / MS for name in ("untraced", "mean", "profiling", "idle")]
    assert times == pytest.approx([8, 10, 2, 6])
    assert (activity["busy_share"], activity["tracing_ns"]) == (0.25, None)
    causes = {row["cause"]: row["idle_ns"] / 20 / US for row in views.rows("idle_causes")}
    assert causes == {"no-cuda-call": 5300, "launching": 700}
    parts = {row["detail"] or row["part"]: row["time_ns"] / US for row in views.rows("step_parts")}
    assert parts == pytest.approx({**causes, "kernels": 2000, "profiling": 2000})
    said = summary_of(views, capsys)
    assert said.startswith("A step, found by the launches that repeat, takes 8 ms with tracing off")
    assert "Under profiling it is 25% longer." in said and "2 ms +25% added by profiling" in said


@pytest.mark.parametrize(
    ("untraced_ms", "calls", "step_ms", "profiling_ms"),
    [(4, 5, 8, 2), (16, 20, 8, 2), (8, 7, None, None), (11, 10, 11, 0), (1, 10, 1, 8)],
)
def test_untraced_steps_count_only_where_they_are_the_same_work(
    untraced_ms, calls, step_ms, profiling_ms
):
    (verdict,) = views_with(untraced_ms * MS, calls).rows("step_verdicts")
    found = [ns and ns / MS for ns in (verdict["untraced_ns"], verdict["profiling_ns"])]
    assert found == [step_ms, profiling_ms and pytest.approx(profiling_ms)]


def test_a_step_that_was_only_traced_is_called_that(capsys):
    views = views_with(None)
    assert views.rows("activity")[0]["idle_ns"] == 20 * 8 * MS
    said = summary_of(views, capsys)
    assert "takes 10 ms while traced" in said and "not measured, perhaps 200 us" in said
