"""A run's stacks: whose frames they hold, and what those say of the work."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

# Frames that only pass a call on.
_PLUMBING = re.compile(
    r"(^|\.)(_?call_impl|_wrapped_call_impl|decorate\w*|\w*wrap\w*|inner|<lambda>)$"
)
# A comprehension is part of its function.
_INLINE = re.compile(r"(\.<locals>)?(\.<(\w+comp|genexpr)>)+$")
_FETCHING = re.compile(r"torch/utils/data/_utils/fetch\.py|_SingleProcessDataLoaderIter")
_WITH_WORKERS = re.compile(r"_MultiProcessingDataLoaderIter|_try_get_data.*/dataloader\.py")
_BACKWARD = re.compile(r"(backward|grad) torch/autograd/|run_backward")
_SERVING = re.compile(r" (asyncio/|uvloop/|socketserver\.py|grpc/_server|zmq/)")


class Frame(NamedTuple):
    function: str
    file: str | None
    line: int | None
    owner: str


@dataclass(frozen=True)
class Stack:
    frames: tuple[Frame, ...] = ()
    """Outermost first."""

    @cached_property
    def _own(self) -> int:
        """The innermost frame of the user's, or failing that of a library's."""
        owners = [(frame.owner == "user", frame.owner == "library") for frame in self.frames]
        return max(range(len(owners)), key=lambda at: (owners[at], at))

    @property
    def place(self) -> Frame | None:
        return self.frames[self._own] if self.frames else None

    @cached_property
    def below(self) -> tuple[Frame, ...]:
        """What that frame had called. Python's own library counts only where no other was."""
        called = [f for f in self.frames[self._own + 1 :] if not _PLUMBING.search(f.function)]
        return tuple([frame for frame in called if frame.owner != "python"] or called[:1])

    @cached_property
    def loader(self) -> str | None:
        """Whether it is in a DataLoader that has workers, or making a batch itself."""
        return "workers" if self._has(_WITH_WORKERS) else "itself" if self._has(_FETCHING) else None

    @cached_property
    def in_backward(self) -> bool:
        """The autograd engine does the work, on threads of its own."""
        return Stack(self.frames[-1:])._has(_BACKWARD)

    @cached_property
    def serves(self) -> bool:
        """A notebook has an event loop too, and is no server."""
        return self._has(_SERVING) and not self._has(re.compile(" ipykernel"))

    @property
    def is_users(self) -> bool:
        return any(frame.owner == "user" for frame in self.frames)

    def _has(self, pattern: re.Pattern[str]) -> bool:
        return any(_shows(frame, pattern) for frame in self.frames)


@cache
def _shows(frame: Frame, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(f"{frame.function} {frame.file}"))


class Stacks(dict[int, Stack]):
    """By their numbers in `host_stacks`. Any other number has no frames."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        super().__init__()
        self._rows = {
            row["stack"]: (
                row["caller"],
                Frame(_INLINE.sub("", row["function"]), row["file"], row["line"], row["owner"]),
            )
            for row in rows
        }

    def __missing__(self, number: int) -> Stack:
        frames, at = [], number
        for _ in self._rows:
            if at not in self._rows:
                break
            at, frame = self._rows[at]
            # PyTorch's profiler puts this range around all that it records.
            frames += [frame] * (frame.function != "ProfilerStep")
            # A forked process still has the frames of its parent.
            if frame.file == "multiprocessing/popen_fork.py" and frame.function.endswith("_launch"):
                break
        return self.setdefault(number, Stack(tuple(reversed(frames))))
