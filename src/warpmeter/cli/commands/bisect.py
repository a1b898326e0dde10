"""`warpmeter bisect`: the commit or CUDA release that changed a time, and why."""

from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli.commands.run import (
    GpuOption,
    MinutesOption,
    ProfileOption,
    SnakemakeOption,
    Until,
)
from warpmeter.cli.options import DEFAULT_RESULTS, ResultsOption

# Enough for a change of one and a half times the noise of a run.
RUNS = 400


def bisect(
    good: Annotated[str, typer.Argument(metavar="GOOD", help="A commit, or a CUDA release.")],
    bad: Annotated[str, typer.Argument(metavar="BAD", help="One that breaks the rule.")],
    experiment: Annotated[Path, typer.Argument(metavar="EXPERIMENT.yaml", help="What to run.")],
    fail_if: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="What is bad, such as 'step > 2%'. Repeatable."),
    ] = None,
    max_runs: Annotated[
        int, typer.Option(metavar="N", min=4, help="Start no further round after so many runs.")
    ] = RUNS,
    max_minutes: MinutesOption = None,
    again: Annotated[bool, typer.Option("--again", help="Start afresh.")] = False,
    until: Annotated[
        Until, typer.Option(metavar="STAGE", help="`tables` leaves out the report and MLflow.")
    ] = Until.publish,
    results: ResultsOption = DEFAULT_RESULTS,
    gpu: GpuOption = None,
    profile: ProfileOption = "workstation",
    snakemake: SnakemakeOption = None,
) -> None:
    """Find which commit or CUDA release is slower, and why.

    Exits 0 if it is found, 2 if the ends keep to the rule, and 3 if that is not settled. The same
    command goes on after an interruption.
    """
    from warpmeter.cli.bisecting import find_change
    from warpmeter.cli.questions import Asking
    from warpmeter.workflows.pipeline.launch import find_profile, is_cluster
    from warpmeter.workflows.pipeline.planner import Options

    folder = find_profile(profile)
    options = Options(experiment, results, None, gpu, again, is_cluster(folder))
    rules, extra = fail_if or (), snakemake or ()
    asking = Asking(options, folder, extra, until.value, rules, max_runs, max_minutes)
    raise typer.Exit(find_change(asking, good, bad))
