"""Build a project with its own commands, such as Make's or CMake's, under one CUDA release."""

import itertools
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from warpmeter.support.errors import InputError
from warpmeter.support.findings import Finding, finding
from warpmeter.support.redaction import Secrets
from warpmeter.toolchains.assembly import assemble_toolkit
from warpmeter.toolchains.build import Compilation, added_flags, host_compiler_flags
from warpmeter.toolchains.failures import BuildError, project_failure
from warpmeter.toolchains.nvcc import PROGRAM
from warpmeter.toolchains.shielding import Shield

# In a build's folder: what `{build}` names, the commands' output, and the release's CUDA runtime.
OUTPUT = "out"
LOG = "build.log"
RUNTIME = "runtime"
# A log is read for its first error, which is seldom further from the end than this.
LOG_BYTES_READ = 4 << 20


class Project(Compilation):
    """Its flags are added to each call of nvcc."""

    commands: tuple[tuple[str, ...], ...]
    inputs: tuple[str, ...]
    """Patterns."""
    in_copy: bool
    """The commands do not say where to write, so they get a copy of the inputs to themselves."""


def prepended(variable: str, folders: Sequence[Path], environment: Mapping[str, str]) -> str:
    return os.pathsep.join(filter(None, [*map(str, folders), environment.get(variable)]))


def build_environment(home: Path, arch: str) -> dict[str, str]:
    """What makes Make, CMake, a compiler and PyTorch's extensions use this toolkit and no other."""
    number = arch.removeprefix("sm_")
    minor = len(number.rstrip("af")) - 1
    paths = {
        "PATH": [home / "bin"],
        "CPATH": [home / "include"],
        "LIBRARY_PATH": [home / "lib64", home / "lib64/stubs"],
        "LD_LIBRARY_PATH": [home / "lib64"],
    }
    return {
        **{name: prepended(name, folders, os.environ) for name, folders in paths.items()},
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"), str(home)),
        "CUDACXX": str(home / PROGRAM),
        "CUDAARCHS": number,
        "TORCH_CUDA_ARCH_LIST": f"{number[:minor]}.{number[minor:]}",
    }


def run_project(project: Project, folder: Path, inputs: Sequence[str]) -> list[Finding]:
    """Builds from nothing into `folder`, in place, since CMake writes its path into the results.

    Returns the reasons to doubt that this release made the program.
    """
    home = assemble_toolkit(project.nvcc, project.libraries)
    cwd = _prepare(project, folder, home, inputs)
    host = host_compiler_flags(project.flags)
    with tempfile.TemporaryDirectory(prefix="warpmeter-build-") as scratch:
        calls = Path(scratch, "calls")
        calls.mkdir()
        added = added_flags(project.flags, project.arch)
        for_wrapper = {
            "ARCH": [flag for flag in added if flag.startswith("-gencode")],
            "LINES": [flag for flag in added if flag == "-lineinfo"],
            "HOST": host,
            "FLAGS": Shield(Path(scratch), project.directory).flags(project.flags),
        }
        environment = {
            **os.environ,
            **build_environment(home, project.arch),
            **{f"WARPMETER_NVCC_{name}": shlex.join(words) for name, words in for_wrapper.items()},
            "WARPMETER_NVCC_CALLS": str(calls),
            "PWD": str(cwd),
        }
        secrets = Secrets(project.flags, *project.commands, environment=environment)
        with (folder / LOG).open("w", encoding="utf-8") as log:
            for command in project.commands:
                with tempfile.TemporaryFile(dir=scratch) as printed:
                    status = _execute(command, cwd, environment, printed)
                    printed.seek(0)
                    (output,) = secrets.hide_all([printed.read().decode(errors="replace")])
                print(output, end="", file=log, flush=True)
                if status:
                    output = output[-LOG_BYTES_READ:]
                    cause = f"{Path(command[0]).name} ended with status {status}"
                    cause += f" under nvcc {project.nvcc}"
                    raise project_failure(cause, status, output, [str(home / PROGRAM), *host])
        return _doubts(project, folder, calls)


def _prepare(project: Project, folder: Path, home: Path, inputs: Sequence[str]) -> Path:
    """Returns the folder that the commands run in."""
    for name in (OUTPUT, RUNTIME):
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir(parents=True)
    # With it, a program that links the runtime as a shared library runs where no toolkit is.
    runtime = f"libcudart.so.{project.cuda.partition('.')[0]}"
    shutil.copyfile(home / "lib64" / runtime, folder / RUNTIME / runtime)
    if not project.in_copy:
        return project.directory
    for name in inputs:
        (folder / OUTPUT / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.directory / name, folder / OUTPUT / name)
    return folder / OUTPUT


def _execute(command: Sequence[str], cwd: Path, environment: dict[str, str], log: IO[bytes]) -> int:
    try:
        process = subprocess.Popen(
            command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    except (FileNotFoundError, PermissionError) as error:
        cause = f"the build cannot run {command[0]!r}: {error.strerror}"
        if "/" in command[0] and isinstance(error, FileNotFoundError):
            raise BuildError(cause) from None
        fix = "Install it, or make it executable. There is no shell: for cd or A=b, use `sh -c`."
        raise InputError(cause, fix) from None
    with process:
        try:
            return process.wait()
        finally:
            process.terminate()  # Unlike a kill, this lets make stop its compilers.


def _doubts(project: Project, folder: Path, calls: Path) -> list[Finding]:
    compiled, shared = False, set()
    for call in calls.iterdir():
        cwd, *words = map(os.fsdecode, call.read_bytes().split(b"\0"))
        compiled |= any(word.endswith((".cu", "=cu")) or word == "cu" for word in words)
        for option, value in itertools.pairwise(words):
            if option in ("-o", "--output-file"):
                written = Path(cwd, value).resolve()
                if written.is_relative_to(project.directory) and not written.is_relative_to(folder):
                    shared.add(str(written.relative_to(project.directory)))
    doubts = []
    if not compiled:
        doubts.append(finding("compiler-unused", f"nvcc {project.nvcc} compiled no CUDA source"))
    if shared:
        doubts.append(finding("build-shares-files", f"nvcc wrote {', '.join(sorted(shared)[:5])}"))
    return doubts
