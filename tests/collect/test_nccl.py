"""The real collector reads the arguments of NCCL's calls."""

import subprocess

from collect.mocked import CUPTI, PROGRAMS

import warpmeter
from warpmeter.toolchains.cupti import find_cupti


def test_each_collective_has_the_size_and_communicator_of_its_calls(driver, tmp_path):
    includes = [f"-isystem{folder}" for folder in find_cupti(CUPTI).include_dirs]
    linking = [driver, f"-Wl,-rpath,{driver.parent}", "-ldl", "-o", tmp_path / "job"]
    subprocess.run(["g++", *includes, PROGRAMS / "mock_nccl.cpp", *linking], check=True)
    results = warpmeter.profile([str(tmp_path / "job")], cupti=CUPTI)
    query = "select launch, operation, bytes, is_piece, communicator[-1] from messages"
    assert results.sql(query).fetchall() == [
        (1, "all_reduce", 4096, False, "a"),
        (2, "all_gather", 512, True, "a"),
        (3, "all_to_all", 300, False, "b"),
        (4, "send_recv", 200, False, "b"),
        (5, "send", 64, False, "b"),
        (6, "broadcast", 256, False, None),
    ]
    assert len(results.table("nvtx_ranges")) == 0
