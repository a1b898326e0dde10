"""warpmeter's own C++ libraries: from the wheel, or compiled once for each CUPTI version."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess

from warpmeter.support import shipped
from warpmeter.support.model import digest
from warpmeter.toolchains.cache import ToolchainError, cached_folder
from warpmeter.toolchains.cupti import Cupti, find_cupti, resolve_cupti

SOURCE_SUFFIXES = (".cpp", ".hpp", ".h")
COMPILE_FLAGS = (
    "-std=c++17",
    "-O2",
    "-fPIC",
    "-pthread",
    "-fvisibility=hidden",
    "-Wall",
    "-Wextra",
)
# The library lives in other people's processes: it keeps to its own symbols, and leaks none of
# the C++ runtime's.
LINK_FLAGS = ("-shared", "-pthread", "-Wl,--exclude-libs,ALL", "-s", "-ldl")
LIBRARY = "libwarpmeter.so"
NEEDS_COMPILER = "It needs g++ 8 or newer. Install it, or name one in CXX."
# Beside it: whatever the compiler had to say.
_WARNINGS = "warnings.txt"
# The option in brackets is there in any language.
_WARNING = re.compile(r": [Ww]arning: |\[-W")


def host_compiler() -> list[str]:
    """The command in CXX, or g++."""
    try:
        command = shlex.split(os.environ.get("CXX", "")) or ["g++"]
    except ValueError as error:
        raise ToolchainError(f"CXX is no command: {error}", "Correct its quotes.") from None
    if shutil.which(command[0]) is None:
        raise ToolchainError(f"no C++ compiler: {command[0]} was not found", NEEDS_COMPILER)
    return command


def _source_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in SOURCE_SUFFIXES)


def source_hash(folder: Path) -> str:
    return digest(
        {
            str(file.relative_to(folder)): hashlib.sha256(file.read_bytes()).hexdigest()
            for file in _source_files(folder)
        }
    )


def _run(command: Sequence[str | Path], folder: Path, version: str) -> CompletedProcess[str]:
    # Run from the sources' folder, so that no absolute path gets into the library.
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise ToolchainError(
            f"{folder} does not compile against CUPTI {version}\n{done.stderr.strip()}",
            NEEDS_COMPILER,
        )
    return done


def _compile(folder: Path, cupti: Cupti, compiler: list[str], output: Path) -> None:
    from concurrent.futures import ThreadPoolExecutor

    flags = [*COMPILE_FLAGS, *(f"-isystem{path}" for path in cupti.include_dirs)]
    sources = sorted(folder.glob("*.cpp"))
    objects = [output / f"{source.stem}.o" for source in sources]

    # Reading the standard library's headers is half of the work, so it is done once for all.
    header, precompiled = output / "standard.hpp", output / "standard.hpp.gch"
    header.write_bytes(_standard_includes(folder))
    _run([*compiler, *flags, "-x", "c++-header", header, "-o", precompiled], folder, cupti.version)

    def compile_one(source: Path, target: Path) -> str:
        words: list[str | Path] = ["-include", header, "-c", source.name, "-o", target]
        return _run([*compiler, *flags, *words], folder, cupti.version).stderr

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        (output / _WARNINGS).write_text("".join(pool.map(compile_one, sources, objects)))
    # A program may bring an older libstdc++ than the compiler's, as conda's Python does.
    archive = _run(
        [*compiler, "-print-file-name=libstdc++.a"], folder, cupti.version
    ).stdout.strip()
    runtime = ["-static-libstdc++", "-static-libgcc"] if Path(archive).is_absolute() else []
    link: list[str | Path] = [*objects, *runtime, *LINK_FLAGS, "-o", output / LIBRARY]
    _run([*compiler, *link], folder, cupti.version)
    for path in (*objects, header, precompiled):
        path.unlink()


def _standard_includes(folder: Path) -> bytes:
    text = b"".join(path.read_bytes() for path in _source_files(folder))
    return b"".join(sorted(set(re.findall(rb"(?m)^#include <\w+>\n", text))))


def _compiler_or_others(key: str) -> list[str]:
    """Where there is no compiler, the error names the CUPTI versions that need none."""
    try:
        return host_compiler()
    except ToolchainError as error:
        carried = sorted(each.name.partition("-")[0] for each in shipped.PREBUILT.glob(f"*-{key}"))
        if not carried:
            raise
        hint = f"Or give a CUPTI version that needs none: {', '.join(carried)}."
        raise ToolchainError(error.cause, f"{error.fix} {hint}") from None


def build_library(folder: Path, cupti: Cupti | str, *, strict: bool = False) -> Path:
    """The folder's *.cpp as a shared library that is not linked to CUPTI.

    `strict` makes warnings errors. A library that is in the wheel or the cache needs no compiler.
    Its name holds a digest of the sources, so one that they have outdated is never found.
    """
    version = resolve_cupti(cupti) if isinstance(cupti, str) else cupti.version
    key = digest(source_hash(folder), COMPILE_FLAGS, LINK_FLAGS, _WARNINGS, platform.machine())
    if not strict and (prebuilt := shipped.PREBUILT / f"{version}-{key}" / LIBRARY).exists():
        return prebuilt

    def fill(scratch: Path) -> None:
        compiler = _compiler_or_others(key)
        _compile(folder, find_cupti(cupti) if isinstance(cupti, str) else cupti, compiler, scratch)

    built = cached_folder(f"native/{version}-{key}", fill, LIBRARY)
    # A note alone is no warning. NVIDIA's headers print some with `#pragma message`.
    if strict and _WARNING.search(warnings := (built / _WARNINGS).read_text()):
        raise ToolchainError(f"{folder} compiles against CUPTI {version} with warnings\n{warnings}")
    return built / LIBRARY
