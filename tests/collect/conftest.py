import subprocess
import sys
from contextlib import ExitStack

import pytest
from collect import mocked
from old_compiler import old_collector

from warpmeter.toolchains.cupti import find_cupti


@pytest.fixture(scope="session")
def built_driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    includes = [f"-isystem{folder}" for folder in find_cupti(mocked.CUPTI).include_dirs]
    flags = ["-std=c++17", "-shared", "-fPIC", "-pthread", f"-Wl,-soname,{library.name}"]
    source = mocked.PROGRAMS / "mock_cuda.cpp"
    subprocess.run(["g++", *flags, *includes, source, "-ldl", "-o", library], check=True)
    # The collector that runs on it is a wheel's, from the oldest compiler.
    library.with_name("prebuilt").symlink_to(old_collector(mocked.CUPTI).parents[1])
    return library


@pytest.fixture
def driver(built_driver, monkeypatch, tmp_path):
    mocked.use(built_driver, monkeypatch.setattr)
    monkeypatch.chdir(tmp_path)
    return built_driver


@pytest.fixture
def job(driver):
    """The command of a job on the mock driver."""
    return [sys.executable, str(mocked.PROGRAMS / "mock_job.py"), str(driver)]


@pytest.fixture
def start():
    """Starts an endless job, which must end well when the test does."""

    def start(*command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(
            process := stack.enter_context(subprocess.Popen(command, **pipes, **options))
        )
        assert process.stdout.readline() == "started\n"
        return process

    started = []
    with ExitStack() as stack:
        yield start
    assert [process.returncode for process in started] == [0] * len(started)
