"""The Python side of a collection, with stand-ins for the cards and for the collector."""

import os
import shlex
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from places import TESTS
from stored_tables import profile_tables

from warpmeter.collect import run
from warpmeter.collect.machine import card_lock
from warpmeter.experiment.options import Options
from warpmeter.hardware import gpus
from warpmeter.sources.capture.run import store_capture
from warpmeter.support.errors import InputError, WarpmeterError

STAND_IN = [sys.executable, str(TESTS / "stand_in.py")]
INSTRUCTIONS = ["smsp__inst_executed.sum"]
TWO_GROUPS = [*INSTRUCTIONS, "sm__sass_data_bytes_mem_shared.sum"]


@pytest.fixture
def profile(tmp_path, monkeypatch):
    cards = [gpus.Card(n, f"GPU-{n}", "H100", "580.1", gpus.gpu_type("h100")) for n in (0, 1)]
    monkeypatch.setattr(run, "cards", lambda: tuple(cards))
    monkeypatch.setattr(card_lock, "LOCK_FOLDER", tmp_path)
    monkeypatch.setattr(run, "collector", lambda cupti: tmp_path / "collector.so")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.chdir(tmp_path)

    def profile(*program, **options):
        return profile_tables(program, Options(**options), tmp_path / "results")[1]

    return profile


def shell(script):
    return "sh", "-c", script.replace("STAND_IN ", '"$0" "$1" '), *STAND_IN


def columns(table, *names):
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def test_without_metrics_a_command_runs_once(profile):
    tables = profile(*shell("echo ran >> count; STAND_IN a b"))
    assert Path("count").read_text() == "ran\n"
    assert columns(tables["runs"], "status", "ranges", "launches") == [("ok", None, 2)]


def test_facts_made_while_the_capture_is_packed_are_those_of_the_capture(profile):
    views = profile(*shell("echo token=hunter2hunter2; STAND_IN a b"), metrics=INSTRUCTIONS).views
    (key,) = views.results.keys()
    receipt = views.results.tables_folder(key) / "facts.receipt"
    at_once = receipt.read_text()
    store_capture(views.results, key, replace=True)
    assert receipt.read_text() == at_once


def test_the_announced_number_of_executions_is_the_real_one(profile, capfd):
    profile(*shell("echo ran >> count; echo printed; STAND_IN a"), metrics=TWO_GROUPS)
    captured = capfd.readouterr()
    assert Path("count").read_text().count("ran") == 3
    assert "running the program 3 times" in captured.err
    assert (captured.out, captured.err.count("printed")) == ("", 1)


def test_ranks_on_cards_of_their_own_keep_their_rows_and_take_no_turns(profile):
    job = "RANK=1 STAND_IN_CARD=GPU-1 STAND_IN b a & RANK=0 STAND_IN_CARD=GPU-0 STAND_IN a; wait"
    tables = profile(*shell(job), metrics=INSTRUCTIONS, kernel="a")
    assert columns(tables["launches"], "launch", "kernel", "rank", "device", "selected") == [
        (0, "a", 0, 0, True),
        (1, "b", 1, 1, False),
        (2, "a", 1, 1, True),
    ]
    assert columns(tables["metrics"], "launch", "value") == [(0, 100), (2, 200)]
    assert len(tables["findings"]) == 0


@pytest.mark.parametrize(
    ("selection", "launches"),
    [
        ({"skip": 1, "count": 2}, [1, 2]),
        ({"per_kernel": 1}, [0, 2]),
        ({"kernel": "^a$", "skip": 2}, [3]),
    ],
)
def test_only_selected_launches_get_metrics(profile, selection, launches):
    tables = profile(*STAND_IN, "a", "a", "ab", "a", metrics=INSTRUCTIONS, **selection)
    assert columns(tables["metrics"], "launch", "value") == [(n, 100 * n + 100) for n in launches]


def test_a_selection_that_matches_nothing_says_what_there_was(profile):
    tables = profile(*STAND_IN, "gemm", metrics=INSTRUCTIONS, kernel="conv")
    assert columns(tables["runs"], "status", "reason", "passes") == [
        ("empty", "nothing-selected", 1)
    ]
    assert "gemm" in tables["findings"]["evidence"][0].as_py()


def test_where_counters_are_refused_timing_still_works(profile):
    tables = profile(*STAND_IN, "a", metrics=TWO_GROUPS, env={"STAND_IN_REFUSES": "35"})
    assert columns(tables["runs"], "status", "reason", "passes") == [
        ("partial", "no-permission", 2)
    ]
    assert columns(tables["launches"], "duration_ns") == [(10,)]
    assert columns(tables["metrics"], "value", "reason") == [(None, "no-permission")] * 2


def test_a_process_missing_from_a_pass_gets_no_other_process_counts(profile):
    job = "[ -e once ] || STAND_IN a a; touch once; STAND_IN a"
    tables = profile(*shell(job), metrics=INSTRUCTIONS)
    assert columns(tables["metrics"], "value", "reason") == [(None, "passes-differ")] * 3


def test_secrets_reach_no_capture(profile, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_abcdefgh")
    profile(*shell("echo $HF_TOKEN https://me:hunter22@example.org; STAND_IN a"), "hf_abcdefgh")
    with zipfile.ZipFile(next(Path("results/captures").iterdir())) as capture:
        stored = b"".join(map(capture.read, capture.namelist()))
    assert b"example.org" in stored
    assert b"hf_abcdefgh" not in stored and b"hunter22" not in stored


def test_a_symbol_too_long_for_the_collector_is_demangled(profile):
    name = "k" * 1500
    assert columns(profile(*STAND_IN, f"_Z1500{name}i")["launches"], "kernel") == [(name,)]


def test_bytes_that_are_not_utf8_lose_no_run(profile):
    latin = os.fsdecode(b"caf\xe9.py")
    tables = profile(*shell("STAND_IN a"), latin, name=latin)
    assert columns(tables["runs"], "status", "program") == [("ok", "stand_in")]
    assert tables["runs"]["command"][0].as_py()[-1] == "caf\ufffd.py"


def test_a_program_that_is_gone_by_the_second_pass_keeps_its_times(profile):
    Path("once").write_text(f'#!/bin/sh\nrm "$0"; exec {shlex.join(STAND_IN)} a\n')
    Path("once").chmod(0o755)
    tables = profile("./once", metrics=INSTRUCTIONS)
    assert columns(tables["launches"], "duration_ns") == [(10,)]
    assert columns(tables["metrics"], "value", "reason") == [(None, "program-not-started")]


def test_processes_that_cannot_be_told_apart_share_no_multi_pass_counts(profile):
    tables = profile(
        *shell("STAND_IN b a; STAND_IN a"),
        metrics=["lts__t_sector_hit_rate.pct"],
        skip=1,
    )
    assert columns(tables["runs"], "replay") == [("kernel",)]
    assert columns(tables["metrics"], "launch", "value") == [(1, 200)]


def test_user_ranges_of_such_processes_say_why_the_metric_is_left_out(profile):
    job = shell("STAND_IN a; STAND_IN a")
    tables = profile(*job, metrics=["lts__t_sector_hit_rate.pct"], range_mode="user")
    assert columns(tables["metrics"], "value", "reason") == [(None, "launches-alike")] * 2


def test_among_unlike_cards_the_chip_is_that_of_the_card_used(profile, monkeypatch):
    kinds = ("h100", "a100")
    cards = [gpus.Card(n, f"GPU-{n}", x, "580.1", gpus.gpu_type(x)) for n, x in enumerate(kinds)]
    monkeypatch.setattr(run, "cards", lambda: tuple(cards))
    tables = profile(*STAND_IN, "a", metrics=INSTRUCTIONS, env={"STAND_IN_CARD": "GPU-1"})
    assert columns(tables["runs"], "chip", "gpu_type") == [("GA100", "a100")]


def test_a_mig_instance_is_known_by_the_uuid_that_cuda_gives_it(profile, monkeypatch):
    whole = gpus.Card(0, "GPU-0", "H100", "580.1", gpus.gpu_type("h100"))
    split = gpus.Card(5, "GPU-5", "A100", "580.1", gpus.gpu_type("a100"), ("MIG-a", "MIG-b"))
    monkeypatch.setattr(run, "cards", lambda: (whole, split))
    tables = profile(*STAND_IN, "a", env={"STAND_IN_CARD": "GPU-b"})
    assert columns(tables["runs"], "gpu_type") == [("a100",)]
    assert columns(tables["launches"], "device") == [(5,)]


def test_arguments_stay_text(profile):
    awkward = "a b'\"{x}$HOME;é"
    assert columns(profile(*STAND_IN, awkward)["launches"], "kernel") == [(awkward,)]


@pytest.mark.parametrize(
    ("program", "options", "message"),
    [
        ([], {}, "no program"),
        (["absent.cu"], {}, "no source file absent.cu"),
        (["no-such-command"], {}, "cannot run no-such-command"),
        (["true"], {"flags": ["-O3"]}, "does not build"),
        (["true"], {"metrics": ["dram_read_bytes"]}, "dram__bytes_read.sum"),
        (["true"], {"kernel": "gemm("}, "no regular expression"),
        (["true"], {"kernel": "a{99999999999}"}, "no regular expression"),
        (["true"], {"kill": True, "count": 1, "replay": "user"}, "user replay"),
        (["true"], {"kill": True}, "--count"),
        (["true"], {"range_by": "nvtx", "kernel": "a"}, "measured whole"),
        (["true"], {"kill": True, "count": 1, "warmup": 1}, "warm-up"),
        (["true"], {"api": "range", "cupti": "12.4"}, "no Range Profiler"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(profile, program, options, message):
    with pytest.raises(InputError, match=message):
        profile(*program, **options)
    assert not Path("results").exists()


def test_a_file_that_cannot_be_executed_is_a_failed_run(profile):
    Path("broken").write_bytes(b"\0\1")
    Path("broken").chmod(0o755)
    tables = profile("./broken")
    assert columns(tables["runs"], "status", "reason") == [("failed", "program-not-started")]


def test_a_card_of_another_type_is_not_used(profile):
    with pytest.raises(WarpmeterError, match="no a100"):
        run.usable_cards("a100")


def test_without_a_gpu_the_command_says_so(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "warpmeter", "profile", "--", "true"],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: no NVIDIA GPU")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_counter_pass_keeps_the_timing_and_then_takes_effect(profile, number):
    job = f"[ -e once ] && kill -{number} $PPID && sleep 60; touch once; STAND_IN a"
    received, before = [], signal.getsignal(number)
    signal.signal(number, lambda got, _: received.append(got))
    try:
        tables = profile(*shell(job), metrics=INSTRUCTIONS)
    finally:
        signal.signal(number, before)
    assert columns(tables["launches"], "duration_ns") == [(10,)]
    assert columns(tables["metrics"], "value", "reason") == [(None, "interrupted")]
    assert received == [number]


def test_where_sampling_is_refused_the_timing_is_kept_and_a_finding_says_why(profile):
    tables = profile(*STAND_IN, "a", sample=True, env={"STAND_IN_REFUSES": "35"})
    assert columns(tables["launches"], "duration_ns") == [(10,)]
    assert columns(tables["runs"], "status", "passes") == [("partial", 1)]
    assert set(tables["findings"]["code"].to_pylist()) == {"sampling-refused", "no-permission"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_metrics": ["dram__bytes_reed"]}, "dram__bytes_read"),
        ({"sample_metrics": ["roofline"]}, "go with --metrics"),
        ({"sample_metrics": ["dram__bytes_read.max"]}, "cannot be shared out"),
        ({"duration": 1, "metrics": INSTRUCTIONS}, "Use --sample"),
    ],
)
def test_what_cannot_be_sampled_is_refused_before_the_program_runs(profile, options, message):
    with pytest.raises(InputError, match=message):
        profile("touch", "ran", **options)
    assert not Path("ran").exists()


def test_what_follows_the_program_can_be_loaded_while_it_runs():
    """A failure of the loading thread is silent, and would only make every run slower."""
    script = "import sys; from warpmeter.workflows import oneshot; oneshot._load_later_steps(); "
    loaded = subprocess.check_output([sys.executable, "-c", script + "print(*sys.modules)"])
    assert {b"pyarrow", b"warpmeter.analyses.sampling.run"} <= set(loaded.split())
