"""The keys that name a run's capture and tables: a hash of all that decides the result."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from warpmeter.store.results import Results
from warpmeter.support.errors import InputError
from warpmeter.support.model import digest

# A command's other arguments may name files that it writes, which must not change its key.
SCRIPT_SUFFIXES = (".py", ".sh", ".jl")
# In any results folder. CMake writes sources there, which a pattern such as **/*.cu would match.
BUILT = re.compile(r"(^|/)(builds/[0-9a-f]{16}|checkouts/[0-9a-f]{12})/")


class Generations:
    """`--again` leaves earlier results in place, so each collection of a run has its own key."""

    def __init__(self, results: Results) -> None:
        captures = results.capture_path("").parent.glob("*.zip")
        self.collected = {path.stem for path in captures} | set(results.keys())
        self._latest: dict[str, int] = {}
        for key in self.collected:
            identity, _, suffix = key.partition("-again")
            generation = int(suffix) if suffix.isdecimal() else 0
            self._latest[identity] = max(generation, self._latest.get(identity, 0))

    def key(self, identity: str, again: bool) -> str:
        """The key of the latest collection, or of the next."""
        generation = self._latest.get(identity, -1) + again
        return f"{identity}-again{generation}" if generation > 0 else identity


class FileHashes:
    """Hashes of the files that a program depends on, each read once."""

    def __init__(self, folder: Path, results: Path) -> None:
        self.folder, self._results = folder, results
        self._hash = cache(self._read)

    def of_command(self, words: tuple[str, ...]) -> str:
        """The executable, if it is given by path, and the scripts. Not what is found on PATH."""
        names = self._scripts(words)
        if words and "/" in words[0]:
            if not (self.folder / words[0]).is_file():
                fix = "Build it first. A path is relative to the experiment file."
                raise InputError(f"no program {words[0]!r}", fix)
            names.append(words[0])
        return self._of(names)

    def of_scripts(self, words: tuple[str, ...]) -> str:
        return self._of(self._scripts(words))

    def of_patterns(self, patterns: Iterable[str]) -> str:
        return self._of(self.matches(patterns))

    def matches(self, patterns: Iterable[str]) -> list[str]:
        names = []
        for pattern in patterns:
            # A name is taken literally where it can be, since it may hold brackets.
            literal = glob.escape(pattern) if (self.folder / pattern).is_file() else pattern
            found = glob.glob(literal, root_dir=self.folder, recursive=True)  # noqa: PTH207
            if glob.has_magic(pattern):
                found = [name for name in found if not self._is_result(name, pattern)]
            if not (files := [name for name in sorted(found) if (self.folder / name).is_file()]):
                fix = "A pattern is relative to the experiment file. For a folder, write DIR/**"
                raise InputError(f"no file matches {pattern!r}", fix)
            names += files
        return names

    def _is_result(self, name: str, pattern: str) -> bool:
        """Whether a wildcard has strayed into what warpmeter wrote."""
        found, asked = (Path(os.path.normpath(self.folder / each)) for each in (name, pattern))
        strayed = found.is_relative_to(self._results) and not asked.is_relative_to(self._results)
        return strayed or bool(BUILT.search(name))

    def _scripts(self, words: tuple[str, ...]) -> list[str]:
        names = [word for word in words if word.endswith(SCRIPT_SUFFIXES)]
        return [name for name in names if os.path.isfile(self.folder / name)]  # noqa: PTH113

    def _of(self, names: Iterable[str]) -> str:
        return digest({name: self._hash(name) for name in names})

    def _read(self, name: str) -> str:
        with (self.folder / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
