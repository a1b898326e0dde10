"""The tagger's build, on hosts that are not laid out like Debian with pip's PyTorch."""

import sys
import sysconfig
from types import SimpleNamespace

import pytest

from warpmeter.collect.python.startup._warpmeter import libraries
from warpmeter.collect.python.startup._warpmeter.settings import BuildError, Settings

# As g++ behaves on RHEL and Fedora, without the package libstdc++-static.
NO_ARCHIVE = """
case "$*" in
    -print-file-name=*) echo libstdc++.a; exit ;;
    *-static-libstdc++*) printf 'ld: cannot find -lstdc++\\nerror: ld failed\\n' >&2; exit 1 ;;
esac
for word; do case $word in *.partial) echo "$@" >"$word" ;; esac; done
"""


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "g++").write_text(NO_ARCHIVE)
    given = dict.fromkeys(("sources", "cache", "output"), str(tmp_path))
    return Settings(given | {"source_hash": "0", "compiler": ["sh", str(tmp_path / "g++")]})


def test_a_compiler_without_the_static_runtime_links_the_shared_one(settings):
    assert libraries.tagger_library(settings).read_text().startswith("tagger.cpp")


def test_the_linkers_own_complaint_is_the_evidence(settings, tmp_path):
    (tmp_path / "g++").write_text(NO_ARCHIVE.replace("echo lib", "echo /lib"))
    with pytest.raises(BuildError, match="cannot find -lstdc") as raised:
        libraries.tagger_library(settings)
    assert raised.value.part == "compiler"


def test_missing_headers_are_blamed_and_not_the_compiler(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(BuildError, match=r"Python\.h is missing") as raised:
        libraries.tagger_library(settings)
    assert raised.value.part == "headers"


@pytest.mark.parametrize("headers", ["prefix/lib/torch/include", "prefix/include", "venv/include"])
def test_pytorchs_headers_are_found_in_the_package_or_a_prefix(
    settings, tmp_path, monkeypatch, headers
):
    package = tmp_path / "prefix/lib/torch"
    for folder in (package / "lib", package / "include", tmp_path / headers / "ATen"):
        folder.mkdir(parents=True, exist_ok=True)
    (package / "lib/libtorch_cpu.so").symlink_to("../../libtorch_cpu.so")
    (tmp_path / headers / "ATen/record_function.h").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    torch = SimpleNamespace(__path__=[package], __version__="2", compiled_with_cxx11_abi=bool)
    torch.version = SimpleNamespace(git_version="0")
    built = libraries.operators_library(settings, torch, tmp_path / "tagger.so")
    assert f"-isystem{tmp_path / headers} " in built.read_text()
