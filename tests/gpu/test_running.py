"""The ways into a running PyTorch program, with names and samples."""

import subprocess
import sys
from pathlib import Path

import pytest

import warpmeter

pytestmark = pytest.mark.gpu

PROGRAM = [sys.executable, Path(__file__).parent / "programs" / "running.py"]
# On paper, the product in FP32 takes 4,096 cubed multiply-adds, 32 to an instruction.
FEWEST_INSTRUCTIONS = 4096**3 / 32


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)


def products(results):
    return results.sql(
        """select count(*), min(module), avg(value)
        from launches join metrics using (run_id, launch)
        where operator = 'aten::mm' and metric = 'smsp__inst_executed.sum'
          and launches.kernel ilike '%gemm%'"""
    ).fetchall()[0]


def test_each_block_gets_its_own_launches_with_names_and_samples():
    subprocess.run([*PROGRAM, "blocks"], check=True)
    for number, steps in (("e001", 5), ("e002", 7)):
        count, module, instructions = products(warpmeter.open().experiment(number))
        assert (count, module) == (steps, "Sequential.0")
        assert FEWEST_INSTRUCTIONS < instructions < 1.5 * FEWEST_INSTRUCTIONS


@pytest.mark.parametrize("standby", [False, True])
def test_a_running_program_gets_names_and_samples_each_time(standby):
    before = [sys.executable, "-m", "warpmeter", "profile", "--standby", "--"] * standby
    with subprocess.Popen([*before, *PROGRAM, "forever"], stdout=subprocess.PIPE) as program:
        try:
            program.stdout.readline()
            for window in ({"duration": 0.2}, {"steps": 5})[standby:]:
                results = warpmeter.profile(pid=program.pid, sample=True, python=True, **window)
                (step,) = results.table("step_verdicts").to_pylist()
                assert results.table("runs")["status"].to_pylist() == ["ok"]
                assert products(results)[1] == "Sequential.0"
                assert step["name"] == ("step" if standby else None)
                # The GPU is the bound, so tracing changes next to nothing.
                assert step["untraced_ns"] == pytest.approx(step["mean_ns"], rel=0.1)
            assert program.poll() is None
        finally:
            program.kill()
