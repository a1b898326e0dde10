"""Ways in which a slowdown could pass, and in which an unchanged program could fail."""

import json

import numpy as np
import pytest
from made_tables import US, run, store
from typer.testing import CliRunner

from warpmeter.analyses.cells.repeats import cells_of
from warpmeter.analyses.comparison.gate import judge
from warpmeter.analyses.comparison.rules import parse_rule
from warpmeter.analyses.comparison.samples import VIEWS
from warpmeter.analyses.views import Views
from warpmeter.cli import build_app
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows

DURATION, STEP, TOTAL = (f"{quantity} > 5%" for quantity in ("duration", "step", "total"))


def job(*ranks, steps=6, idle=0, marked=True, untraced=None, launch_columns=None, **columns):
    """Each rank is its kernels in a step, as (name, us). The GPU then idles for `idle` us."""
    period = round((max(sum(time for _, time in work) for work in ranks) + idle) * US) + 2
    launches, ranges = [], []
    for rank, work in enumerate(ranks):
        place = {"process": rank, "rank": rank, "device": rank, "module": "net"}
        for step in range(steps):
            now = step * period + 1
            ranges.append({"start_ns": now - 1, "duration_ns": period, "process": rank})
            for kernel, time in work:
                times = {"start_ns": now, "call_start_ns": now, "duration_ns": round(time * US)}
                launches.append({"launch": len(launches), "kernel": kernel, **times, **place})
                now += times["duration_ns"]
    timed = [{"step": n, "duration_ns": untraced * US} for n in range(8 if untraced else 0)]
    return run(**columns) | {
        "launches": from_rows("launches", launches, call_duration_ns=1, **(launch_columns or {})),
        "nvtx_ranges": from_rows("nvtx_ranges", ranges if marked else [], name="step"),
        "untraced_steps": from_rows("untraced_steps", timed, process=0, launch_calls=len(ranks[0])),
    }


def once(*kernels, **columns):
    """A program with no step. Times are in us, and None where they were lost."""
    return run(
        *((name, *(t and round(t * US) for t in times)) for name, *times in kernels), **columns
    )


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """Each run is analysed once, and gets no advice."""
    results, stored = Results(tmp_path_factory.mktemp("results")), {}
    views = [view for view in VIEWS if view not in ("advice", "kernel_details")]

    def analysed(tables):
        if (run_id := tables["runs"]["run_id"][0].as_py()) not in stored:
            results.write_run(run_id, tables)
            stored[run_id] = Views(results).run(run_id, *views)
        return stored[run_id]

    def decide(before, after, *rules, by="kernel"):
        sides = (runs if isinstance(runs, list) else [runs] for runs in (before, after))
        cells = (cells_of(list(map(analysed, runs))) for runs in sides)
        return judge(*cells, list(map(parse_rule, rules)), by)

    return decide


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")

    def invoke(*words):
        words = [*map(str, words), "--results", str(tmp_path)]
        return CliRunner().invoke(build_app(), words, catch_exceptions=False)

    return invoke


def row(gate, name, metric=None):
    changes = gate.comparison.changes
    return next(c for c in changes if c.kernel == name and metric in (None, c.metric))


@pytest.mark.parametrize(
    ("first", "second", "remedy"),
    [
        ({}, {"disturbed": True}, "collect the second side again, on a quiet card"),
        ({"disturbed": True}, {}, "collect the first side again, on a quiet card"),
        ({}, {"status": "partial"}, "collect the second side again, so that its run is ok"),
    ],
)
def test_a_slowdown_in_a_doubtful_run_is_unsettled(gate, first, second, remedy):
    before = once(("k", 100), **first)
    found = gate(before, once(("k", 300), **second), DURATION)
    assert (found.status, found.remedies, found.more_runs) == ("unsettled", (remedy,), None)
    assert gate(before, once(("k", 101), **second), DURATION).status == "passed"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (once(("k", 300), disturbed=True), once(("k", 150))),
        (once(("a", 100), ("b", 100)), once(("a", 100), status="partial")),
        (once(("a", 100), ("b", 100)), once(("a", 100), ("b", None))),
        (once(("a", 100), ("b", None)), once(("a", 100), ("b", None))),
        (once(("a", 100), ("b", 100)), once(("a", 100), ("c", 10), ("d", None))),
    ],
    ids=["slowed baseline", "lost launches", "lost time", "never timed", "untimed new work"],
)
def test_what_could_hide_a_slowdown_is_unsettled(gate, before, after):
    assert gate(before, after, DURATION).status == "unsettled"


def test_a_counter_that_one_cell_lost_is_unsettled(gate):
    counters = {"smsp__inst_executed.sum": [1000]}
    before = [once(("k", 9), counters=counters, program=name) for name in "ab"]
    after = [once(("k", 9), counters=counters, program="a"), once(("k", 9), program="b")]
    assert gate(before, after, "instructions > 1%").status == "unsettled"


def test_a_step_that_is_a_sixth_slower_in_one_run_fails(gate):
    sides = [job([("k", 800)], steps=200, idle=idle) for idle in (200, 370)]
    assert {gate(*sides, STEP, by=by).status for by in ("module", "kernel")} == {"failed"}
    assert gate(*sides, DURATION).status == "unsettled"


def test_a_lone_kernel_a_tenth_slower_fails_with_the_runs_that_are_asked_for(gate):
    random = np.random.default_rng(0)

    def side(time, runs):
        return [
            once(*(("k", t) for t in random.normal(time, 1, 30)), repeat=n) for n in range(runs)
        ]

    found = gate(side(100, 1), side(110, 1), DURATION)
    assert (found.status, found.remedies) == ("unsettled", ("collect about 2 more runs a side",))
    runs = 1 + found.more_runs
    assert gate(side(100, runs), side(110, runs), DURATION).status == "failed"


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ((100, 100, 101), (100, 101, 300), "unsettled"),
        ((100,), (*[100] * 9, 130), "unsettled"),
        ((100, 100, 101), (100, 101, 110), "passed"),
        ((100, 101, 300), (100, 101, 300), "passed"),
        ((100, 100, 101), (30, 100, 101), "passed"),
    ],
)
def test_one_stray_run_is_not_hidden_by_the_median(gate, before, after, status):
    sides = [[once(("k", t), repeat=n) for n, t in enumerate(side)] for side in (before, after)]
    found = gate(*sides, DURATION)
    assert found.status == status
    assert (f"k is +{after[-1] - 100}% in one run" in found.reasons[0]) == (status == "unsettled")
    assert gate(*sides, "duration > 250%").status == "passed"


def warming(*first):
    """Twenty steps of 100 us, but for the first ones."""
    times = np.array([*first, *[100] * (20 - len(first))]) * US
    steps = list(enumerate(zip((times.cumsum() - times).tolist(), times.tolist(), strict=True)))
    ranges = [{"start_ns": at, "duration_ns": ns} for _, (at, ns) in steps]
    launches = [
        {"launch": n, "start_ns": at + 1, "call_start_ns": at + 1, "duration_ns": ns - 2}
        for n, (at, ns) in steps
    ]
    same = {"kernel": "k", "module": "net", "process": 0, "device": 0, "call_duration_ns": 1}
    return run() | {
        "launches": from_rows("launches", launches, **same),
        "nvtx_ranges": from_rows("nvtx_ranges", ranges, name="step", process=0),
    }


def test_a_long_warm_up_on_the_second_side_only_is_unsettled(gate):
    none, usual, long = warming(), warming(9000, 400, 300, 200), warming(*[300] * 8)
    # Without the first three: (5 * 300 + 12 * 100) / 17 = 159 us.
    for found in (gate(none, long, STEP), gate(usual, long, DURATION, by="module")):
        assert found.status == "unsettled"
        assert "(step) is +59% with its longer warm-up" in found.reasons[-1]
    for sides in ((none, usual), (long, warming(*[400] * 8)), (long, none)):
        assert gate(*sides, STEP).status == "passed"


ORIGINAL = {
    marked: job([("stays", 1000), ("old", 100)], steps=2 + 4 * marked, marked=marked)
    for marked in (True, False)
}


@pytest.mark.parametrize(
    ("new", "status", "marked"),
    [
        ([("renamed", 300)], "failed", False),
        ([("renamed", 100)], "passed", False),
        ([("half", 70), ("other half", 70)], "failed", True),
        ([("half", 50), ("other half", 50)], "passed", True),
        ([("old", 100), ("added", 400)], "failed", True),
        ([("old", 100), ("added", 5)], "passed", False),
    ],
)
def test_work_with_no_match_is_judged_by_its_total_however_long_a_side_ran(
    gate, new, status, marked
):
    after = job([("stays", 1000), *new], steps=4 + 8 * marked, marked=marked)
    assert gate(ORIGINAL[marked], after, DURATION).status == status


def test_work_that_an_autotuner_moves_to_a_new_kernel_passes(gate):
    before = job([("a", 100), ("a", 100), ("b", 10), ("c", 500)])
    after = job([("a", 100), ("tuned", 100), ("renamed b", 10), ("c", 500)])
    assert gate(before, after, DURATION).status == "passed"


def test_a_renamed_kernel_is_held_to_rules_on_resources_and_counters(gate):
    def side(name, spilled, instructions):
        counters = {"smsp__inst_executed.sum": [50, instructions]}
        tables = once(("stays", 9), (name, 9), counters=counters)
        rows = tables["launches"].to_pylist()
        rows = [one | {"local_bytes": spilled * one["launch"]} for one in rows]
        return tables | {"launches": from_rows("launches", rows)}

    found = gate(side("old", 0, 100), side("new", 8, 150), "local_bytes > 0%", "instructions > 9%")
    assert [reason.partition(": ")[2] for reason in found.reasons] == ["1 fail, 1 pass"] * 2


def test_ranks_are_judged_by_the_slowest(gate):
    usual, slow = [("k", 100)], [("k", 140)]
    sides = job(*[usual] * 8), job(*[usual] * 5, slow, *[usual] * 2)
    for rule, by in [(DURATION, "kernel"), (DURATION, "module"), (TOTAL, "kernel")]:
        found = gate(*sides, rule, by=by)
        assert found.status == "failed"
        assert row(found, "(all kernels)").difference.percent() == pytest.approx(40)


def test_a_side_that_lacks_a_rank_may_lack_the_slowest(gate):
    more, fewer = (job(*[[("k", 100)]] * ranks) for ranks in (3, 2))
    assert gate(more, fewer, DURATION).remedies == ("give both sides the same ranks",)
    assert gate(fewer, more, DURATION).status == "passed"


def test_a_rule_on_kernels_does_not_pass_a_program_that_waits_longer(gate):
    sides = [job([("k", 100)], idle=idle) for idle in (10, 100)]
    found = gate(*sides, TOTAL)
    assert (found.status, found.more_runs) == ("unsettled", None)
    assert "--fail-if 'step > 5%'" in found.remedies[0]
    assert gate(*sides, TOTAL, "step > 100%").status == "passed"


def test_more_launches_of_an_unchanged_kernel_do_not_pass(gate):
    before, after = (job([("a", 100), *[("b", 100)] * count]) for count in (1, 3))
    assert gate(before, after, DURATION).status == "unsettled"
    assert gate(before, after, TOTAL).status == "failed"


def test_large_and_small_launches_in_turn_are_no_noise_however_many_steps_ran(gate):
    before = job([("a", 10), ("a", 1000), ("b", 100)], steps=6)
    after = job([("a", 11), ("a", 1100), ("b", 100)], steps=7)
    assert gate(before, after, DURATION).status == "failed"


def test_a_longer_run_is_not_slower(gate):
    found = gate(*(job([("k", 100)], steps=steps) for steps in (6, 20)), DURATION, STEP)
    assert (found.status, row(found, "(all kernels)").verdict) == ("passed", "higher")


def test_a_program_with_no_step_has_its_elapsed_time(gate):
    found = gate(*(once(("a", 100), ("b", 100, gap)) for gap in (10, 400)), STEP)
    elapsed = row(found, "(elapsed)")
    assert (found.status, elapsed.before, elapsed.after) == ("failed", 210 * US, 600 * US)


def test_a_slower_start_does_not_stop_a_rule_on_kernels(gate):
    sides = (once(("a", 10), ("b", 10, gap)) for gap in (1000, 2500))
    assert gate(*sides, DURATION).status == "passed"


@pytest.mark.parametrize(
    ("untraced", "times", "words"),
    [
        ((120, 121), (120, 121), "timed with tracing off."),
        ((120, None), (150, 200), "tracing on, as only one side"),
    ],
)
def test_a_step_with_tracing_off_is_held_only_against_another(gate, untraced, times, words):
    sides = (
        job([("k", 100)], idle=i, untraced=u) for i, u in zip((50, 100), untraced, strict=True)
    )
    step = row(gate(*sides, STEP), "(step)")
    assert (step.before / US, step.after / US) == pytest.approx(times, rel=1e-3)
    assert words in step.remark


def test_heavier_tracing_on_one_side_is_not_charged_to_the_program(gate):
    before = job([("k", 100)], idle=20, tracing_ns_per_launch=4000)
    after = job([("k", 100)], idle=60, tracing_ns_per_launch=44_000)
    assert gate(before, after, DURATION).status == "passed"
    assert gate(before, after, STEP).remedies == ("collect both sides with the same options",)


@pytest.mark.parametrize(
    "slower",
    [{}, {0: 1.35}, dict.fromkeys(range(200), 1.06), dict.fromkeys(range(60), 1.12)],
    ids=["none", "one", "all a little", "many"],
)
def test_two_hundred_noisy_kernels_pass_unless_some_are_slower(gate, slower):
    times = np.random.default_rng(0).normal(50, 1.5, (2, 200))
    before = once(*((f"k{n}", time) for n, time in enumerate(times[0])))
    after = once(*((f"k{n}", time * slower.get(n, 1)) for n, time in enumerate(times[1])))
    assert (gate(before, after, DURATION).status == "passed") == (not slower)


def test_small_kernels_that_slowed_together_are_not_taken_for_noise(gate):
    def side(factor):
        return once(*((f"k{n}", 50 * factor if n % 2 else 1000) for n in range(14)))

    assert gate(side(1), side(1.2), DURATION).status != "passed"


def test_a_real_stall_is_told_as_idle_time(tmp_path, capture_tables, command):
    for name in ("healthy", "stalled"):
        store(Results(tmp_path), capture_tables(f"report/train-{name}"), name=name)
    done = {r: command("compare", "healthy", "stalled", "--fail-if", r) for r in (STEP, DURATION)}
    assert [one.exit_code for one in done.values()] == [1, 3]
    # It sleeps for 40 ms in each step.
    assert "idle time in it went from" in done[STEP].stdout
    step = json.loads(command("compare", "healthy", "stalled", "--format", "json").stdout)[0]
    assert step["after"] - step["before"] == pytest.approx(40_000 * US, rel=0.03)


def test_a_faster_launch_is_not_called_slower_for_being_run_more_often(shared, command):
    for name in ("before", "after"):
        command("import", shared / "cases" / f"renamed-{name}.csv", "--name", name)
    done = command("compare", "before", "after", "--fail-if", DURATION)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert (done.exit_code, "slower" in done.stdout) == (3, False)
    assert any(line.startswith("(unmatched, per launch) 400 us 300 us -25.0%") for line in lines)
    assert "which hold 3 and 5 launches" in done.stdout


def test_an_unchanged_program_passes_under_pytorchs_names_for_traces(tmp_path, command):
    for side, name in enumerate(("before", "after")):
        files = [
            tmp_path / f"node{side}_{71 + n}.17{side}000000{n}.pt.trace.json" for n in range(2)
        ]
        for n, file in enumerate(files):
            event = {"ph": "X", "cat": "kernel", "name": "gemm", "dur": 100 + n / 10 + side / 100}
            where = {"pid": 0, "tid": 7, "args": {"device": 0, "stream": 7}}
            events = [event | where | {"ts": 1000 + 200 * step} for step in range(4)]
            file.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
        command("import", *files, "--name", name)
    done = command("compare", "before", "after", "--fail-if", DURATION, "--format", "json")
    (kernel,) = (one for one in json.loads(done.stdout) if one["metric"] == "duration")
    assert (done.exit_code, kernel["runs_before"], kernel["runs_after"]) == (0, 2, 2)
