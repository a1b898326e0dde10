"""What `warpmeter run` ends with."""

import shlex
from collections import Counter
from pathlib import Path

import pyarrow as pa

from warpmeter.analyses.views import Views
from warpmeter.cli.options import DEFAULT_RESULTS
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.grid import print_grid
from warpmeter.outputs.terminal.layout import print_lines
from warpmeter.outputs.terminal.output import print_table, say
from warpmeter.outputs.terminal.projection import print_projection
from warpmeter.outputs.terminal.regions import print_regions
from warpmeter.outputs.terminal.run_findings import (
    first_lines,
    print_run_findings,
    print_smallest_changes,
)
from warpmeter.outputs.terminal.run_tables import (
    cell_table,
    fastest_lines,
    program_table,
    runs_in_matrix,
)
from warpmeter.outputs.terminal.shared_memory import print_shared_memory
from warpmeter.outputs.terminal.trials import print_trials
from warpmeter.store.results import Experiment, Results
from warpmeter.workflows.pipeline.jobs import read_outcome
from warpmeter.workflows.pipeline.launch import finish
from warpmeter.workflows.pipeline.plan import Plan, Stage
from warpmeter.workflows.pipeline.published import registered

# About a screen. Larger experiments get a row a program, and the rest is a query away.
MAX_CELLS_LISTED = 30


def conclude(plan: Plan, until: Stage = "publish", format: Format = Format.table) -> bool:
    """Tidies up after the jobs and prints the summary. Returns whether every run is ok."""
    for note in finish(plan):
        say(note)
    _warn_of_failed_builds(plan, until)
    results = Results(plan.results)
    experiment = registered(results, plan.name, plan.keys)
    if experiment is None or until in ("build", "collect"):
        _say_what_is_left(plan)
        return False
    views = Views(results, experiment)
    runs = views.table("runs")
    cells = cell_table(views.rows("cells"), format == Format.table)
    say("")
    if format != Format.table:
        print_table(cells, format)
    else:
        print_table(cells if len(cells) <= MAX_CELLS_LISTED else program_table(runs))
        if len(cells) > MAX_CELLS_LISTED and len(in_matrix := runs_in_matrix(runs)):
            say("")
            print_grid(in_matrix)
        if len(set(runs["params"].to_pylist())) > 1:
            print_lines(["", *fastest_lines(views.rows("cells"))])
        _print_analyses(views)
        if until == "publish" and plan.project:
            print(flush=True)
            print_projection(views)
    print_run_findings(pa.concat_tables(views.table("findings", one) for one in experiment.run_ids))
    print_smallest_changes(results.experiment_findings(experiment))
    say_outcome(runs, experiment, plan.results, until)
    return not results.damaged and set(runs["status"].to_pylist()) == {"ok"}


def _warn_of_failed_builds(plan: Plan, until: Stage) -> None:
    """Where no finding will tell: before there are tables, and under recordings."""
    if until in ("build", "collect") or any(run.recording for run in plan.runs):
        for job in plan.builds:
            if (outcome := read_outcome(job.folder)) and outcome.error:
                say(f"warning: {first_lines(outcome.error)}")


def _say_what_is_left(plan: Plan) -> None:
    left = sum(not run.capture.exists() and not run.skipped for run in plan.runs)
    say(
        f"{left} of {len(plan.runs)} runs are left to collect. Run the experiment again to go on, "
        f"here or where you move {_short(plan.results)}."
    )


def _print_analyses(views: Views) -> None:
    if len(regions := views.table("regions")):
        print(flush=True)
        print_regions(regions, views.table("region_shares"))
    print_shared_memory(views)
    print_trials(views, apart=True)


def say_outcome(runs: pa.Table, experiment: Experiment, root: Path, until: Stage) -> None:
    statuses = Counter(runs["status"].to_pylist()).most_common()
    counts = ", ".join(f"{count} {status}" for status, count in statuses)
    say(f"\n{experiment.number} {experiment.name}: {counts}, in {_short(root)}")
    recorded = [run for run in runs.to_pylist() if run["origin"] == "recorded"]
    if recorded:
        gpus = ", ".join(sorted({run["gpu"] for run in recorded if run["gpu"]}))
        say(f"These results are recorded: they were collected earlier, on {gpus or 'a GPU'}.")
    where = "" if root == DEFAULT_RESULTS.resolve() else f" --results {shlex.quote(_short(root))}"
    say(f"  Query:   warpmeter sql{where} 'select * from runs'")
    if until == "publish":
        say(f"  Compare: warpmeter ui{where}")
    for page in sorted((experiment.folder / "report").glob("*.html")):
        say(f"  Report:  {_short(page)}")


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
