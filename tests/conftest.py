import gc
import os
import sys
from functools import cache
from pathlib import Path

import pytest
from kept_captures import copy_neutralized

from warpmeter import cli
from warpmeter.collect.capture import read_capture
from warpmeter.hardware.gpus import cards
from warpmeter.sources.capture.run import tabulate
from warpmeter.support.own_process import seldom_collect_garbage
from warpmeter.toolchains.cache import cache_root

TESTS = Path(__file__).parent
LONGEST = ("test_slurm.py", "test_faults.py", "test_native.py", "test_server.py")

pytest.register_assert_rewrite(
    "idle_checks", "program_cases", "region_checks", "shared_memory_checks"
)
seldom_collect_garbage()
# Tests call `main` in their own process, where others need pandas.
cli.start_quickly = lambda: None


def pytest_collection_finish():
    """What is imported by now stays, so no search for garbage needs to go through it."""
    gc.freeze()


def pytest_collection_modifyitems(items):
    """One of the longest tests that started last would leave the other cores idle."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not cards():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def shared():
    """Other people's files, which the project does not contain."""
    folder = TESTS.parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def capture_tables():
    """The tables of a real capture, by its name under tests/captures."""
    return cache(lambda name: tabulate(read_capture(TESTS / "captures" / f"{name}.zip")))


@pytest.fixture(scope="session")
def keep_capture(tmp_path_factory):
    """With WARPMETER_KEEP_CAPTURES set to tests/captures, GPU tests renew the fixtures."""
    machine = (TESTS.parent, sys.prefix, cache_root(), Path.home(), tmp_path_factory.getbasetemp())

    def keep(path, name, suffix=".zip"):
        if folder := os.environ.get("WARPMETER_KEEP_CAPTURES"):
            destination = Path(folder) / f"{name}{suffix}"
            destination.parent.mkdir(parents=True, exist_ok=True)
            copy_neutralized(Path(path), destination, machine)

    return keep
