import json
import sys

import pytest
from places import TESTS
from typer.testing import CliRunner

from benchmarks.advice_pairs import KEPT, replay
from warpmeter.cli import build_app
from warpmeter.collect import run
from warpmeter.collect.machine import card_lock
from warpmeter.hardware import gpus
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return replay(KEPT / "faulty.zip", Results(tmp_path_factory.mktemp("results"))).results


def advise(results, *arguments):
    command = ["advise", "--results", str(results.root), *arguments]
    return CliRunner().invoke(build_app(), command, catch_exceptions=False)


def test_json_is_the_advice_view(results):
    (row,) = json.loads(advise(results, "-k", "^table_walk<16>", "--format", "json").stdout)
    assert {"kernel", "code", "saving", "low", "high", "evidence", "fix", "file", "line"} < {*row}
    assert (row["code"], row["file"]) == ("bank-conflicts", None)


def test_a_named_kernel_gets_its_page(results):
    printed = " ".join(advise(results, "-k", "reserving_add<96>").stdout.split())
    for part in ("low-occupancy", "TFLOP/s, of the card's", "GB/s, of the card's 3,352"):
        assert part in printed
    assert "limited by shared memory" in printed
    assert "waiting for global or local memory (long_scoreboard)" in printed


def test_a_page_has_the_source_beside_its_sass(tmp_path):
    results = replay(KEPT / "sgemm.zip", Results(tmp_path)).results
    printed = advise(results, "-k", "naive").stdout.splitlines()
    place = next(n for n, line in enumerate(printed) if "sum += float(a[row" in line)
    # 131,072 warps load 2,048 times, and touch 32 sectors each time.
    excess = int(printed[place].split()[4].replace(",", ""))
    assert excess == pytest.approx(131_072 * 2048 * (32 - 4), rel=0.01)
    assert "LDG" in printed[place + 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-k", "gemm<("], "no regular expression"),
        (["-k", "absent"], "no kernel matches"),
        (["--nvtx", "step"], "--nvtx applies to a collection"),
        (["-e", "e001", "app.cu"], "both a program and --experiment"),
        (["absent.cu"], "no source file"),
    ],
)
def test_a_mistake_is_named(results, arguments, message):
    with pytest.raises(InputError, match=message):
        advise(results, *arguments)


def test_a_command_is_timed_and_only_its_longest_kernels_are_counted(tmp_path, monkeypatch):
    card = gpus.Card(0, "GPU-0", "H100", "580.1", gpus.gpu_type("h100"))
    monkeypatch.setattr(run, "cards", lambda: (card,))
    monkeypatch.setattr(card_lock, "LOCK_FOLDER", tmp_path)
    monkeypatch.setattr(run, "collector", lambda cupti: tmp_path / "collector.so")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    results = Results(tmp_path / "results")
    program = [sys.executable, str(TESTS / "stand_in.py"), "once", "twice", "twice"]
    done = advise(results, "--top", "1", "--", *program)
    assert results.read("launches")["selected"].to_pylist() == [False, True, False]
    assert "1 kernel, with 33% of the kernels' time, has too few counters" in done.stderr
    assert done.exit_code == 0
