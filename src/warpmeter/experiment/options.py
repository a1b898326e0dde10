"""Every option of a run, declared once.

A field here is a flag of every command that collects, and a keyword in Python. Those of
`Selecting` and `Measuring` are also keys of an experiment file, and are stored with each capture.
The command line imports this module to print its help, so it needs only the standard library.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, NamedTuple, get_args

from warpmeter.support.errors import InputError

Api = Literal["range", "legacy"]
RangeMode = Literal["auto", "user"]
Replay = Literal["kernel", "application", "user"]
Boundary = Literal["none", "push_pop", "enable_disable"]
CaptureRange = Literal["profiler"]
RangeBy = Literal["launch", "nvtx", "profiler"]

# A timing interval stops narrowing long before this.
MAX_REPEATS = 1000
# More tell nothing new, and a window by --duration holds any number.
MAX_STEPS = 10_000
# Longer samples tell no kernels apart, and the hardware's narrow counters could wrap round.
MAX_SAMPLE_INTERVAL_US = 10_000


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str | None = None
    flags: tuple[str, ...] | None = None
    """By default, the field's name with dashes. Empty for an option that has no flag."""
    keyword: str | None = None
    """Its name in Python, where that is not the field's."""
    least: float | None = None
    most: float | None = None
    split: Literal["names", "words"] | None = None
    """How one text is read as several values: at commas, or as a shell would."""


@dataclass(kw_only=True, eq=False)
class Selecting:
    """The launches that a run is about, in each process: its scope, and a pick within it."""

    kernel: Annotated[
        str | None, Option("Only kernels whose name has a match.", "REGEX", ("--kernel", "-k"))
    ] = None
    nvtx: Annotated[str | None, Option("Only launches inside this NVTX range.", "NAME")] = None
    skip: Annotated[int, Option("Skip the first N launches that match.", "N", least=0)] = 0
    count: Annotated[int | None, Option("Only the next N launches that match.", "N", least=1)] = (
        None
    )
    per_kernel: Annotated[
        int | None,
        Option("Count only the first N of each kernel and shape. Times cover all.", "N", least=1),
    ] = None
    top: Annotated[
        int | None,
        Option("Count one launch of the N kernels and shapes that take most time.", "N", least=1),
    ] = None
    delay: Annotated[
        float | None, Option("Record nothing for this long after the start.", "SECONDS", least=0)
    ] = None
    duration: Annotated[
        float | None,
        Option("Record for this long, from the first launch recorded.", "SECONDS", least=0.001),
    ] = None
    steps: Annotated[
        int | None,
        Option(
            "Record N steady steps, and time others with tracing off.", "N", least=1, most=MAX_STEPS
        ),
    ] = None
    capture_range: Annotated[
        CaptureRange | None, Option("Record only from cudaProfilerStart to Stop.")
    ] = None
    kill: Annotated[
        bool, Option("Stop the program once the window is over, or --count launches are in.")
    ] = False


@dataclass(kw_only=True, eq=False)
class Measuring:
    """What is measured of those launches."""

    metrics: Annotated[
        tuple[str, ...],
        Option(
            "Metrics and metric sets. They cost further executions.",
            "NAMES",
            ("--metrics", "-m"),
            split="names",
        ),
    ] = ()
    python: Annotated[
        bool, Option("Give each launch its PyTorch operator, module and Python line.")
    ] = False
    sample: Annotated[
        bool, Option("Sample the GPU's counters while the program runs, once and as usual.")
    ] = False
    sample_metrics: Annotated[
        tuple[str, ...],
        Option(
            "The counters to sample. `default` stands for warpmeter's own.", "NAMES", split="names"
        ),
    ] = ()
    sample_interval_us: Annotated[
        float | None,
        Option(
            "The time between samples. Default: as short as can be kept up.",
            "MICROSECONDS",
            ("--sample-interval",),
            least=1,
            most=MAX_SAMPLE_INTERVAL_US,
        ),
    ] = None
    range_by: Annotated[
        RangeBy, Option("Count whole NVTX ranges, or from cudaProfilerStart to Stop.")
    ] = "launch"
    regions: Annotated[
        bool, Option("Count the work in each marked region of the source.", flags=())
    ] = False
    region_spans: Annotated[
        tuple[str, ...],
        Option("Regions of code that has no markers.", "NAME=FILE:10-20", ("--region",)),
    ] = ()
    warmup: Annotated[
        int,
        Option("Unmeasured executions first, to fill JIT caches.", "N", least=0, most=MAX_REPEATS),
    ] = 0
    timeout_s: Annotated[
        float | None,
        Option("The limit for each execution.", "SECONDS", ("--timeout",), "timeout", least=0.001),
    ] = None


@dataclass(kw_only=True, eq=False)
class Options(Selecting, Measuring):
    """Those of one program, profiled now. An axis that is None takes the value that works best."""

    replay: Annotated[
        Replay | None, Option("Default: application; kernel for CUDA graphs and in advise.")
    ] = None
    range_mode: Annotated[RangeMode | None, Option("Default: auto.")] = None
    api: Annotated[Api | None, Option("Default: range, where CUPTI has it.")] = None
    boundary: Annotated[
        Boundary | None, Option("Default: the one that works with the API and range mode.")
    ] = None
    cupti: Annotated[str | None, Option("The CUPTI that measures.", "VERSION")] = None
    cuda: Annotated[str | None, Option("The nvcc that builds FILE.cu.", "VERSION")] = None
    flags: Annotated[
        Sequence[str],
        Option("A flag for nvcc, as in --flag=-O3.", "FLAG", ("--flag",), split="words"),
    ] = ()
    pid: Annotated[
        int | None, Option("Record this running process and its children.", "PID", least=1)
    ] = None
    name: Annotated[str | None, Option("The experiment's name.", "NAME")] = None
    env: Annotated[Mapping[str, str], Option("Added to the environment.", flags=())] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        for one in declared(Options):
            value, option = getattr(self, one.name), one.option
            if isinstance(value, int | float):
                if option.least is not None and not value >= option.least:
                    raise InputError(f"{one.keyword}={value!r}: expected at least {option.least}")
                if option.most is not None and value > option.most:
                    raise InputError(f"{one.keyword}={value!r}: expected at most {option.most}")


class Declared(NamedTuple):
    name: str
    type: Any
    default: Any
    option: Option

    @property
    def flags(self) -> tuple[str, ...]:
        given = self.option.flags
        return (f"--{self.name.replace('_', '-')}",) if given is None else given

    @property
    def keyword(self) -> str:
        return self.option.keyword or self.name

    @property
    def is_list(self) -> bool:
        return isinstance(self.default, tuple)


def declared(group: type[Selecting | Measuring]) -> Iterator[Declared]:
    for one in fields(group):
        kind, option = get_args(one.type)
        yield Declared(one.name, kind, getattr(group, one.name, None), option)


def values_of(group: type[Selecting | Measuring], holder: object) -> dict[str, Any]:
    """The group's options, from anything that has them."""
    return {one.name: getattr(holder, one.name) for one in fields(group)}


def split_names(texts: str | Sequence[str]) -> tuple[str, ...]:
    whole = texts if isinstance(texts, str) else " ".join(texts)
    return tuple(whole.replace(",", " ").split())
