"""A row of the `launches` view from what the file says about one launch."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from warpmeter.sources.ncu.numbers import parse_whole
from warpmeter.sources.ncu.signatures import kernel_name
from warpmeter.sources.ncu.units import NANOSECONDS_PER_SECOND
from warpmeter.sources.ncu.values import DURATION, NOT_A_NUMBER, Measured, Value

# Cycles, and the rate of the same clock: what roofline scripts collect in place of a duration.
_CLOCKS = (
    ("sm__cycles_elapsed.avg", "sm__cycles_elapsed.avg.per_second"),
    ("gpc__cycles_elapsed.max", "gpc__cycles_elapsed.avg.per_second"),
)
_COLUMNS = {
    "registers": "launch__registers_per_thread",
    "static_shared_bytes": "launch__shared_mem_per_block_static",
    "dynamic_shared_bytes": "launch__shared_mem_per_block_dynamic",
}
_FAILED = "the launch failed"
_IDS = ("device", "stream", "context")
# The window names the process as `[4100] demo`.
_PROCESS = re.compile(r"\[(?P<pid>\d+)\] *(?P<program>.*)", re.DOTALL)
# What a launch that ran always has a number for. A ratio is nan for 0/0, and the profiler's own
# figures, such as the bytes that it saved for a replay, are numbers whatever became of the launch.
_COUNT = re.compile(
    r"(?!profiler__|derived__)\w+\.(?:sum|avg|min|max)(?:\.per_second|\.\w+_elapsed)?"
)


def launch_row(launch: Measured) -> dict[str, Any]:
    facts = launch.facts
    signature = facts.get("kernel") or facts.get("function") or facts.get("symbol") or ""
    duration = launch.number(DURATION)
    if duration is None:
        duration = derived_duration(launch)
    no_duration = _FAILED if has_failed(launch) else "the file has no duration"
    return {
        "kernel": kernel_name(signature) or None,
        "symbol": facts.get("symbol") or (signature if signature.startswith("_Z") else None),
        **{name: _shape(launch, name) for name in ("grid", "block", "cluster")},
        **{name: _id(launch, name) for name in _IDS},
        **{column: whole(launch.number(metric)) for column, metric in _COLUMNS.items()},
        "nvtx": facts.get("nvtx_path") or None,
        "duration_ns": whole(duration),
        "reason": no_duration if whole(duration) is None else None,
        "invocations": parse_whole(facts.get("invocations")),
    }


def process_of(launch: Measured) -> tuple[str | None, int | None]:
    """The host and the process id."""
    return launch.facts.get("host"), parse_whole(_process_fact(launch, "pid"))


def program_of(launch: Measured) -> str | None:
    return _process_fact(launch, "program")


def _process_fact(launch: Measured, name: str) -> str | None:
    window = _PROCESS.fullmatch(launch.facts.get("process", ""))
    return window[name] if window else launch.facts.get(name)


def derived_duration(launch: Measured) -> float | None:
    for cycles_metric, rate_metric in _CLOCKS:
        cycles, rate = launch.number(cycles_metric), launch.number(rate_metric)
        if cycles is not None and rate:
            return cycles / rate * NANOSECONDS_PER_SECOND
    return None


def has_failed(launch: Measured) -> bool:
    """A failed launch has nan for its counts, and may have a grid of no blocks.

    Such a grid is not enough, since a range or a graph has none.
    """
    has_nan = any(count.reason == NOT_A_NUMBER for count in _counts(launch))
    if _dimensions(launch.facts.get("grid", "")) == [0, 0, 0]:
        return has_nan or not any(value.value for value in launch.metrics.values())
    return has_nan and not any(count.value for count in _counts(launch))


def lacks_counts(launch: Measured) -> bool:
    """Its duration, or most of its counts. A lone nan is one counter that the card withheld."""
    lost = [count.reason == NOT_A_NUMBER for count in _counts(launch)]
    duration = launch.metrics.get(DURATION)
    return 2 * sum(lost) > len(lost) or bool(duration and duration.reason == NOT_A_NUMBER)


def _counts(launch: Measured) -> Iterator[Value]:
    return (value for name, value in launch.metrics.items() if _is_count(name))


@cache
def _is_count(metric: str) -> bool:
    return _COUNT.fullmatch(metric) is not None


def drop_placeholders(launch: Measured) -> None:
    """What Nsight Compute prints as 0 for a failed launch, it did not measure either."""
    if has_failed(launch):
        for name, value in launch.metrics.items():
            if value.value == 0:
                launch.metrics[name] = Value(None, value.unit, _FAILED)


def whole(value: float | None) -> int | None:
    """For an integer column, which holds neither a negative size nor one beyond 63 bits."""
    return round(value) if value is not None and 0 <= value < 2**63 else None


def _id(launch: Measured, name: str) -> int | None:
    given = parse_whole(launch.facts.get(name))
    return whole(launch.number(f"launch__{name}_id")) if given is None else given


def _dimensions(text: str) -> list[int | None]:
    inner = text.strip("() ")
    return [parse_whole(part) for part in inner.split("," if inner.count(",") == 2 else ", ")]


def _shape(launch: Measured, name: str) -> list[int | None] | None:
    written = _dimensions(launch.facts.get(name, ""))
    counted = [whole(launch.number(f"launch__{name}_dim_{axis}")) for axis in "xyz"]
    return next((shape for shape in (written, counted) if len(shape) == 3 and all(shape)), None)
