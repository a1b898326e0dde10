"""Which level of repetition is the step: not the epoch around it, nor the layers inside it."""

import numpy as np

from warpmeter.support.repetition.levels import REGULAR, RELATED, Integers, Launches, Level

# The deepest models have 126 layers, and an eager backward pass up to 250 launches in each.
MOST_LAYERS, LONGEST_LAYER, SHORTEST_LAYER = 128, 300, 5
# Between two passes through its layers, a model launches at least a norm, a head and an embedding.
FRAME_LAUNCHES = 3
# Up to this many micro-batches before an optimizer's launches are one step.
MOST_ACCUMULATED = 8
# A piece that shares less than this with the usual one, though as long, is of another kind.
OTHER_KIND = 0.85
# What a program launches to log a value, at most, and as a share of a step.
LOGGING_LAUNCHES, LOGGING_SHARE = 8, 0.05
# Other launches are a phase, such as an evaluation, if they are as many as those of so many steps.
PHASE_STEPS = 3


def step_level(launches: Launches) -> Level | None:
    """Goes down from the coarsest level for as long as the finer one is the step."""
    if not launches.levels:
        return None
    top = max(launches.levels, key=lambda level: level.score)
    best, *finer = (
        level
        for level in launches.levels
        if 2 * level.weight >= top.weight and level.at[0] < top.at[-1] and level.at[-1] > top.at[0]
    )
    for level in finer:
        counts = np.diff(np.searchsorted(level.at[np.append(~level.scraps, True)], best.at))[
            best.related
        ]
        tally = np.bincount(counts, minlength=2)[1:]
        if (times := int(tally.argmax()) + 1) == 1 or tally.max() < 0.75 * tally.sum():
            best = level if level.score >= best.score else best
        elif _holds_steps(launches, best, level, times):
            best = level
        elif level.regular_weight >= RELATED * best.weight:
            break
    return best if launches.repeats_its_order(best) else None


def stand_ins(launches: Launches, level: Level) -> list[Level]:
    """For a level with too few pieces: the micro-batches inside them."""
    finer = (one for one in launches.levels if level.unit > 1.5 * one.unit >= 1.5 * LONGEST_LAYER)
    return [one for one in finer if one.regular_weight >= RELATED * level.weight]


def _holds_steps(launches: Launches, outer: Level, inner: Level, times: int) -> bool:
    """Whether `inner`, which `outer` has so many times, is the step and the rest occasional."""
    rest = np.maximum(outer.usual - times * inner.usual, 0)
    extra = max(int(rest.sum()), abs(outer.unit - times * inner.unit))
    if extra <= min(max(1, LOGGING_SHARE * inner.unit), LOGGING_LAUNCHES, outer.unit / 10):
        return times > 2 or not extra or _is_no_layer(launches, inner)
    if inner.regular_weight < RELATED * outer.weight:
        return False
    if _is_no_layer(launches, inner):
        # A micro-batch has more or less than the others. A prefill has other launches.
        is_other = inner.shared < OTHER_KIND * np.minimum(np.diff(inner.at), inner.unit)
        if 2 * (is_other & ~inner.scraps).sum() >= len(outer.at):
            return True
        # A mixture of experts reads its routes in each layer.
        if extra <= LOGGING_LAUNCHES or _is_rich(launches, inner):
            return times > MOST_ACCUMULATED or 2 * extra >= inner.unit
    if times > MOST_LAYERS:
        return extra < outer.unit / 5
    # An evaluation is long, and it is not the same layers' other pass.
    is_long = extra >= PHASE_STEPS * inner.unit and times > MOST_ACCUMULATED
    return is_long and inner.unit > 1 and 2 * _in_each(rest, times) < extra


def _in_each(counts: Integers, layers: int) -> int:
    """The launches that come with every layer. A head can pass for one more, in one pass only."""
    return int(counts[counts >= REGULAR * layers].sum())


def _is_no_layer(launches: Launches, level: Level) -> bool:
    return level.hands_over or _is_rich(launches, level)


def _is_rich(launches: Launches, level: Level) -> bool:
    """It is too long for a layer, or has layers of its own."""
    most = level.unit - FRAME_LAUNCHES
    return level.unit >= LONGEST_LAYER or RELATED * level.unit <= launches.layered(level) <= most


def is_one_pass(launches: Launches, level: Level) -> bool:
    """Whether the pieces are the layers of a model that ran only once or twice."""
    pieces, ids = int(level.related.sum()) + 1, launches.ids
    if level.unit < SHORTEST_LAYER or pieces > MOST_LAYERS or _is_no_layer(launches, level):
        return False
    rest = np.maximum(np.bincount(ids, minlength=launches.identities) - pieces * level.usual, 0)
    has_other_pass = 2 * _in_each(rest, pieces) > rest.sum()
    foreign = np.append(0, np.cumsum(level.usual[ids] == 0))[[*level.at, len(ids)]]
    lengths = np.diff(level.at, append=len(ids))
    frames = np.diff(foreign) * (lengths <= (PHASE_STEPS + 1) * level.unit)
    has_frame_between = 0 < (frames[:-1] >= FRAME_LAUNCHES).sum() <= 2
    is_framed = foreign[0] > 0 and frames[-1] >= FRAME_LAUNCHES - 1
    return bool(has_other_pass or has_frame_between or is_framed)
