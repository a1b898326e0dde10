"""Compiles the tagger against this process's Python and PyTorch, once for each version."""

from __future__ import annotations

import fcntl
import os
import sys
import sysconfig
import zlib
from pathlib import Path
from types import ModuleType

from .settings import Settings

# NDEBUG must be as in the release builds: it changes the layout of PyTorch's RecordFunction.
FLAGS = ["-DNDEBUG", "-fPIC", "-shared", "-pthread", "-fvisibility=hidden", "-s"]


def tagger_library(settings: Settings) -> Path:
    if sys.implementation.name != "cpython":
        raise RuntimeError(f"this Python is {sys.implementation.name}, not CPython")
    headers = [sysconfig.get_path("include"), sysconfig.get_path("platinclude")]
    # Python's internal headers are C. A program may bring an older libstdc++ than the compiler's.
    flags = ["-std=c++17", "-O2", "-fpermissive", *(f"-isystem{folder}" for folder in headers)]
    flags += ["-static-libstdc++", "-Wl,--exclude-libs,ALL"]
    return _built(settings, "tagger", sys.version, flags)


def operators_library(settings: Settings, torch: ModuleType, tagger: Path) -> Path:
    folder = Path(torch.__path__[0])
    flags = [
        "-std=c++2a",
        "-O1",
        "-fno-access-control",
        f"-isystem{folder / 'include'}",
        f"-L{folder / 'lib'}",
    ]
    flags += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
    flags += ["-ltorch_cpu", "-lc10", f"-L{tagger.parent}", f"-l:{tagger.name}"]
    version = f"{torch.__version__} {torch.version.git_version} {tagger.name}"
    return _built(settings, "operators", version, flags)


def _built(settings: Settings, name: str, version: str, flags: list[str]) -> Path:
    key = zlib.crc32(f"{version} {os.uname().machine}".encode())
    library = Path(settings.cache, f"{name}-{settings.source_hash}-{key:08x}.so")
    if library.exists():
        return library
    import subprocess

    library.parent.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            partial = library.with_suffix(".partial")
            command = [*settings.compiler, f"{name}.cpp", *FLAGS, *flags, "-o", str(partial)]
            # A compiler's wrapper can be a Python program, which would wait for this lock.
            environment = {k: v for k, v in os.environ.items() if k != "WARPMETER_PYTHON"}
            done = subprocess.run(
                [*command, f"-Wl,-soname,{library.name}"],
                cwd=settings.sources,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode:
                lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
                first = next((line for line in lines if "error" in line), lines[0])
                raise RuntimeError(f"{name}.cpp does not compile: {first}")
            partial.replace(library)
    return library
