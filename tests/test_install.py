"""The wheel, as a user gets it: built from the checkout and used from an empty folder."""

import os
import platform
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from old_compiler import GLIBC, old_compiler

from warpmeter.toolchains.cache import cache_root

ROOT = Path(__file__).parents[1]
BUNDLED = ("Snakefile", "workflow", "profiles", "samples", "experiments", "recordings", "docs")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def files_under(path):
    found = [path] if path.is_file() else path.rglob("*")
    return [file for file in found if file.is_file() and "__pycache__" not in file.parts]


def test_the_wheel_holds_every_file_of_the_package_and_of_the_workflow(site):
    expected = [file.relative_to(ROOT / "src") for file in files_under(ROOT / "src/warpmeter")]
    expected += [
        "warpmeter/bundle" / file.relative_to(ROOT)
        for name in BUNDLED
        for file in files_under(ROOT / name)
    ]
    assert [str(file) for file in expected if not (site / file).exists()] == []


def test_the_wheel_plans_the_demo_from_an_empty_folder(site, tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "warpmeter", "run", "--dry-run"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "vector_add" in done.stdout
    assert f"{ROOT}/samples" not in done.stdout + done.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the old compiler is for x86-64")
def test_the_wheel_s_collector_needs_no_compiler_and_is_not_used_once_it_is_stale(tmp_path):
    build = [sys.executable, ROOT / "scripts/wheel", "--compiler", shlex.join(old_compiler())]
    subprocess.run([*build, "--out", tmp_path, "12.0"], check=True, capture_output=True)
    (wheel,) = tmp_path.glob(f"*-manylinux_{GLIBC.replace('.', '_')}_x86_64.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/cupti").symlink_to(cache_root() / "cupti")

    def load(version):
        script = (
            "import ctypes; from warpmeter.collect.injection import NATIVE, build_library; "
            f"print(ctypes.CDLL(str(build_library(NATIVE, {version!r}))))"
        )
        bare = {"PATH": "", "PYTHONPATH": site, "WARPMETER_CACHE": tmp_path / "cache"}
        done = subprocess.run([sys.executable, "-c", script], env=bare, capture_output=True)
        return (done.stdout + done.stderr).decode()

    assert f"CDLL '{site}/warpmeter/bundle/native/12.0.146-" in load("12.0")
    assert "give a CUPTI version that needs none: 12.0.146." in load("13.0")
    with (site / "warpmeter/collect/native/log.hpp").open("a") as source:
        source.write("// edited\n")
    stale = load("12.0")
    assert "no C++ compiler" in stale
    assert "needs none" not in stale
