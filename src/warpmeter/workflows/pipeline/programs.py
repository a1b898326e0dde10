"""From a cell to what is built for it, and the words that run it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warpmeter.experiment.file import LoadedExperiment
from warpmeter.experiment.matrix import Point
from warpmeter.experiment.placeholders import BUILD, fill, fill_words, names_in
from warpmeter.experiment.sweep import define_flags
from warpmeter.hardware.gpus import gpu_type
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError
from warpmeter.support.model import digest
from warpmeter.support.typed_path import typed_path
from warpmeter.toolchains.build import Build, plan_build
from warpmeter.toolchains.libraries import resolve_libraries
from warpmeter.toolchains.project import OUTPUT, Project
from warpmeter.workflows.pipeline.checkouts import Tree
from warpmeter.workflows.pipeline.keys import FileHashes

# Keys are made with this in place of the folder's path, so that they survive a move.
ANY_FOLDER = "{build}"


@dataclass(frozen=True)
class Runnable:
    hash: str
    """Of the program's own files, or the key of its build."""
    cwd: Path
    words: tuple[str, ...]
    env: Mapping[str, str]
    identity: tuple[object, ...]
    """All of the above that decides a result, with no path of this machine."""
    build: Build | Project | None = None


class ProgramPlanner:
    """Of one revision, whose files are in `tree`."""

    def __init__(self, loaded: LoadedExperiment, results: Results, tree: Tree) -> None:
        self.loaded, self.results, self.tree = loaded, results, tree
        hashes = FileHashes(tree.folder, results.root)
        self._hash_command, self._hash_inputs = cache(hashes.of_command), cache(hashes.of_patterns)
        self._hash_scripts, self._matches = cache(hashes.of_scripts), cache(hashes.matches)
        self._plan_build = cache(plan_build)

    def runnable(self, point: Point) -> Runnable:
        with self._blame(point, "inputs"):
            inputs = self._hash_inputs(point.program.inputs)
        with self._blame(point, "libraries"):
            if point.nvcc:
                resolve_libraries(point.program.libraries, point.nvcc)
        if point.program.build:
            return self._of_project(point, inputs)
        words, env, check = point.variant.words, dict(point.variant.env), point.settings.check
        build = self._build(point) if point.program.source else None
        with self._blame(point, "command"):
            program = build.key if build else self._hash_command(words)
        with self._blame(point, "check"):
            identity = (program, words, env, self._hash_command(check), inputs)
        return Runnable(program, self.tree.folder, words, env, identity, build)

    def _build(self, point: Point) -> Build:
        with self._blame(point, "source"):
            first, *others = (path for name in point.program.source for path in self._sources(name))
            return self._plan_build(
                first,
                point.variant.flags,
                point.nvcc,
                gpu_type(str(point.cell.gpu)).arch,
                directory=self.tree.folder,
                others=tuple(path for path in dict.fromkeys(others) if path != first),
                libraries=point.program.libraries,
            )

    def _sources(self, name: str) -> list[Path]:
        return list(map(Path, self._matches((name,)))) if "*" in name else [typed_path(name)]

    def _of_project(self, point: Point, inputs: str) -> Runnable:
        variant, arch = point.variant, gpu_type(str(point.cell.gpu)).arch
        values = {**variant.chosen, BUILD: ANY_FOLDER, "cuda": str(point.cell.cuda), "arch": arch}
        project = self._project(point, values, inputs)
        output = self.results.build_folder(project.key) / OUTPUT
        here = values | {BUILD: str(output)}
        names_build = BUILD in names_in((*variant.words, *variant.env.values()))
        # A project that is built in a copy is run there, unless its words say where things are.
        in_copy = project.in_copy and not names_build
        with self._blame(point, "command"):
            words = fill_words(variant.words, values)
            is_made = in_copy or not words or ANY_FOLDER in words[0]
            if not (is_made or names_build) and "/" in words[0]:
                raise InputError(
                    f"{words[0]} is not told where the cell's build is",
                    "Name that folder in 'command', 'args' or 'env', as in {build}/app.",
                )
            scripts = self._hash_scripts(words) if is_made else self._hash_command(words)
        with self._blame(point, "env"):
            env = {name: fill(text, values) for name, text in variant.env.items()}
        with self._blame(point, "check"):
            check = self._hash_command(point.settings.check)
        commands = tuple(fill_words(command, here) for command in point.program.build)
        return Runnable(
            hash=project.key,
            cwd=output if in_copy else self.tree.folder,
            words=fill_words(variant.words, here),
            env={name: fill(text, here) for name, text in variant.env.items()},
            identity=(project.key, words, env, check, scripts),
            build=project.model_copy(update={"commands": commands}),
        )

    def _project(self, point: Point, values: Mapping[str, str], inputs: str) -> Project:
        program, nvcc = point.program, str(point.nvcc)
        named = names_in(word for command in program.build for word in command)
        with self._blame(point, "build"):
            commands = tuple(fill_words(command, values) for command in program.build)
            if not all(commands):
                raise InputError("build: no command", "Name its program first.")
            if BUILD not in named:
                self._check_copy(point)
            scripts = self._hash_scripts(tuple(word for command in commands for word in command))
        # A definition that the commands pass on themselves may mean something else to nvcc.
        passed_on = define_flags({name: values[name] for name in named & program.defines.keys()})
        flags = tuple(flag for flag in point.variant.flags if flag not in passed_on)
        libraries = resolve_libraries(program.libraries, nvcc)
        # `inputs` need not list all that the build reads, so no two commits share one.
        others = (*libraries, *filter(None, [self.tree.commit]))
        return Project(
            key=digest(commands, inputs, scripts, flags, nvcc, values["arch"], *others),
            cuda=values["cuda"],
            nvcc=nvcc,
            arch=values["arch"],
            flags=flags,
            libraries=libraries,
            source_hash=inputs,
            directory=self.tree.folder,
            commands=commands,
            inputs=program.inputs,
            in_copy=BUILD not in named,
        )

    def _check_copy(self, point: Point) -> None:
        files = map(Path, self._matches(point.program.inputs))
        if not point.program.inputs or any(f.is_absolute() or ".." in f.parts for f in files):
            raise InputError(
                "'build' does not name {build}, so every cell would write the same files",
                "Have it write there, as in `make OUT={build}`. Or list the project's files under "
                "'inputs', all within this folder, and each cell builds in a copy of them.",
            )

    @contextmanager
    def _blame(self, point: Point, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            where = self.loaded.place(point.index, key)
            raise self.loaded.document.error(where, error.cause, error.fix) from None
