"""Where a program came from."""

import subprocess
from pathlib import Path

from warpmeter.collect.request import Source
from warpmeter.toolchains.build import Compilation

# A huge checkout on a network file system must not hold up a run.
GIT_TIMEOUT_S = 10


def git_state(folder: Path) -> tuple[str | None, bool | None]:
    """The commit that a folder is checked out at, and whether tracked files differ from it."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        status = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_TIMEOUT_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None, None
    lines = status.stdout.decode(errors="replace").splitlines()
    commit = next((line.split()[-1] for line in lines if line.startswith("# branch.oid")), None)
    if commit in (None, "(initial)"):
        return None, None
    return commit, any(not line.startswith("#") for line in lines)


def command_source(folder: Path) -> Source:
    """Of a program that warpmeter did not build, and that runs in this folder."""
    commit, dirty = git_state(folder)
    return Source(git_commit=commit, git_dirty=dirty)


def built_source(build: Compilation, git: tuple[str | None, bool | None]) -> Source:
    return Source(
        nvcc=build.nvcc,
        arch=build.arch,
        flags=build.flags,
        libraries={library.name: library.version for library in build.libraries},
        source_hash=build.source_hash,
        git_commit=git[0],
        git_dirty=git[1],
    )
