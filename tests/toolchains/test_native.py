import ctypes
import shutil

import pytest

from warpmeter.collect.injection import NATIVE
from warpmeter.doctor.tracing import SHIM_SOURCES
from warpmeter.toolchains.cache import ToolchainError
from warpmeter.toolchains.cupti import find_cupti
from warpmeter.toolchains.native import build_library, source_hash
from warpmeter.toolchains.releases import releases

*_, NEWEST = releases()
SOURCE = """
#include <cuda.h>
#include "offset.hpp"
extern "C" [[gnu::visibility("default")]] int version() {
  int unused;
  return CUDA_VERSION + kOffset;
}
"""


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "a folder"
    path.mkdir()
    (path / "version.cpp").write_text(SOURCE)
    (path / "offset.hpp").write_text("constexpr int kOffset = 7;\n")
    return path


@pytest.fixture
def cupti(tmp_path, monkeypatch):
    found = find_cupti("12.6")
    monkeypatch.setenv("WARPMETER_CACHE", str(tmp_path / "cache"))
    return found


def test_a_library_is_built_once_and_then_needs_no_compiler(folder, cupti, monkeypatch, tmp_path):
    library = build_library(folder, cupti)
    assert ctypes.CDLL(str(library)).version() == 12060 + 7
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert build_library(shutil.copytree(folder, tmp_path / "elsewhere"), cupti) == library


def test_a_missing_compiler_is_named(folder, cupti, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(ToolchainError, match="no-such-compiler was not found"):
        build_library(folder, cupti)


def test_strict_makes_a_warning_an_error_and_a_note_none(folder, cupti):
    (folder / "note.cpp").write_text('#pragma message ("deprecated")\n')
    with pytest.raises(ToolchainError, match="unused"):
        build_library(folder, cupti, strict=True)
    (folder / "version.cpp").unlink()
    assert build_library(folder, cupti, strict=True).is_file()


def test_an_edited_header_changes_the_hash(folder):
    before = source_hash(folder)
    (folder / "offset.hpp").write_text("constexpr int kOffset = 8;\n")
    assert source_hash(folder) != before


@pytest.mark.parametrize(
    ("shipped", "release"),
    # The doctor's tracer wraps the Range Profiler, so it is built with 12.6 at the oldest.
    [(NATIVE, NEWEST), (SHIM_SOURCES, "12.6"), (SHIM_SOURCES, NEWEST)],
    ids=lambda value: value if isinstance(value, str) else value.parent.name,
)
def test_shipped_sources_compile_without_a_warning(shipped, release):
    assert build_library(shipped, release, strict=True).read_bytes().startswith(b"\x7fELF")


def test_a_compiler_with_a_stray_quote_is_refused(folder, cupti, monkeypatch):
    monkeypatch.setenv("CXX", '"g++')
    with pytest.raises(ToolchainError, match="CXX is no command"):
        build_library(folder, cupti)
