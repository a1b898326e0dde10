"""What a trial says as it stops. It is a file of its run's capture."""

from typing import Literal

from warpmeter.support.model import Model

REPORT_FILE = "trial/report.json"
# Fewer say nothing of a step's time.
FEWEST_STEPS = 4


class Offer(Model):
    """A fix, and what it would be for this program."""

    fix: str
    unfit: str | None = None
    """Why it is not worth a trial."""
    lines: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    changes: str | None = None


class Report(Model):
    error: str | None = None
    step: str | None = None
    """What a step is, in words."""
    steps: int = 0
    durations_ns: tuple[float, ...] = ()
    block_steps: int = 8
    """So many in a row hold all that recurs, such as a loader's bursts or a generation's prompt."""
    warm_at: float | None = None
    """In seconds since 1970."""
    startup_cached: bool | None = None
    compared: Literal["loss", "outputs"] | None = None
    rounding: float = 0
    inputs: tuple[tuple[float | None, ...], ...] = ()
    values: tuple[tuple[float | None, ...], ...] = ()
    """By step. None is no number."""
    peak_memory_bytes: int | None = None
    memory_share: float | None = None
    ranks: int = 1
    offers: tuple[Offer, ...] = ()
    missed: tuple[str, ...] = ()
    # The rest is seen from outside.
    round: str = ""
    """Shared by the trials that took turns in one job."""
    gpu: str | None = None
    startup_ns: int | None = None
    wall_ns: int = 0
    host_bytes: int = 0

    @property
    def failure(self) -> str | None:
        if self.error or len(self.durations_ns) >= FEWEST_STEPS:
            return self.error
        if not self.steps:
            return "no step of a PyTorch model was seen"
        return f"the program ended after {self.steps} steps, too soon to time any"
