"""Threads stand for nodes. Each has a `profile` whose program has the variables of torchrun's."""

import shlex
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from collect.mocked import CUPTI, PROGRAMS
from places import TESTS

import warpmeter
from warpmeter.collect import run
from warpmeter.collect.job import launchers, peers
from warpmeter.collect.machine import card_lock
from warpmeter.hardware import gpus
from warpmeter.store.results import Results
from warpmeter.workflows import oneshot
from warpmeter.workflows.rebuilding import rebuild

STAND_IN = shlex.join([sys.executable, "-I", str(TESTS / "stand_in.py")])


class DiedError(Exception):
    pass


@pytest.fixture(autouse=True)
def nodes(monkeypatch, tmp_path):
    monkeypatch.setattr(peers, "BEAT_S", 0.02)
    monkeypatch.setattr(launchers.socket, "gethostname", lambda: threading.current_thread().name)
    monkeypatch.delenv("SLURMD_NODENAME", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stand_ins(monkeypatch, tmp_path):
    card = gpus.Card(0, "GPU-0", "H100", "580.1", gpus.gpu_type("h100"))
    monkeypatch.setattr(run, "cards", lambda: (card,))
    monkeypatch.setattr(run, "collector", lambda cupti: tmp_path / "collector.so")
    monkeypatch.setattr(card_lock, "LOCK_FOLDER", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(peers, "PATIENCE_S", 0.3)


def node(number, script=None, port=1, **options):
    """Its rank launches `k`, and as many more as its number."""
    threading.current_thread().name = f"host{number}"
    env = {"GROUP_RANK": number, "GROUP_WORLD_SIZE": 2, "RANK": number, "WORLD_SIZE": 2}
    env |= {"MASTER_ADDR": "host0", "MASTER_PORT": port}
    program = ["sh", "-c", script or f"{STAND_IN} k {f'port{port} ' * number}", "--nnodes=2"]
    return warpmeter.profile(program, env={k: str(v) for k, v in env.items()}, **options)


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        futures = [pool.submit(call) for call in calls]
    return [None if isinstance(x.exception(), DiedError) else x.result() for x in futures]


def rows(results, query):
    return results.sql(query).fetchall()


LAUNCHES = """select launch, kernel, l.rank, host, l.device, card
    from launches l join processes using (run_id, process) order by all"""
BOTH = [(0, "k", 0, "host0", 0, 0), (1, "k", 1, "host1", 1, 0), (2, "port1", 1, "host1", 1, 0)]


def test_two_jobs_at_once_give_a_run_each_with_the_counters_of_all_ranks(stand_ins):
    def part(number, port):
        return lambda: node(number, port=port, metrics="smsp__inst_executed.sum")

    first, again, other, _ = together(*(part(n, port) for port in (1, 2) for n in (0, 1)))
    assert first.experiments == again.experiments != other.experiments
    assert len(warpmeter.open().experiments) == 2
    assert rows(first, LAUNCHES) == BOTH
    assert rows(other, "select kernel from launches where launch = 2") == [("port2",)]
    assert rows(first, "select status, launches, ranges from runs") == [("ok", 3, 3)]
    counted = rows(first, "select range, launch, value from metrics order by all")
    assert counted == [(0, 0, 100), (1, 1, 100), (2, 2, 200)]


@pytest.mark.parametrize("dead", [0, 1])
def test_a_node_that_dies_loses_only_its_part_and_is_named(stand_ins, monkeypatch, dead):
    def write_capture(destination, manifest, *others):
        if manifest.part.number == dead:
            raise DiedError
        write(destination, manifest, *others)

    write = run.write_capture
    monkeypatch.setattr(run, "write_capture", write_capture)
    monkeypatch.setattr(peers, "PATIENCE_S", 1.5)
    # Neither ends before it has seen the other.
    script = (
        f"{STAND_IN} k; until [ $(ls results/parts/* | wc -l) = 2 ]; do sleep 0.05; done; sleep 0.2"
    )
    results = together(lambda: node(0, script), lambda: node(1, script))[1 - dead]
    assert rows(results, "select status, reason from runs") == [("partial", "parts-missing")]
    assert rows(results, "select rank, host from processes") == [(1 - dead, f"host{1 - dead}")]
    evidence = f"of 2 parts, part {dead} on host{dead} fell silent"
    assert rows(results, "select evidence from findings") == [(evidence,)]


def test_merge_joins_the_parts_of_nodes_that_share_nothing_and_only_once(stand_ins, impatient):
    a, b = together(lambda: node(0, results="a"), lambda: node(1, results="b"))
    assert rows(b, "select evidence from findings") == [("of 2 parts, part 0 left nothing here",)]
    for _ in range(2):
        a.merge("b")
        joined = warpmeter.open("a")
        assert len(joined.experiments) == 1
        assert rows(joined, "select status from runs") == [("ok",)]
        assert rows(joined, LAUNCHES) == BOTH
        assert rows(joined, "select kernel, launches from kernels order by 1") == [
            ("k", 2),
            ("port1", 1),
        ]
    b.merge("a")
    assert rows(warpmeter.open("b"), LAUNCHES) == BOTH


def test_a_later_job_at_the_same_address_is_another(stand_ins, impatient, monkeypatch):
    monkeypatch.setattr(launchers, "SKEW_NS", 0)
    for number in (0, 1):
        together(lambda number=number: node(number))
    assert rows(warpmeter.open(), "select status from runs") == [("partial",)] * 2


def test_rebuild_joins_the_parts_of_a_job_that_was_killed_whole(stand_ins, monkeypatch):
    def die(*_):
        raise DiedError

    monkeypatch.setattr(oneshot, "store_with", die)
    together(lambda: node(0), lambda: node(1))
    for _ in range(2):
        assert rebuild(Results("results")).problems == []
        assert len(warpmeter.open().experiments) == 1
        assert rows(warpmeter.open(), LAUNCHES) == BOTH


def test_a_window_holds_the_same_steps_on_a_node_that_starts_late(job):
    def late():
        time.sleep(0.7)
        return node(1, script, **options)

    script, options = shlex.join([*job, "1000000"]), {"steps": 4, "kill": True, "cupti": CUPTI}
    results, _ = together(lambda: node(0, script, **options), late)
    assert rows(results, "select status from runs") == [("ok",)]
    steps = rows(results, "select rank, steps, untraced_ns from step_verdicts order by rank")
    assert steps == [(rank, 4, pytest.approx(260e6)) for rank in (0, 1)]
    # These ranks do not wait for each other, so their steps only share their time.
    spans = "select min(start_ns) a, max(start_ns + duration_ns) b from steps where steady"
    assert rows(results, f"select max(a) < min(b) from ({spans} group by process)") == [(True,)]


def test_workers_that_name_their_rank_after_starting_cuda_have_it_in_a_slurm_job(driver):
    worker = (
        f"import os, sys; sys.path.insert(0, {str(PROGRAMS)!r}); import mock_job as job;"
        f"driver = job.load({str(driver)!r}); os.environ['LOCAL_RANK'] = sys.argv[1];"
        "job.launch(driver, ['of_' + sys.argv[1]])"
    )
    script = f"for n in 1 0; do {shlex.join([sys.executable, '-c', worker])} $n; done"
    results = warpmeter.profile(["sh", "-c", script], env={"SLURM_PROCID": "0"}, cupti=CUPTI)
    ranks = rows(results, "select kernel, rank from launches order by 1")
    assert ranks == [("of_0", 0), ("of_1", 1)]
