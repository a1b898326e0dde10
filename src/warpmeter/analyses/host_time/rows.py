"""The rows of `host_time` for one process: few enough to read, and adding up to its idle time.

A function's time is split by its lines, and then by the library's frames below them, wherever a
part is large. What is left stays with the frame above.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from warpmeter.analyses.host_time.activities import Blamed
from warpmeter.analyses.host_time.stacks import Frame, Stack

Row = dict[str, Any]
Key = TypeVar("Key", bound=Hashable)

# A part gets a row if it has this much of its function's time, and of the process's.
OF_FUNCTION, OF_PROCESS = 0.2, 0.04
# A row is said to be at one frame if this much of it is.
MOST = 0.8
_WORDS = {
    "unknown": "where no stack was seen",
    "computing": "in",
    "launching": "launching kernels in",
    "synchronization": "refilling the GPU's queue after a wait for its result in",
    "copy": "held up by a blocking copy in",
    "allocation": "allocating or freeing GPU memory in",
    "loading": "loading GPU code in",
    "cuda-call": "in a slow CUDA call in",
    "garbage-collection": "collecting garbage in",
    "sleeping": "asleep in",
    "blocked": "blocked in a call in",
    "waiting": "waiting for input or a lock in",
    "requests": "waiting for requests in",
    "worker": "waiting for a worker in",
    "gil": "waiting for the GIL in",
}
_BEHIND = {
    "worker": "waiting{} for a worker, which is in",
    "gil": "waiting for the GIL, which another thread holds in",
}


def host_rows(blamed: Sequence[Blamed]) -> list[Row]:
    """Ordered by their function's time, and then by their own."""
    rows, whole = [], _ns(blamed)
    functions = _grouped(_gathering_garbage(blamed), lambda one: (one.activity, _function(one)))
    for own in sorted(functions.values(), key=_ns, reverse=True):
        least = max(OF_FUNCTION * _ns(own), OF_PROCESS * whole)
        parts: list[list[Blamed]] = []
        parts.append(_split(own, 0, least, parts))
        rows += [_row(part) for part in sorted(parts, key=_ns, reverse=True) if _ns(part) >= 1]
    return rows


def place_words(frame: Frame) -> str:
    """A range, an operator and a built-in function have no file."""
    if frame.file:
        return f"{frame.function}, {_at(frame)}"
    return f"the range {frame.function}" if frame.owner == "user" else frame.function


def _gathering_garbage(blamed: Sequence[Blamed]) -> Iterator[Blamed]:
    """Python starts a collection wherever it happens to be, unless one function brings them on."""
    garbage = [one for one in blamed if one.activity == "garbage-collection"]
    scattered = garbage and _largest(garbage, _function)[1] < 0.5
    for one in blamed:
        is_loose = scattered and one.activity == "garbage-collection"
        yield replace(one, stack=Stack()) if is_loose else one


def _split(own: list[Blamed], depth: int, least: float, parts: list[list[Blamed]]) -> list[Blamed]:
    """Adds the large parts below this frame to `parts`, and gives back the rest."""
    rest = []
    for step, group in _grouped(own, lambda one: _step(one, depth)).items():
        if step and _ns(group) >= least:
            group = _split(group, depth + 1, least, parts)
            if _ns(group) >= least:
                parts.append(group)
                continue
        rest += group
    return rest


def _step(one: Blamed, depth: int) -> Hashable:
    """The line in the function, and then each function below it."""
    if not depth or not one.stack.frames:
        return one.stack.place if not depth else None
    return next((frame[:2] for frame in one.stack.below[depth - 1 : depth]), None)


def _row(part: list[Blamed]) -> Row:
    activity = part[0].activity
    row: Row = {"activity": activity, "idle_ns": round(_ns(part))}
    row["samples"] = round(sum(one.samples for one in part))
    row["loader"] = _largest(part, lambda one: one.loader)[0]
    place, share = _largest(part, lambda one: one.stack.place)
    if not place:
        return row | {"description": _WORDS[activity].removesuffix(" in")}
    row |= {"function": place.function, "file": place.file, "line": place.line}
    words = _WORDS[activity]
    if waits_at := _largest(part, lambda one: one.waits_at)[0]:
        words = _BEHIND[activity].format(f" at {_at(waits_at)}" if waits_at.file else "")
    words += f" {place_words(place)}" + " and other lines" * (share < MOST and bool(place.file))
    if library := _library(part):
        row |= dict(
            zip(("library_function", "library_file", "library_line"), library, strict=False)
        )
        words += f" ({place_words(library)})"
    return row | {"description": words}


def _library(part: list[Blamed]) -> Frame | None:
    """The deepest frame below the function that most of the part is in."""
    found, least, depth = None, MOST * _ns(part), 1
    while True:
        step, part = max(
            _grouped(part, lambda one: _step(one, depth)).items(),  # noqa: B023
            key=lambda item: _ns(item[1]),
        )
        if not step or _ns(part) < least:
            return found
        found = _largest(part, lambda one: one.stack.below[depth - 1])[0]  # noqa: B023
        depth += 1


def _function(one: Blamed) -> Hashable:
    return one.stack.place and one.stack.place[:2]


def _at(frame: Frame) -> str:
    """A file outside the program's folder is known well enough by its last two names."""
    file = frame.file or ""
    file = "/".join(file.split("/")[-2:]) if file.startswith("/") else file
    return f"{file}:{frame.line}" if frame.line else file


def _ns(blamed: Iterable[Blamed]) -> float:
    return sum(one.ns for one in blamed)


def _grouped(blamed: Iterable[Blamed], key: Callable[[Blamed], Key]) -> dict[Key, list[Blamed]]:
    groups = defaultdict(list)
    for one in blamed:
        groups[key(one)].append(one)
    return groups


def _largest(blamed: Sequence[Blamed], key: Callable[[Blamed], Key]) -> tuple[Key, float]:
    times = Counter({each: _ns(group) for each, group in _grouped(blamed, key).items()})
    ((largest, ns),) = times.most_common(1)
    return largest, ns / (times.total() or 1)
