"""The other parts of a job, as seen through the folder that they share.

    parts/JOB/beat.NUMBER.BEGAN.ENDED.STAGE.COUNT.HOST    renamed for as long as its part lives
    parts/JOB/NUMBER.BEGAN.zip                            a part's capture
    parts/JOB/NUMBER.BEGAN.told.OUTCOME                   that capture, once it is in a run

Names say everything, so a look is one listing. NFS caches a listing for up to a minute, but not
beyond a client's own change to the folder. Nothing takes a lock, or reads the time of a file.
"""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from enum import IntEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from warpmeter.collect.interruptions import interruption
from warpmeter.collect.job.launchers import JobPart, Variables, workers_part
from warpmeter.support.errors import InputError, WarpmeterError
from warpmeter.support.periodic import periodically

PATIENCE_VARIABLE = "WARPMETER_NODE_TIMEOUT"
# A part is lost once it has been silent for so long. A file server can stall for many seconds.
PATIENCE_S = 60.0
# By default Slurm kills a job 30 s after SIGTERM, and the run must be stored by then.
HURRIED_S = 8.0
BEAT_S = 0.2
# A large job beats more slowly, so that the file server gets no more than this.
BEATS_PER_S = 400
# However short the patience, a part is lost only once it has missed so many beats.
FEWEST_MISSED = 4
# What has ended so many parts as they stored the run would end all the others, one by one.
MOST_ATTEMPTS = 2
# A longer wait for the others is explained.
SILENT_WAIT_S = 3.0
_POLL_S = 0.02
_STORED, _STORING = 10**9, 10**9 + 1


class Moment(IntEnum):
    """Of an execution, in order."""

    START = 0
    DELAYED = 1
    """Its delay is over."""
    STEADY = 2
    """It has timed its steps with tracing off."""
    ENOUGH = 3
    """It has recorded what was asked for."""
    CLOSED = 4
    """Its program may be stopped."""


class _Peer(NamedTuple):
    file: str
    began: int
    stage: int
    host: str
    seen_at: float


class Peers(ExitStack):
    """Outside a job there are none, and nothing is waited for."""

    def __init__(
        self, root: Path | None = None, part: JobPart | None = None, *, expected: bool = False
    ) -> None:
        """With a `root` and no `part`, the program's first processes may yet show one."""
        super().__init__()
        self.part: JobPart | None = None
        self.are_expected = expected or part is not None
        self.may_learn = root is not None and part is None
        self._root = self._folder = root or Path()
        self._file: Path | None = None
        self._seen: dict[int, _Peer] = {}
        self._names: set[str] | None = None
        self._counts, self._beat_s = count(), BEAT_S
        self._execution = self._stage = 0
        self._joined_at = self._looked_at = self._staged_at = time.monotonic()
        self._patience = _patience() if root else PATIENCE_S
        if part:
            self._join(part)

    def learn(self, variables: Variables) -> None:
        """From a process of the program. It may be the launcher, which tells nothing."""
        if self.may_learn and (part := workers_part(variables)):
            self._join(part)
        self.are_expected = self.part is not None

    @property
    def is_first(self) -> bool:
        return not (self.part and self.part.number)

    @property
    def capture(self) -> Path:
        """Where this part's goes."""
        assert self.part
        return self._folder / f"{self.part.number}.{self.part.began}.zip"

    @property
    def lost(self) -> dict[int, str]:
        """The hosts of the parts that fell silent before their capture was written."""
        silent = ((n, x) for n, x in self._seen.items() if self._is_silent(x.seen_at))
        return {number: peer.host for number, peer in silent if peer.stage < _STORED}

    @property
    def any_has_stored(self) -> bool:
        return any(peer.stage >= _STORED for peer in self._seen.values())

    def have_reached(self, moment: Moment) -> bool:
        """This part has. One that does other work may never, so patience ends the wait."""
        stage = self._reach(self._execution * len(Moment) + moment)
        # Where nothing is shared, waiting to hear of the others would miss the whole window.
        behind = self._behind(stage, with_unseen=moment is not Moment.DELAYED)
        return not behind or self._is_silent(self._staged_at)

    def await_moment(self, moment: Moment) -> None:
        while not self.have_reached(moment) and not interruption():
            time.sleep(_POLL_S)

    def await_execution(self) -> bool:
        """So that no rank meets one of the execution before. False if a part has left the job."""
        self._execution += 1
        stage = self._reach(self._execution * len(Moment))
        while self._behind(stage) and not interruption():
            time.sleep(_POLL_S)
        return not (self.lost or self.any_has_stored)

    def end(self) -> JobPart | None:
        """The recording is over, and the capture is about to be written."""
        self.part = self.part and self.part.model_copy(update={"ended": time.time_ns()})
        return self.part

    def say_stored(self) -> None:
        self._reach(_STORED)

    def gather(self) -> Sequence[Path] | str:
        """Waits until all the captures are there. The first part that still lives gets them.

        The others wait on, to step in if that one dies, and get what it `tell`s them.
        """
        assert self.part
        told, explained = f"{self.capture.stem}.told.", False
        while True:
            if name := next((x for x in self._names or () if x.startswith(told)), None):
                self._leave(name)
                return name.removeprefix(told)
            earlier = [x for number, x in self._seen.items() if number < self.part.number]
            gone = [peer for peer in earlier if self._is_silent(peer.seen_at)]
            if sum(peer.stage == _STORING for peer in gone) >= MOST_ATTEMPTS:
                cause = f"{MOST_ATTEMPTS} parts of the job ended while they stored its run"
                raise WarpmeterError(cause, "The parts are kept. Join them with: warpmeter rebuild")
            if len(gone) == len(earlier):
                if not (behind := self._behind(_STORED)):
                    self._reach(_STORING)
                    return [path for path in self._captures() if path.exists()]
                if not explained and time.monotonic() - self._staged_at > SILENT_WAIT_S:
                    explained = True
                    print(f"waiting for {behind} of {self.part.of} parts", file=sys.stderr)
            time.sleep(self._beat_s / 10)

    def tell(self, outcome: str) -> None:
        """The gathered captures are in a run."""
        left = [self.capture.name]
        for number, peer in self._seen.items():
            name = f"{number}.{peer.began}"
            if self._is_silent(peer.seen_at):
                left += [peer.file, f"{name}.zip"]
            else:
                with suppress(FileNotFoundError):
                    (self._folder / f"{name}.zip").rename(self._folder / f"{name}.told.{outcome}")
        self._leave(*left)

    def _captures(self) -> list[Path]:
        others = (self._folder / f"{n}.{peer.began}.zip" for n, peer in self._seen.items())
        return [self.capture, *others]

    def _join(self, part: JobPart) -> None:
        self.part, self.may_learn, self._folder = part, False, self._root / part.job
        self._joined_at = time.monotonic()
        self._beat_s = max(BEAT_S, part.of / BEATS_PER_S)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._beat()
        self.callback(self._beat)
        self.enter_context(periodically(self._beat_s, self._beat))

    def _leave(self, *names: str) -> None:
        self.close()
        assert self._file
        for name in (self._file.name, *names):
            (self._folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # The last to leave succeeds.
            self._folder.rmdir()

    def _reach(self, stage: int) -> int:
        if stage > self._stage:
            self._stage, self._staged_at = stage, time.monotonic()
        return stage

    def _is_silent(self, since: float) -> bool:
        patience = min(self._patience, HURRIED_S) if interruption() else self._patience
        return self._looked_at - since > max(patience, FEWEST_MISSED * self._beat_s)

    def _behind(self, stage: int, *, with_unseen: bool = True) -> int:
        """How many parts may yet reach the stage."""
        if not self.part:
            return 0
        seen = self._seen.values()
        with_unseen = with_unseen and not self._is_silent(self._joined_at)
        unseen = with_unseen * (self.part.of - 1 - len(seen))
        return unseen + sum(x.stage < stage and not self._is_silent(x.seen_at) for x in seen)

    def _beat(self) -> None:
        part = self.part
        assert part
        numbers = (part.number, part.began, part.ended, self._stage, next(self._counts))
        file = self._folder / ".".join(["beat", *map(str, numbers), quote(part.host, safe="")])
        # A file server that refuses for a moment ends nothing. One that goes on makes silence.
        with suppress(OSError):
            if self._file and self._file.exists():
                self._file.rename(file)
            else:
                self._folder.mkdir(parents=True, exist_ok=True)
                file.touch()
            self._file = file
            self._look(part, set(os.listdir(self._folder)))  # noqa: PTH208 (speed)
        self._looked_at = time.monotonic()

    def _look(self, part: JobPart, names: set[str]) -> None:
        """Only a name that is new shows life. A job that was killed leaves its last ones."""
        seen, now = dict(self._seen), time.monotonic()
        for name in sorted(names - (names if self._names is None else self._names)):
            if name.startswith("beat."):
                *numbers, host = name.split(".", 6)[1:]
                number, began, ended, stage, _ = map(int, numbers)
                if number != part.number and part.goes_with(began, ended):
                    seen[number] = _Peer(name, began, stage, unquote(host), now)
        self._seen, self._names = seen, names


def _patience() -> float:
    if not (text := os.environ.get(PATIENCE_VARIABLE)):
        return PATIENCE_S
    with suppress(ValueError):
        if float(text) >= 1:
            return float(text)
    raise InputError(f"{PATIENCE_VARIABLE} is {text!r}", "Give a number of seconds, at least 1.")
