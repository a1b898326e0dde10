"""The collector's launch path numbers shapes and writes rows, here with no driver behind it."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from warpmeter.collect.injection import NATIVE
from warpmeter.collect.rows.layouts import read_rows
from warpmeter.toolchains.cupti import find_cupti


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("shapes") / "shapes"
    sources = [NATIVE / f"{name}.cpp" for name in ("shapes", "row_file", "files")]
    includes = [f"-I{folder}" for folder in (NATIVE, *find_cupti("12.6.80").include_dirs)]
    main = Path(__file__).parent / "programs" / "shapes.cpp"
    command = ["g++", "-std=c++17", "-O2", "-pthread", *includes, main, *sources, "-o", built]
    subprocess.run(command, check=True)
    return built


def test_a_shape_keeps_its_number_until_its_kernel_may_be_another(program, tmp_path):
    printed = subprocess.check_output([program, tmp_path / "log", "changes"], text=True)
    assert printed.split() == [  # the shape, and the registers
        "1:1",
        "1:1",
        "1:1",  # the same name at another address
        "2:1",  # another grid
        "3:1",  # other shared memory
        "4:2",  # another device
        "1:1",
        "5:3",  # after a module was unloaded
        "6:4",  # the handle has another name
        "7:70",  # graphs
        "8:80",
        "7:70",
    ]


def test_racing_threads_lose_no_row_and_agree_on_every_shape(program, tmp_path):
    questions = subprocess.check_output([program, tmp_path / "log", "crowd"], text=True)

    def rows(name):
        with (tmp_path / f"log.{name}").open("rb") as file:
            return read_rows(name, file)

    launches, shapes = rows("launches"), rows("shapes")
    assert (questions, len(shapes)) == ("1", 5000)
    assert np.bincount(launches["thread"]).tolist() == [50_000] * 4
    assert (launches["start"] == -1).all()
    assert (shapes["grid"][launches["shape"] - 1, 0] == launches["call"]).all()
