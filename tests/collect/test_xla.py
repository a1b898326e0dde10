"""The real collector follows XLA's ranges."""

import subprocess

from collect.mocked import CUPTI, PROGRAMS

import warpmeter
from warpmeter.toolchains.cupti import find_cupti


def test_a_launch_gets_the_instruction_of_the_program_that_runs(driver, tmp_path):
    includes = [f"-isystem{folder}" for folder in find_cupti(CUPTI).include_dirs]
    linking = [driver, f"-Wl,-rpath,{driver.parent}", "-ldl", "-o", tmp_path / "job"]
    subprocess.run(["g++", *includes, PROGRAMS / "mock_xla.cpp", *linking], check=True)
    results = warpmeter.profile([str(tmp_path / "job")], cupti=CUPTI)
    query = "select operator, module, python_file, python_line from launches order by launch"
    assert results.sql(query).fetchall() == [
        ("sin", "Encoder", "main.py", 3),
        ("sin", "Decoder", "main.py", 7),
        (None,) * 4,
    ]
    assert sorted(results.table("nvtx_ranges")["depth"].to_pylist()) == [0, 0, 1, 1]
