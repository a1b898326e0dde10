import fcntl
import gc
import os
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
from kept_captures import copy_neutralized

from warpmeter import cli
from warpmeter.analyses.views import Views
from warpmeter.collect.capture import copy_as_recorded, read_capture
from warpmeter.hardware.gpus import cards
from warpmeter.sources.capture.run import store_capture, tabulate
from warpmeter.store.results import Results
from warpmeter.support import shipped
from warpmeter.support.own_process import seldom_collect_garbage
from warpmeter.toolchains.cache import cache_root
from warpmeter.workflows.rebuilding import rebuild

TESTS = Path(__file__).parent
LONGEST = (
    "test_slurm.py",
    "test_faults.py",
    "test_native.py",
    "test_server.py",
    "test_programs.py",
    "test_bisect.py",
)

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


def _filled_once(tmp_path_factory, fill):
    """One worker fills the folder for all of them."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / fill.__name__
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            fill(Results(scratch := tmp_path_factory.mktemp("filling")))
            scratch.rename(folder)
    return folder


@pytest.fixture(scope="session")
def stored_demo(tmp_path_factory):
    """A results folder to copy: the demo's recordings as e001, with all answers."""

    def stored_demo(results):
        for path in sorted(shipped.RECORDINGS.glob("*.zip")):
            request = read_capture(path).manifest.request
            copy_as_recorded(path, request, results.capture_path(path.stem))
            store_capture(results, path.stem)
        Views(results, results.add_experiment("demo", results.keys())).refresh()

    return _filled_once(tmp_path_factory, stored_demo)


@pytest.fixture(scope="session")
def rebuilt_format_1(tmp_path_factory):
    """A results folder to copy, with every kind of table."""

    def rebuilt_format_1(results):
        shutil.unpack_archive(TESTS / "store/format-1.zip", results.root)
        assert rebuild(results).problems == []

    return _filled_once(tmp_path_factory, rebuilt_format_1)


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
