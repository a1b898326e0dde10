"""From an experiment file to its cells."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from warpmeter.experiment.best import with_best_values
from warpmeter.experiment.cell import Cell, program_name
from warpmeter.experiment.exclude import check_excludes, is_excluded
from warpmeter.experiment.file import LoadedExperiment
from warpmeter.experiment.model import Matrix, Program, Settings
from warpmeter.experiment.placeholders import RESERVED
from warpmeter.experiment.revisions import HERE, WORKING_TREE, resolve_revision
from warpmeter.experiment.sweep import Parameter, Variant, parameters, variant
from warpmeter.experiment.values import typed
from warpmeter.hardware.gpus import gpu_type
from warpmeter.support.errors import InputError
from warpmeter.support.findings import Finding, finding
from warpmeter.support.model import VARIANT_AXES, Model
from warpmeter.toolchains.cupti import has_range_profiler, resolve_cupti
from warpmeter.toolchains.nvcc import resolve_nvcc
from warpmeter.toolchains.releases import builds_for, release_name

# At two seconds a run, this is half a day on one card.
MAX_RUNS = 20_000


class Defaults(Model):
    """The values of the axes that depend on the machine, for a file that leaves them out."""

    gpu: str | None
    nvcc: str
    cupti: str


@dataclass(frozen=True)
class Point:
    """A cell, with all that the file says about it."""

    cell: Cell
    index: int
    """The program's position in the file."""
    program: Program
    settings: Settings
    variant: Variant
    nvcc: str | None
    """The full version of the cell's CUDA release."""
    skipped: Finding | None
    """Why the cell cannot exist."""


def expand(loaded: LoadedExperiment, defaults: Defaults, gpu: str | None = None) -> list[Point]:
    """The cells, in the file's order. `gpu` replaces the types that the file names."""
    programs = [_Expansion(loaded, index) for index in range(len(loaded.file.programs))]
    if (runs := sum(program.runs() for program in programs)) > MAX_RUNS:
        cause = f"the matrix has {runs:,} runs before excludes, and the limit is {MAX_RUNS:,}"
        raise loaded.document.error(("programs",), cause, "Split it into several experiments.")
    names: set[str] = set()
    for program in programs:
        if program.name in names:
            cause = f"two programs are named {program.name!r}"
            raise loaded.document.error(("programs", program.index), cause, "Give each a 'name'.")
        names.add(program.name)
    candidates = [list(program.choices(defaults, gpu)) for program in programs]
    check_excludes(loaded, candidates)
    points = [
        program.point(choice)
        for program, choices in zip(programs, candidates, strict=True)
        for choice in choices
        if not is_excluded(choice, program.settings.exclude)
    ]
    if not points:
        raise loaded.document.error(("exclude",), "every cell is excluded", "Exclude fewer.")
    return points


def cautions(loaded: LoadedExperiment) -> Iterator[str]:
    """What a file leaves to do less than its author may expect."""
    for index, program in enumerate(loaded.file.programs):
        name = _Expansion(loaded, index).name
        if not program.is_built and loaded.file.settings_of(program).matrix.cuda:
            cause = f"the `cuda` axis is left out for {name}, a command that nothing builds"
            fix = "To build it under each release, give it a `build` or a `source`."
            yield str(loaded.document.error(loaded.place(index, "matrix", "cuda"), cause, fix))
        revisions = loaded.file.settings_of(program).matrix.revision or (HERE,)
        if program.build and not program.inputs and {HERE, WORKING_TREE} & set(revisions):
            cause = f"{name} has no `inputs`, so an edit to its sources will not build it again"
            fix = 'List them, as in `inputs: ["*.cu", Makefile]`, or run with --again.'
            yield str(loaded.document.error(("programs", index, "build"), cause, fix))


def _why_impossible(cell: Cell, program: Program) -> Finding | None:
    if cell.api == "range" and not has_range_profiler(cell.cupti):
        return finding("api-unavailable", f"CUPTI {cell.cupti} has no Range Profiler")
    if cell.gpu and cell.cuda and not builds_for(cell.cuda, gpu_type(cell.gpu).compute_capability):
        return finding("no-compiler", f"nvcc {cell.cuda} cannot build for {cell.gpu}")
    if cell.replay == "user" and not program.user_replay:
        return finding("no-user-replay", f"{cell.program} does not declare user_replay: true")
    return None


class _Expansion:
    """One program's share of the matrix."""

    def __init__(self, loaded: LoadedExperiment, index: int) -> None:
        self.loaded, self.index = loaded, index
        self.program = loaded.file.programs[index]
        self.settings = loaded.file.settings_of(self.program)
        self.name = self.program.name or self._default_name()
        self.axes = {axis: choices for axis, choices in self.settings.matrix if choices}
        self.parameters = self._parameters()
        self.types = {parameter.name: typed(parameter.texts) for parameter in self.parameters}
        self.revisions: dict[str, str] = {}
        if names := self.axes.get("revision"):
            # Excludes name a revision as the file does, and two names of one are one cell.
            self._resolve("revision", None, self._revision)
            self.axes["revision"] = tuple({self.revisions[name]: name for name in names}.values())
        if not self.program.is_built:
            self.axes.pop("cuda", None)

    def runs(self) -> int:
        lengths = map(len, (*self.axes.values(), *self.types.values()))
        return math.prod(lengths) * self.settings.repeats

    def choices(self, defaults: Defaults, gpu: str | None) -> Iterator[dict[str, str]]:
        """The text of every axis and parameter, for each cell."""
        axes = {"program": (self.name,)} | {p.name: p.texts for p in self.parameters} | self.axes
        axes["gpu"] = (_gpu_name(gpu),) if gpu else self._resolve("gpu", defaults.gpu, _gpu_name)
        axes["cupti"] = self._resolve("cupti", defaults.cupti, resolve_cupti)
        if self.program.is_built:
            axes["cuda"] = self._resolve("cuda", defaults.nvcc, resolve_nvcc)
        if self.settings.range_by != "launch":
            axes.setdefault("range_mode", ("user",))
        for values in itertools.product(*axes.values()):
            yield with_best_values(dict(zip(axes, values, strict=True)))

    def point(self, choice: Mapping[str, str]) -> Point:
        params = {name: values[choice[name]] for name, values in self.types.items()}
        axes = {axis: text for axis, text in choice.items() if axis not in params}
        nvcc = axes.get("cuda")
        if "revision" in axes:
            axes["revision"] = self.revisions[axes["revision"]]
        cell = Cell.model_validate({**axes, "params": params, "cuda": nvcc and release_name(nvcc)})
        skipped = _why_impossible(cell, self.program)
        chosen = variant(self.program, choice)
        if self.program.command and not any(chosen.words[:1]):
            where = ("programs", self.index, "command")
            raise self.loaded.document.error(where, "command: no program", "Name it first.")
        return Point(cell, self.index, self.program, self.settings, chosen, nvcc, skipped)

    def _resolve(
        self, axis: str, default: str | None, resolve: Callable[[str], str]
    ) -> tuple[str, ...]:
        if axis in self.axes:
            try:
                return tuple(dict.fromkeys(map(resolve, self.axes[axis])))
            except InputError as error:
                where = self.loaded.place(self.index, "matrix", axis)
                raise self.loaded.document.error(where, error.cause, error.fix) from None
        if default is None:
            raise InputError(
                f"{self.loaded.document.path} names no GPU type, and this machine has no GPU",
                "Run it on a machine with one. To build here for another machine or a cluster, "
                "name the type: `gpu: h100` in the file, or --gpu h100.",
            )
        return (default,)

    def _revision(self, name: str) -> str:
        return self.revisions.setdefault(name, resolve_revision(self.loaded.folder, name))

    def _default_name(self) -> str:
        if self.program.source:
            return PurePath(self.program.source[0].replace("*", "program")).stem
        words = [word for word in self.program.command if isinstance(word, str)] or ["command"]
        return program_name(words)

    def _parameters(self) -> list[Parameter]:
        found = list(parameters(self.program))
        taken = {"program", *self.axes, *(RESERVED if self.program.build else ())}
        taken |= Matrix.model_fields.keys() - VARIANT_AXES
        for parameter in found:
            if parameter.name in taken:
                raise self.loaded.document.error(
                    ("programs", self.index, *parameter.where),
                    f"{parameter.name!r} already names a parameter or an axis",
                    "Rename one of them.",
                )
            taken.add(parameter.name)
        return found


def _gpu_name(name: str) -> str:
    return gpu_type(name).name
