"""The manifest of a capture: what was asked, on what, and how each pass ended."""

from datetime import datetime
from typing import Literal

from warpmeter.collect.job.launchers import JobPart
from warpmeter.collect.request import Request, Source
from warpmeter.experiment.options import Replay
from warpmeter.support.findings import Finding
from warpmeter.support.model import Model, Origin

CAPTURE_FORMAT = 3

PassKind = Literal["timing", "counters", "sass", "sampling"]
Ending = Literal["exited", "timeout", "killed", "interrupted", "running"]


class Conditions(Model):
    """What NVML saw on the card during the timing pass. None is what it could not tell."""

    sm_clock_min_hz: float | None = None
    sm_clock_max_hz: float | None = None
    throttle_reasons: tuple[str, ...] | None = None
    other_processes: int | None = None
    sm_clocks_hz: dict[str, float] = {}
    """Each card's mean while it had work, by its UUID."""


class Pass(Model):
    """One execution of the program."""

    kind: PassKind
    metrics: tuple[str, ...] = ()
    replay: Replay | None = None
    index: int = 0
    of: int = 1
    """This is pass `index` of the `of` that the metrics need. The last one holds the values."""
    exit_code: int
    """Negative for the number of the signal that ended the program."""
    ending: Ending = "exited"
    """`killed` is the stop that `--kill` asks for. A `running` program outlived its window."""
    wall_ns: int
    attached_at: int | None = None
    """When the recording began, in a program that was running already."""

    @property
    def has_own_exit_code(self) -> bool:
        return self.ending in ("exited", "timeout")


class Manifest(Model):
    format: int = CAPTURE_FORMAT
    warpmeter: str
    collector: str | None = None
    """The hash of the collector's sources."""
    tracing_factor: int = 9
    """That collector's TRACING_FACTOR. The default is that of those which did not record one."""
    run_id: str
    created: datetime
    origin: Origin = "measured"
    request: Request
    command: tuple[str, ...] = ()
    source: Source = Source()
    driver: str | None = None
    cards: dict[str, int] = {}
    """The number that nvidia-smi gives each card, by UUID."""
    chip: str | None = None
    units: dict[str, str] = {}
    """Every counter that the request resolved to, with its unit."""
    passes: tuple[Pass, ...] = ()
    conditions: Conditions = Conditions()
    libraries: tuple[str, ...] | None = None
    """Those that were loaded, such as `cublas 12.6.4.1`, of a program that was given any."""
    check_passed: bool | None = None
    not_run: Literal["skipped", "failed"] | None = None
    """Set for a cell that was never executed. `findings` says why."""
    findings: tuple[Finding, ...] = ()
    """What was known at collection time and cannot be derived from the passes."""
    part: JobPart | None = None
    """Set in what one of a job's several warpmeters recorded."""
    parts: tuple[JobPart, ...] = ()
    """Set in the capture that joins those. The rest of its manifest is that of the first."""
    lost: dict[int, str] = {}
    """The hosts of the parts that were seen, and fell silent."""
