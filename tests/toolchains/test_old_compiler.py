"""What warpmeter compiles on a user's machine, with the oldest g++ that the manual claims."""

import subprocess
import sysconfig

import pytest
from old_compiler import GXX, old_collector, old_compiler
from places import TESTS

from warpmeter.collect import injection
from warpmeter.collect.python import environment as python
from warpmeter.collect.trial import environment as trial
from warpmeter.doctor.tracing import SHIM_SOURCES
from warpmeter.toolchains.cupti import find_cupti
from warpmeter.toolchains.native import NEEDS_COMPILER
from warpmeter.toolchains.releases import releases

OLDEST, *_, NEWEST = releases()
LIBRARIES = {
    # The rest of the collector is built whole, for a CUPTI that lacks these files' headers.
    "collector": [f for f in injection.NATIVE.glob("*.cpp") if "__has_include" in f.read_text()],
    "tagger": [python.NATIVE / "tagger.cpp"],
    "shield": list(trial.NATIVE.glob("*.cpp")),
    "doctor": list(SHIM_SOURCES.glob("*.cpp")),
}


def test_the_manual_and_the_messages_claim_this_compiler():
    claim = f"g++ {GXX.partition('.')[0]} or newer"
    assert claim in NEEDS_COMPILER
    assert claim in (TESTS.parent / "docs/install.md").read_text()


def test_it_builds_the_collector_without_a_warning():
    assert old_collector(OLDEST).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("name", LIBRARIES)
def test_it_compiles_the_other_sources(name, tmp_path):
    headers = [*find_cupti(NEWEST).include_dirs, sysconfig.get_path("include")]
    # Not -fsyntax-only, which would miss the compiler's own crashes.
    flags = ["-std=c++17", "-S", *(f"-isystem{folder}" for folder in headers)]
    flags += ["-fpermissive"] * (name == "tagger")
    command = [*old_compiler(), *flags, *LIBRARIES[name]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
