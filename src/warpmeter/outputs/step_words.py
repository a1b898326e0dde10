"""The stretch and the step in words, which the terminal and the report lay out."""

import math
from collections.abc import Iterator, Sequence

from warpmeter.analyses.views import Row
from warpmeter.support.quantities import LEAST_SHARE, count_text, scaled_text, time_text

_NAMES = {
    "range": "A step, '{}',",
    "period": "A step, from one '{}' to the next,",
    "optimizer": "An optimizer step",
    "repetition": "A step, found by the launches that repeat,",
}
# Steps with tracing on and off differ by less than this through chance alone.
NOTABLE_CHANGE = 0.1
SLOW_STEPS_SHOWN = 3


def visible_parts(parts: Sequence[Row], step: Row) -> list[Row]:
    return [part for part in of_step(parts, step) if part["share"] >= LEAST_SHARE]


def of_step(rows: Sequence[Row], step: Row) -> list[Row]:
    """The rows about the same process and device."""
    return [x for x in rows if (x["process"], x["device"]) == (step["process"], step["device"])]


def headline(step: Row, *, is_alone: bool) -> str:
    """It leads into the step's parts."""
    name = _NAMES[step["found_by"]].format(step["name"])
    where = "" if is_alone else f" on {who(step)}"
    mean, launches = time_text(step["mean_ns"]), count_text(round(step["launches"]), "launch")
    over = f", the mean of {step['steps']:,}" if step["steps"] > 1 else ""
    over += f" in {step['kinds']} kinds" if step["kinds"] > 1 else ""
    over += f" ({step['steps'] + step['left_out']:,} were recorded)" if step["left_out"] else ""
    if step["untraced_ns"] is None:
        return f"{name} takes {mean} while traced and has {launches}{where}{over}:"
    own = f"{name} takes {time_text(step['untraced_ns'])} with tracing off{where}"
    change = step["mean_ns"] / step["untraced_ns"] - 1
    notice = ""
    if abs(change) > NOTABLE_CHANGE:
        notice = (
            f" Under profiling it is {abs(change):.0%} {'longer' if change > 0 else 'shorter'}."
        )
    traced = f"Traced, it takes {mean} and has {launches}{over}:"
    return f"{own}, the mean of {step['untraced_steps']:,}.{notice} {traced}"


def part_share(part: Row) -> str:
    """What profiling added comes on top of the program's own step."""
    return f"{part['share']:+.0%}" if part["part"] == "profiling" else f"{part['share']:.0%}"


def slow_sentences(slow_steps: Sequence[Row], step: Row) -> Iterator[str]:
    for one in of_step(slow_steps, step)[:SLOW_STEPS_SHOWN]:
        name = f"Step {one['step']:,}" + f", of kind {one['kind']}," * (step["kinds"] > 1)
        times = f"{time_text(one['duration_ns'])} against the usual {time_text(one['usual_ns'])}"
        yield f"{name} took {times}: {one['description']}."


def stretch_words(stretch: Row, activity: Row) -> str:
    """What a device's busy and idle time are of."""
    if stretch["basis"] != "steps" or not (outside := activity["startup_ns"]):
        return f"in {stretch['description']}"
    return f"in {stretch['description']}, leaving out the window's other {time_text(outside)}"


def tracing_words(activity: Row) -> str:
    """How a device's idle time allows for tracing. Empty where there is nothing to say."""
    if added := activity["profiling_ns"]:
        return f"Profiling added another {time_text(added)}, which is not counted."
    if estimate := activity["tracing_ns"]:
        return f"Part of the idle time is tracing's: not measured, perhaps {time_text(estimate)}."
    return ""


def achievements(step: Row) -> Iterator[str]:
    yield from _needs(step)
    rates = []
    if step["flops_per_s"] is not None and step["mfu"] is None:
        limit = "at most " * bool(step["flops_estimated"])
        flops = scaled_text(step["flops_per_s"], "FLOP/s")
        rates.append(limit + flops + _of(step["flops_share"], "the 16-bit tensor peak"))
    if step["dram_bytes_per_s"] is not None:
        traffic = scaled_text(step["dram_bytes_per_s"], "B/s")
        rates.append(traffic + _of(step["dram_share"], "DRAM's peak"))
    if rates:
        yield f"It achieves {' and '.join(rates)}, as {step['method']}."
    if step["peak_memory_bytes"]:
        reserved = scaled_text(step["peak_memory_bytes"], "B")
        yield f"The program reserved {reserved} of device memory, in use or not."


def _needs(step: Row) -> Iterator[str]:
    if step["floor_coverage"] is None:
        return
    covered = f"{math.floor(100 * step['floor_coverage'] + 1e-6)}% of its kernel time has a floor"
    if step["floor_ns"] is None:
        yield f"Only {covered}, which is too little to give the step one."
        return
    floor = time_text(step["floor_ns"])
    yield f"Its floor is {floor}: the least that these operators take on this card ({covered})."
    if step["mfu"] is not None:
        work, peak = scaled_text(step["model_flops"], "FLOP"), step["model_peak"]
        yield (
            f"Its model FLOPs utilisation is {100 * step['mfu']:.2g}%: {work} a step, against a "
            f"peak of {scaled_text(peak, 'FLOP/s')} at their precision."
        )


def _of(share: float | None, peak: str) -> str:
    return "" if share is None else f" ({share:.0%} of {peak})"


def who(step: Row) -> str:
    return f"GPU {step['device'] or 0}" if step["rank"] is None else f"rank {step['rank']}"
