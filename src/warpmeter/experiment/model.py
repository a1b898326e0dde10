"""The experiment file's model. The docstrings of the fields are the text of its JSON Schema."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, create_model, model_validator

from warpmeter.experiment.options import (
    MAX_REPEATS,
    Api,
    Boundary,
    Measuring,
    RangeMode,
    Replay,
    Selecting,
    declared,
)
from warpmeter.experiment.values import (
    Choices,
    Command,
    Commands,
    Label,
    Name,
    Text,
    Texts,
    Words,
    distinct,
    one_or_more,
    with_braces,
)
from warpmeter.support.model import Model

# Every cell is compared with every exclude.
MAX_EXCLUDES = 200
# The largest machines have 16.
MAX_GPUS = 16
# As Slurm's own defaults allow.
MAX_NODES, MAX_TASKS_PER_NODE = 65_533, 512

Exclude = dict[str, Choices]


class Section(Model):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_keys(cls, value: Any) -> Any:
        """A key with nothing after it, as commenting out its items leaves it, is not set."""
        if not isinstance(value, dict):
            return value
        return {k: v for k, v in value.items() if v is not None or k not in cls.model_fields}


def _keys_of(group: type[Selecting | Measuring]) -> type[Section]:
    """A section with a key for each option, in the forms that a file may write it."""
    forms = {str | None: Text | None, tuple[str, ...]: Texts}
    keys: dict[str, Any] = {
        name: (
            forms.get(kind, kind),
            Field(default, description=option.help, ge=option.least, le=option.most),
        )
        for name, kind, default, option in declared(group)
    }
    return create_model(group.__name__, __base__=Section, **keys)


if TYPE_CHECKING:

    class _Selecting(Section, Selecting): ...

    class _Measuring(Section, Measuring): ...

else:
    _Selecting, _Measuring = _keys_of(Selecting), _keys_of(Measuring)


class Matrix(Section):
    """The settings to collect under. An axis that is left out takes its best value."""

    gpu: Choices = ()
    """GPU types, such as h100."""
    cuda: Choices = ()
    """The nvcc releases that build a program's source or project."""
    cupti: Choices = ()
    """CUPTI versions, such as 12.6 or 13.0.85."""
    api: Annotated[tuple[Api, ...], AfterValidator(distinct), one_or_more(Api)] = ()
    range_mode: Annotated[
        tuple[RangeMode, ...], AfterValidator(distinct), one_or_more(RangeMode)
    ] = ()
    replay: Annotated[tuple[Replay, ...], AfterValidator(distinct), one_or_more(Replay)] = ()
    boundary: Annotated[tuple[Boundary, ...], AfterValidator(distinct), one_or_more(Boundary)] = ()
    revision: Choices = ()
    """Git commits, such as main or v1.2, each checked out apart. "." is the working tree."""
    fixes: Choices = ()
    """Fixes to patch into the program, such as tf32 or tf32+compile. "none" is the baseline."""


class Select(_Selecting):
    """The launches to measure. The filters apply in this order."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kill and not (self.count or self.steps or self.duration or self.capture_range):
            raise ValueError("'kill' needs a 'count', 'steps', 'duration' or 'capture_range'")
        try:
            re.compile(self.kernel or "")
        except re.error as error:
            raise ValueError(f"'kernel' is not a regular expression: {error}") from error
        return self


class Settings(_Measuring):
    """What the file sets for all its programs, and a program may set for itself."""

    matrix: Matrix = Matrix()
    exclude: tuple[Exclude, ...] = Field(default=(), max_length=MAX_EXCLUDES)
    """Cells to leave out: each entry names axes or parameters, and the values that must match."""
    select: Select = Select()
    repeats: int = Field(default=1, ge=1, le=MAX_REPEATS)
    """Runs of each cell."""
    gpus: int = Field(default=1, ge=1, le=MAX_GPUS)
    """The cards that each run gets on each of its nodes."""
    nodes: int = Field(default=1, ge=1, le=MAX_NODES)
    """The machines of each run, under the slurm profile. The command starts on every one."""
    tasks_per_node: int = Field(default=1, ge=1, le=MAX_TASKS_PER_NODE)
    """How often Slurm starts the command on each node. With 1, the command starts its ranks."""
    check: Command = ()
    """A command that gets the program's output on standard input, and exits 0 if it is right."""


class Program(Settings):
    """CUDA sources to build and run, a project with its own build, or a command as it is."""

    name: Label | None = None
    """The `program` column. By default, the name of the source or the command."""
    source: Texts = ()
    """The .cu files of one program, relative to the experiment file."""
    build: Commands = ()
    """Builds a project into {build}, for each CUDA release, architecture and swept define."""
    libraries: Texts = ()
    """The release's cublas, cufft, curand, cusolver, cusparse or nvrtc, to build and run with."""
    command: Words = ()
    """Runs in the experiment file's folder, with no shell."""
    flags: Words = ()
    """For nvcc. A word such as {opt: [-O1, -O3]} is swept, here and in args and command."""
    args: Words = ()
    defines: dict[Name, Choices] = {}
    """Compile definitions. A list is swept."""
    env: dict[Name, Choices] = {}
    """Environment variables. A list is swept, and only then are its values recorded."""
    inputs: Texts = ()
    """Files or patterns that it reads. A change to one builds and collects again."""
    user_replay: bool = False
    """The program repeats its work $WARPMETER_REPLAYS times, so `replay: user` can work."""

    @property
    def is_built(self) -> bool:
        return bool(self.source or self.build)

    @model_validator(mode="before")
    @classmethod
    def _restore_braces(cls, value: Any) -> Any:
        if not (isinstance(value, dict) and value.get("build")):
            return value

        def restored(words: Any) -> Any:
            return list(map(with_braces, words)) if isinstance(words, list) else with_braces(words)

        fixed = {key: restored(value[key]) for key in value.keys() & {"command", "args"}}
        if isinstance(value.get("env"), dict):
            fixed["env"] = {name: restored(text) for name, text in value["env"].items()}
        return value | fixed

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.build and (self.source or not self.command):
            raise ValueError("'build' takes no 'source', and needs a 'command' such as {build}/app")
        if bool(self.source) == bool(self.command):
            raise ValueError("a program has either a 'source' or a 'command'")
        if not self.is_built and (self.flags or self.defines):
            raise ValueError("'flags' and 'defines' need a 'source' to compile, or a 'build'")
        if not self.is_built and self.libraries:
            raise ValueError("'libraries' needs a 'source' or a 'build'")
        return self


class Slurm(Section):
    """Settings for the slurm profile. They decide no result, and a workstation ignores them."""

    account: Label | None = None
    partition: Label | None = None
    """For builds, and for collections unless gpu_partition is set."""
    gpu_partition: Label | None = None
    gpu_models: dict[str, Annotated[str, Field(pattern=r"^([A-Za-z0-9_.][A-Za-z0-9_.-]*)?$")]] = {}
    """The cluster's name for each GPU type, where it differs. "" asks for any GPU."""
    minutes_per_run: int = Field(default=2, ge=1)
    """A job's time limit is this times its runs."""
    minutes_per_build: int = Field(default=10, ge=1)
    runs_per_job: int = Field(default=20, ge=1)
    """The most runs that share one GPU job."""
    cpus_per_build: int | None = Field(default=None, ge=1)
    cpus_per_run: int | None = Field(default=None, ge=1)
    """For all of a program's ranks on one node. By default, one for each GPU or task."""
    memory_mb_per_build: int | None = Field(default=None, ge=1)
    memory_mb_per_run: int | None = Field(default=None, ge=1)
    memory_mb: int | None = Field(default=None, ge=1)
    """For each kind of job that has no figure of its own."""
    prologue: Text = ""
    """Shell code that runs at the start of each job, such as `module load gcc`."""


class ExperimentFile(Settings):
    """A warpmeter experiment: programs, metrics, and the matrix to collect them under."""

    name: Label | None = None
    """By default, the file's name."""
    gpu: Choices = ()
    """The GPU types to build for and collect on. By default, the local card's."""
    programs: tuple[Program, ...] = Field(min_length=1)
    derived: dict[Name, Text] = {}
    """Metrics computed for each launch, as SQL expressions."""
    project: Texts = ()
    """Devices to project the kernels' times onto."""
    accuracy: Literal["low", "medium", "high"] = "medium"
    """Decides which counters `project` adds to the metrics."""
    slurm: Slurm = Slurm()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.gpu and self.matrix.gpu:
            raise ValueError("'gpu' is given both at the top and in the matrix")
        return self

    def settings_of(self, program: Program) -> Settings:
        """A program's key replaces the file's. Its matrix does so by axis, and excludes add up."""
        own = program.model_fields_set
        values = {k: getattr(program if k in own else self, k) for k in Settings.model_fields}
        axes = {axis: choices for axis, choices in self.matrix if choices}
        axes |= {axis: choices for axis, choices in program.matrix if choices}
        values["matrix"] = Matrix().model_copy(update={"gpu": self.gpu} | axes)
        values["exclude"] = self.exclude + program.exclude
        return Settings.model_construct(**values)
