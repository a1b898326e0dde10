"""The counters of a command that chooses its own."""

from dataclasses import replace

from warpmeter.experiment.options import Options
from warpmeter.support.errors import InputError


def is_sampled(options: Options) -> bool:
    """As asked, or because a second execution would not hold the same launches."""
    asked = options.sample or options.sample_metrics or options.sample_interval_us
    return bool(asked or options.pid or options.steps or options.delay or options.duration)


def with_counters(options: Options, *sets: str) -> Options:
    """Samples take the place of these sets. The metrics that the user named are added to either."""
    if options.range_by != "launch":
        raise InputError(
            f"--range-by {options.range_by} counts kernels together, and this needs each apart",
            "Leave it out, or measure the ranges with: warpmeter profile",
        )
    if sets and is_sampled(options):
        return replace(options, sample=True)
    return replace(options, metrics=tuple(dict.fromkeys((*sets, *options.metrics))))
