import os
import subprocess
import sys
import time

import pytest
from places import TESTS

from warpmeter.collect import run
from warpmeter.collect.capture import read_capture
from warpmeter.collect.machine.loaded_libraries import LoadedLibraries
from warpmeter.collect.request import Invocation
from warpmeter.hardware.gpus import Card, gpu_type

# Maps each file that it is told, as the loader would, and answers when it has.
PROGRAM = """
import mmap, os, sys
kept = []
for line in sys.stdin:
    kept.append(mmap.mmap(os.open(line.strip(), os.O_RDWR), 0))
    print(flush=True)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Has a child with a log load a file."""
    monkeypatch.setenv("WARPMETER_CACHE", str(tmp_path / "cache"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], text=True, **pipes) as child:

        def load(name):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("code")
            print(tmp_path / name, file=child.stdin, flush=True)
            child.stdout.readline()
            (tmp_path / f"{child.pid}.jsonl").touch()

        yield load


def test_a_version_comes_from_the_cache_a_package_or_the_file_s_name(tmp_path, load):
    for package in ("nvidia_cuda_nvrtc-13.0.88", "nvidia_cuda_nvrtc_cu12-12.6.85"):
        (tmp_path / f"my site/{package}.dist-info").mkdir(parents=True)
    load("cache/cublas/12.6.4.1/lib/libcublas.so.12")
    load("cache/cublas/12.6.4.1/lib/libcublasLt.so.12")
    load("my site/nvidia/cu13/lib/libnvrtc.so.13")
    load("my site/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
    load("cuda/lib64/libcufft.so.11.3.0.4")
    load("elsewhere/libnvJitLink.so.12")
    loaded = LoadedLibraries(tmp_path)
    loaded.look()
    assert ", ".join(loaded.versions()) == (
        "cublas 12.6.4.1, cufft 11.3.0.4, nvjitlink 12, nvrtc 12.6.85, nvrtc 13.0.88"
    )


def test_a_library_that_is_loaded_later_is_seen(tmp_path, load):
    load("libother.so.1")
    loaded = LoadedLibraries(tmp_path)
    loaded.look()
    assert loaded.versions() == ()
    load("libcurand.so.10.3.7.77")
    deadline = time.monotonic() + 30
    with loaded.watching():
        while not loaded.versions() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert loaded.versions() == ("curand 10.3.7.77",)


def test_a_number_that_is_no_descendant_s_tells_nothing(tmp_path):
    for pid in (os.getpid(), 2**22 + 1):
        (tmp_path / f"{pid}.jsonl").touch()
    loaded = LoadedLibraries(tmp_path)
    loaded.look()
    assert loaded.versions() is None


# Stands in for a CUDA program: it loads a library, starts a log, and stays a moment.
COLLECTED = """
import mmap, os, pathlib, sys, time
kept = mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0)
plan = pathlib.Path(os.environ["WARPMETER_PLAN"]).read_text().split("\\0")
pathlib.Path(plan[plan.index("output") + 1], f"{os.getpid()}.jsonl").touch()
time.sleep(2)
"""


def test_a_collection_keeps_what_a_program_with_libraries_loaded(tmp_path, monkeypatch):
    card = Card(index=0, uuid="GPU-made-up", name="H100", type=gpu_type("h100"), driver="580")
    monkeypatch.setattr(run, "cards", lambda: (card,))
    monkeypatch.setattr(run, "collector", lambda _: tmp_path / "unused.so")
    (library := tmp_path / "libcublas.so.13.4.1.3").write_text("code")
    real = read_capture(TESTS / "captures/projects/cmake-13.0-0.zip").manifest
    invocation = Invocation((sys.executable, "-c", COLLECTED, str(library)), source=real.source)
    run.collect(real.request, invocation, tmp_path / "a.zip")
    assert read_capture(tmp_path / "a.zip").manifest.libraries == ("cublas 13.4.1.3",)
