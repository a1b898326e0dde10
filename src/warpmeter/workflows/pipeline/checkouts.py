"""Each revision's files, in the results folder. The user's repository is only read."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from warpmeter.experiment.file import LoadedExperiment
from warpmeter.experiment.revisions import WORKING_TREE, git, repository_root
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError

# Any of these would make git write to the user's repository, or run their hooks.
_OFF = ("core.splitIndex", "core.fsmonitor", "submodule.recurse")
_QUIET = (*(w for name in _OFF for w in ("-c", f"{name}=false")), "-c", "core.hooksPath=/dev/null")
_SUBMODULE = "160000"


@dataclass(frozen=True)
class Tree:
    """Where one revision's files are."""

    folder: Path
    """What stands for the experiment file's folder."""
    root: Path
    original: Path
    """The root of the user's working tree."""
    commit: str | None = None

    def environment(self, own: Mapping[str, str]) -> dict[str, str]:
        """Python is to import this revision's package, whichever one pip has installed."""
        if "PYTHONPATH" in own:
            return dict(own)
        inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        paths = [*(self._moved(Path(path)) for path in inherited if path), *self._packages()]
        return {**own, "PYTHONPATH": os.pathsep.join(map(str, paths))} if paths else dict(own)

    def _moved(self, path: Path) -> Path:
        if not (path.is_absolute() and path.resolve().is_relative_to(self.original)):
            return path
        moved = self.root / path.resolve().relative_to(self.original)
        return moved if moved.exists() else path

    def _packages(self) -> Iterator[Path]:
        above = (
            one for one in (self.folder, *self.folder.parents) if one.is_relative_to(self.root)
        )
        for project in dict.fromkeys([*above, *sorted(self.root.glob("[!.]*/"))]):
            if any((project / name).is_file() for name in ("pyproject.toml", "setup.py")):
                yield from (one for one in (project / "src", project) if one.is_dir())


def tree_of(loaded: LoadedExperiment, results: Results, revision: str | None) -> Tree:
    original = repository_root(loaded.folder) if revision else loaded.folder
    if revision in (None, WORKING_TREE):
        return Tree(loaded.folder, original, original)
    root = results.root / "checkouts" / str(revision)
    if not root.exists():
        root.parent.mkdir(parents=True, exist_ok=True)
        (root.parent / ".gitignore").write_text("*\n")
        with tempfile.TemporaryDirectory(prefix=".", dir=root.parent) as scratch:
            _check_out(original, str(revision), Path(scratch, "tree"))
            # Another command may have been quicker.
            if not root.exists():
                Path(scratch, "tree").rename(root)
    commit = git(root, "rev-parse", "HEAD")
    return Tree(root / loaded.folder.relative_to(original), root, original, commit)


def _check_out(original: Path, revision: str, root: Path) -> None:
    """As a repository of its own that borrows the objects, so that a build may call git."""
    root.mkdir(exist_ok=True)
    hashes = git(original, "rev-parse", "--show-object-format")
    git(root, "init", "--quiet", "--template=", f"--object-format={hashes}")
    common = original / git(original, "rev-parse", "--git-common-dir")
    (root / ".git/objects/info/alternates").write_bytes(os.fsencode(f"{common / 'objects'}\n"))
    if (common / "shallow").exists():
        shutil.copy(common / "shallow", root / ".git")
    (root / ".git/HEAD").write_text(git(original, "rev-parse", revision) + "\n")
    tags = git(original, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (root / ".git/packed-refs").write_bytes(os.fsencode(tags and f"{tags}\n"))
    # The user's repository reads the files, since it has their filters, such as Git LFS.
    reading = ("--work-tree", root, "read-tree", "--reset", "-u", revision)
    git(original, *_QUIET, *reading, GIT_INDEX_FILE=str(root / ".git/index"))
    for entry in git(root, "ls-files", "--stage", "-z").split("\0"):
        if entry.startswith(_SUBMODULE):
            fields, _, path = entry.partition("\t")
            # One that the user has not checked out stays empty here too.
            if (original / path / ".git").exists():
                try:
                    _check_out(original / path, fields.split()[1], root / path)
                except InputError as error:
                    cause = f"the submodule {path} of {revision}: {error.cause}"
                    raise InputError(cause, f"Fetch its history: git -C {path} fetch") from None
