import pytest
from made_tables import US
from made_traces import call, event, kernel, pytorch_trace
from places import TESTS
from sampled_stacks import (
    BACKWARD,
    FETCH,
    GET,
    ITEM,
    LOADER,
    LOOP,
    MAIN,
    TRAIN,
    always,
    sampled_run,
)
from stored_tables import views_of

import warpmeter
from benchmarks.host import PLANTED, first_rows
from warpmeter.analyses.views import Views
from warpmeter.outputs.terminal.summary_host import host_lines
from warpmeter.store.results import Results


def made(*threads, **options):
    return views_of(sampled_run(*threads, **options))


def library(function):
    return (function, "transformers/trainer.py", 7, "library")


def said(views, *columns):
    """With each row's share of the idle time."""
    rows = views.rows("host_time")
    idle_ns = sum(row["idle_ns"] for row in views.rows("idle_causes"))
    return [(*(row[name] for name in columns), round(row["idle_ns"] / idle_ns, 3)) for row in rows]


def test_only_what_the_host_did_while_the_gpu_waited_counts():
    def where(ms):
        hidden, logging = ("hidden", "train.py", 8, "user"), ("log", "train.py", 9, "user")
        return [TRAIN, hidden] if ms < 10 else [TRAIN, FETCH, ITEM] if ms < 34 else [
            TRAIN,
            logging,
        ], "python"

    views = made((MAIN, where))
    assert said(views, "function", "file", "line", "loader", "method") == [
        ("Photos.__getitem__", "data.py", 40, "itself", "sampled", 0.8),
        ("log", "train.py", 9, None, "sampled", 0.2),
    ]
    lines = host_lines(views, views.rows("runs")[0]["run_id"], 100)
    assert views.rows("host_time")[0]["step_ns"] == pytest.approx(24_000 * US, rel=0.005)
    assert lines[1].endswith(" ms a step  in Photos.__getitem__, data.py:40")
    labels = [row["label"] for row in views.rows("host_spans")]
    assert labels[:3] == ["hidden, train.py:8", "Photos.__getitem__, data.py:40", "log, train.py:9"]


def test_under_a_trainer_the_librarys_frames_tell_the_parts_apart():
    def where(ms):
        inner = library("Trainer.log") if ms < 28 else library("Trainer._save")
        return [TRAIN, library("Trainer.train"), inner, ("dumps", "json.py", 1, "python")], "python"

    assert said(made((MAIN, where)), "line", "library_function") == [
        (50, "Trainer.log", 0.6),
        (50, "Trainer._save", 0.4),
    ]


WAITS = (MAIN, always(TRAIN, GET, state="waiting"))


@pytest.mark.parametrize(
    ("threads", "function", "activity"),
    [
        (
            [(MAIN, always(TRAIN, LOADER, GET, state="waiting")), (-7, always(FETCH, ITEM))],
            "Photos.__getitem__",
            "worker",
        ),
        ([WAITS, (101, always(ITEM, state="sleeping"))], "Photos.__getitem__", "worker"),
        ([WAITS, (101, always(ITEM, GET, state="waiting"))], "train", "waiting"),
        (
            [WAITS, (-7, always(LOOP, state="waiting")), (101, always(ITEM, state="sleeping"))],
            "train",
            "requests",
        ),
        ([(MAIN, always(TRAIN, state="gil")), (101, always(ITEM))], "Photos.__getitem__", "gil"),
        (
            [(MAIN, always(TRAIN, ITEM, state="collecting"))],
            "Photos.__getitem__",
            "garbage-collection",
        ),
        ([(MAIN, always(TRAIN, state="sleeping")), (101, always(ITEM))], "train", "sleeping"),
    ],
)
def test_kinds_of_waiting_are_told_apart(threads, function, activity):
    assert said(made(*threads), "function", "activity") == [(function, activity, 1)]


def test_a_hook_on_the_autograd_thread_is_seen_behind_backward():
    hook = lambda ms: ([("throttle", "train.py", 3, "user")] * (ms > 10), "sleeping")  # noqa: E731
    main = always(TRAIN, BACKWARD, state="blocked")
    views = made((MAIN, main), (101, hook), launchers=(MAIN, MAIN, 101))
    assert said(views, "function", "activity") == [("throttle", "sleeping", 1)]


def test_garbage_that_is_collected_all_over_is_no_functions():
    views = made((MAIN, lambda ms: ([(f"f{int(ms) % 5}", "a.py", 1, "user")], "collecting")))
    assert said(views, "function", "description") == [(None, "collecting garbage", 1)]


@pytest.mark.parametrize(("idle_ms", "first"), [(1, "read_loss"), (8, "Photos.__getitem__")])
def test_a_blocking_read_gets_the_restart_and_not_the_work_after_it(idle_ms, first):
    def where(ms):
        return [TRAIN, ("read_loss", "train.py", 2, "user") if ms < 10 else ITEM], "native"

    views = made((MAIN, where), idle_ms=idle_ms, calls=[("cuStreamSynchronize", 0, 10.01)])
    assert said(views, "function") == [(first, 1)]


def test_time_before_the_first_sample_is_put_down_to_nothing():
    seen = iter(range(1000))
    views = made((MAIN, lambda _: ([ITEM] * (next(seen) >= 200), "python")))
    shares = dict(said(views, "function"))
    assert 0.4 < shares[None] < 0.6 and sum(shares.values()) == pytest.approx(1, abs=0.002)


def test_the_wait_for_a_launch_belongs_to_its_module_and_operator():
    def names(launch):
        return {"module": f"Net.layers.{launch}.norm", "operator": "aten::mul"}

    rows = made(idle_ms=0.1, names=names).rows("host_groups")
    assert {(row["kind"], row["name"]) for row in rows} == {
        ("module", "Net.layers.N.norm"),
        ("operator", "aten::mul"),
    }
    assert rows[0]["share"] == pytest.approx(0.1 / 10.1, rel=0.01)
    assert rows[0]["idle_ns"] == rows[0]["gaps"] * 100 * US


@pytest.mark.parametrize(
    ("category", "names", "expected"),
    [
        (
            "python_function",
            ["data.py(38): load", "PIL/Image.py(9): resize", "<built-in function sleep>"],
            ("load", 38, "resize", "sleeping"),
        ),
        ("user_annotation", ["decode_clips"], ("decode_clips", None, None, "computing")),
    ],
)
def test_a_trace_fills_it_from_its_own_events(tmp_path, category, names, expected):
    """The GPU waits for 40 ms, of which the named events cover 30."""
    events = [event(category, name, 1000 + n, 30_000 - 2 * n) for n, name in enumerate(names)]
    for number, start in enumerate((0, 41_000)):
        events += [
            call("cudaLaunchKernel", start - 10, 5, number),
            kernel("k", start, 1000, number),
        ]
    warpmeter.import_files(pytorch_trace(tmp_path / "t.json", events), results=tmp_path / "results")
    results = Results(tmp_path / "results")
    first = Views(results, results.experiment()).rows("host_time")[0]
    assert tuple(first[n] for n in ("function", "line", "library_function", "activity")) == expected
    assert (first["method"], first["idle_ns"]) == ("traced", pytest.approx(30_000 * US, rel=0.002))


def test_faults_planted_in_a_real_program_have_their_function_first(tmp_path):
    """`scripts/benchmark host --read` tries all ten."""
    capture, faults = TESTS / "captures" / "idle" / "host-faults.zip", ("workers", "hook", "loss")
    for fault, row in first_rows(capture, Results(tmp_path), faults):
        assert (row["function"], row["activity"]) == PLANTED[fault]
