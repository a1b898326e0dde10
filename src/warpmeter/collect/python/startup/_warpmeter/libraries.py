"""Compiles the tagger against this process's Python and PyTorch, once for each version."""

from __future__ import annotations

import fcntl
import os
import re
import sys
import sysconfig
import zlib
from pathlib import Path
from types import ModuleType

from .settings import BuildError, Settings

# NDEBUG must be as in the release builds: it changes the layout of PyTorch's RecordFunction.
FLAGS = ["-DNDEBUG", "-fPIC", "-shared", "-pthread", "-fvisibility=hidden", "-s"]
STATIC_RUNTIME = "-static-libstdc++"
# The linker's complaints do not say "error". Only the line after them does.
COMPLAINT = re.compile(r"error|cannot find|undefined reference")


def tagger_library(settings: Settings) -> Path:
    if sys.implementation.name != "cpython":
        raise RuntimeError(f"this Python is {sys.implementation.name}, not CPython")
    headers = [sysconfig.get_path("include"), sysconfig.get_path("platinclude")]
    # Python's internal headers are C. A program may bring an older libstdc++ than the compiler's.
    flags = ["-std=c++17", "-O2", "-fpermissive", *(f"-isystem{folder}" for folder in headers)]
    flags += [STATIC_RUNTIME, "-Wl,--exclude-libs,ALL"]
    return _built(settings, "tagger", sys.version, flags, Path(headers[0], "Python.h"))


def operators_library(settings: Settings, torch: ModuleType, tagger: Path) -> Path:
    folder = Path(torch.__path__[0])
    headers, abi = torch_headers(folder), int(torch.compiled_with_cxx11_abi())
    flags = ["-std=c++2a", "-O1", "-fno-access-control", f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
    # Naming the compiler's own folder would put it before the C++ library's, which breaks both.
    flags += [] if headers == Path("/usr/include") else [f"-isystem{headers}"]
    flags += [f"-L{folder / 'lib'}", "-ltorch_cpu", "-lc10"]
    flags += [f"-L{tagger.parent}", f"-l:{tagger.name}"]
    version = f"{torch.__version__} {torch.version.git_version} {abi} {tagger.name}"
    return _built(settings, "operators", version, flags, headers / "ATen" / "record_function.h")


def torch_headers(folder: Path) -> Path:
    """pip's are in the package. conda-forge's are in the prefix that its libraries link into."""
    prefix = (folder / "lib" / "libtorch_cpu.so").resolve().parents[1]
    places = [root / "include" for root in (folder, prefix, Path(sys.prefix))]
    return next((place for place in places if (place / "ATen").is_dir()), places[0])


def _built(settings: Settings, name: str, version: str, flags: list[str], header: Path) -> Path:
    key = zlib.crc32(f"{version} {os.uname().machine}".encode())
    library = Path(settings.cache, f"{name}-{settings.source_hash}-{key:08x}.so")
    if library.exists():
        return library
    if not header.exists():
        raise BuildError("headers", f"{header} is missing")
    library.parent.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            # RHEL and Fedora have the archive in a package that few install.
            if not _compiler(settings, "-print-file-name=libstdc++.a").startswith("/"):
                flags = [flag for flag in flags if flag != STATIC_RUNTIME]
            partial = library.with_suffix(".partial")
            output = ["-o", str(partial), f"-Wl,-soname,{library.name}"]
            _compiler(settings, f"{name}.cpp", *FLAGS, *flags, *output)
            partial.replace(library)
    return library


def _compiler(settings: Settings, *words: str) -> str:
    """What it prints."""
    import subprocess

    done = subprocess.run(
        [*settings.compiler, *words],
        cwd=settings.sources,
        # A compiler's wrapper can be a Python program, which would wait for the lock.
        env={k: v for k, v in os.environ.items() if k != "WARPMETER_PYTHON"} | {"LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        first = next(filter(COMPLAINT.search, lines), lines[0])
        raise BuildError("compiler", f"{settings.compiler[0]} {words[0]}: {first}")
    return done.stdout
