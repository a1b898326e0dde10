"""The accuracy levels. Each collects what the one below does, and more."""

from typing import Literal

from warpmeter.analyses.cells.surveys import CHARACTERIZING_SETS, SURVEY_SET
from warpmeter.support.errors import InputError

Accuracy = Literal["low", "medium", "high"]


def chosen_accuracy(asked: Accuracy | None, *, sample: bool) -> Accuracy:
    if sample and asked not in (None, "low"):
        raise InputError(
            f"samples cannot give {asked} accuracy",
            "Leave out the accuracy, or else --sample, --pid and any window of time or steps.",
        )
    accuracy = asked or ("low" if sample else "medium")
    metric_sets(accuracy)
    return accuracy


def metric_sets(accuracy: Accuracy = "medium") -> tuple[str, ...]:
    """The survey's set, and above `low` the characterization's."""
    if accuracy == "low":
        return (SURVEY_SET,)
    if accuracy not in CHARACTERIZING_SETS:
        raise InputError(f"no accuracy {accuracy!r}", "Choose low, medium or high.")
    return (SURVEY_SET, CHARACTERIZING_SETS[accuracy])
