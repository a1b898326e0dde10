"""The two steps that need a GPU. Each is one run of the program, with its passes."""

from collections.abc import Sequence
from dataclasses import replace

from warpmeter.analyses.cells.surveys import is_survey, same_program
from warpmeter.analyses.views import Views
from warpmeter.experiment.options import Options
from warpmeter.store.results import Experiment, Results
from warpmeter.support.errors import InputError
from warpmeter.workflows import oneshot
from warpmeter.workflows.counting import is_sampled, with_counters
from warpmeter.workflows.projecting.accuracy import Accuracy, chosen_accuracy, metric_sets


def survey(program: Sequence[str], options: Options, results: Results) -> Experiment:
    """Time, geometry and the transfers, with counts of the main resources or else samples."""
    return oneshot.profile(program, with_counters(options, *metric_sets("low")), results)


def characterize(
    program: Sequence[str],
    options: Options,
    results: Results,
    accuracy: Accuracy = "medium",
) -> Experiment:
    """Operations by kind. The experiment also holds the newest survey of the same command."""
    if not (sets := metric_sets(accuracy)[1:]):
        raise InputError(
            "at low accuracy the survey collects everything",
            "Go on to the project step, or choose medium or high accuracy.",
        )
    # What the user added was collected with the survey.
    alone = replace(options, metrics=(), python=False, region_spans=())
    own = oneshot.profile(program, with_counters(alone, *sets), results)
    return with_survey(results, own)


def collect_for_projection(
    program: Sequence[str],
    options: Options,
    results: Results,
    accuracy: Accuracy | None = None,
) -> Experiment:
    """Both steps."""
    accuracy = chosen_accuracy(accuracy, sample=is_sampled(options))
    surveyed = survey(program, options, results)
    if accuracy == "low" or not has_counters(results, surveyed):
        return surveyed
    return characterize(program, options, results, accuracy)


def has_counters(results: Results, experiment: Experiment) -> bool:
    """Where the survey got none, running the program again would get none either."""
    pieces = Views(results, experiment).batches("metrics", columns=["value"])
    return any(piece["value"].null_count < len(piece) for piece in pieces)


def with_survey(results: Results, characterized: Experiment) -> Experiment:
    own = results.read("runs", characterized.run_ids).to_pylist()[0]
    for earlier in reversed(results.experiments()):
        for run in results.read("runs", earlier.run_ids).to_pylist():
            if is_survey(run) and same_program(run, own):
                keys = [results.key(run["run_id"]), *characterized.keys]
                return results.add_experiment(characterized.name, keys)
    return characterized
