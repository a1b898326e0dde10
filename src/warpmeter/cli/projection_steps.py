"""Runs the steps of `warpmeter project`, and says what each found."""

import pyarrow as pa

from warpmeter.analyses.projection.workloads import kernel_workloads, workload_pieces
from warpmeter.analyses.views import Views
from warpmeter.cli.collecting import say_stored
from warpmeter.cli.projection_request import ProjectionRequest
from warpmeter.collect.interruptions import interruption
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.output import print_doubts, print_findings, print_table, say
from warpmeter.outputs.terminal.projection import print_projection, print_workloads
from warpmeter.store.results import Experiment, Results
from warpmeter.store.schemas import SCHEMAS
from warpmeter.workflows.projecting.project import project, subjects

_TITLES = {
    "survey": "Survey: time, occupancy, memory traffic and transfers",
    "characterize": "Characterize: operations by kind",
    "project": "Project",
}


def run_steps(request: ProjectionRequest) -> bool:
    """Whether every collection was complete, and the projection has rows."""
    results = Results(request.results)
    steps = request.steps()
    experiment = None
    for number, step in enumerate(steps, 1):
        if len(steps) > 1:
            say(f"[{number}/{len(steps)}] {_TITLES[step]}")
        if step == "project":
            stored = experiment or results.require().experiment(request.experiment)
            return _project(request, results, stored, collected=experiment is not None)
        experiment = _collect(request, step, results, experiment)
    return experiment is not None and _show_collection(request, results, experiment)


def _collect(
    request: ProjectionRequest, step: str, results: Results, surveyed: Experiment | None
) -> Experiment:
    from warpmeter.workflows.projecting.steps import characterize, has_counters, survey

    if step == "survey":
        return survey(request.command(), request.options, results)
    if surveyed and interruption():
        return surveyed
    if surveyed and not has_counters(results, surveyed):
        say("skipped: the survey got no counters")
        return surveyed
    return characterize(request.command(), request.options, results, request.accuracy)


def _show_collection(request: ProjectionRequest, results: Results, experiment: Experiment) -> bool:
    found = subjects(results, experiment, request.source)
    if request.format == Format.table:
        for subject in found:
            print_workloads(kernel_workloads(subject), surveyed=request.step == "survey")
    else:
        pieces = [piece for subject in found for piece in workload_pieces(subject)]
        print_table(
            pa.concat_tables(pieces or [SCHEMAS["workloads"].empty_table()]), request.format
        )
    views = Views(results, experiment)
    print_findings(views.table("findings"))
    return say_stored(experiment, views, results.root)


def _project(
    request: ProjectionRequest, results: Results, experiment: Experiment, *, collected: bool
) -> bool:
    (print_findings if collected else print_doubts)(Views(results, experiment).table("findings"))
    projected = project(
        results, experiment, request.targets, source=request.source, overrides=request.overrides
    )
    if request.format == Format.table:
        print_projection(Views(results, experiment), projected.targets if projected.run_ids else ())
    else:
        print_table(projected.launches(encoded=True), request.format)
    print_findings(projected.findings)
    if not projected.run_ids:
        return False
    say(f"stored with experiment {experiment.number} in {results.root}")
    if results.damaged:
        say("A damaged table hides it. If that is another projection, project to its target again.")
        return False
    if request.report:
        _write_report(results, experiment)
    statuses = results.read("runs", experiment.run_ids)["status"].to_pylist()
    return not collected or set(statuses) == {"ok"}


def _write_report(results: Results, experiment: Experiment) -> None:
    """A GPU host may have only what collecting needs."""
    try:
        from warpmeter.outputs.html import write_report

        say(f"report: {write_report(results, experiment)}")
    except ModuleNotFoundError as error:
        say(f"no report, since {error.name} is not installed: run `warpmeter report` where it is")
