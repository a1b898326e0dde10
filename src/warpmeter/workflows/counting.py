"""The counters of a command that chooses its own."""

from dataclasses import replace

from warpmeter.experiment.options import Options
from warpmeter.support.errors import InputError


def is_sampled(options: Options) -> bool:
    return bool(options.sample or options.sample_metrics or options.sample_interval_us)


def with_counters(options: Options, *sets: str) -> Options:
    """Samples take the place of these sets. The metrics that the user named are added to either."""
    if options.range_by != "launch":
        raise InputError(
            f"--range-by {options.range_by} counts kernels together, and this needs each apart",
            "Leave it out, or measure the ranges with: warpmeter profile",
        )
    own = () if is_sampled(options) else sets
    return replace(options, metrics=tuple(dict.fromkeys((*own, *options.metrics))))
