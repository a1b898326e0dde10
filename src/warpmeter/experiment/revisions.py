"""The values of the `revision` axis, as git knows them. Nothing here writes to a repository."""

import os
import subprocess
from functools import cache
from pathlib import Path

from warpmeter.support.errors import InputError

# The files as they are, with uncommitted changes: as an experiment file writes it, and as stored.
HERE, WORKING_TREE = ".", "working-tree"
# Enough for Linux's million commits.
HASH_LENGTH = 12


def git(folder: Path, *words: str | Path, **variables: str) -> str:
    # In a hook, git's variables name the user's own index, which would then be written.
    inherited = {k: v for k, v in os.environ.items() if k not in _repository_variables()}
    done = subprocess.run(
        ["git", "-C", folder, *words],
        env=inherited | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        raise InputError(f"git: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


@cache
def _repository_variables() -> list[str]:
    try:
        names = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True)
    except FileNotFoundError:
        raise InputError("revisions need git, which is not on PATH", "Install it.") from None
    return [name for name in names.split() if not name.startswith("GIT_CONFIG")]


def repository_root(folder: Path) -> Path:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel"))
    except InputError as error:
        cause = f"{folder} has no revisions: {error.cause}"
        raise InputError(cause, "Keep the experiment file in the program's repository.") from None


def resolve_revision(folder: Path, name: str) -> str:
    root = repository_root(folder)
    if name in (HERE, WORKING_TREE):
        return WORKING_TREE
    try:
        commit = git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except InputError:
        fix = "Name a branch, tag or hash. A CI clone may lack it: fetch it, and write origin/NAME."
        raise InputError(f"no commit {name!r} in {root}", fix) from None
    return commit[:HASH_LENGTH]


def commits_between(folder: Path, first: str, last: str) -> list[str]:
    """Both ends, and the main line between them. A merged branch counts as its merge."""
    span = f"{first}..{last}"
    descendants = set(git(folder, "rev-list", "--ancestry-path", span, "--").split())
    line = git(folder, "rev-list", "--first-parent", "--reverse", span, "--").split()
    later = [commit[:HASH_LENGTH] for commit in line if commit in descendants]
    return [first, *later]
