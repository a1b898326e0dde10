"""`warpmeter run`: the whole pipeline."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli.options import DEFAULT_RESULTS, FormatOption, ResultsOption
from warpmeter.outputs.formats import Format

# Enough to tell a change from a limit that is one run's noise away from it.
RUNS = 64

GpuOption = Annotated[
    str | None, typer.Option(metavar="TYPE", help="Such as h100, in place of the file's.")
]
ProfileOption = Annotated[
    str, typer.Option(metavar="NAME", help="workstation, slurm, or a profile's folder.")
]
SnakemakeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="ARG", help="Pass on to Snakemake, as in --snakemake=--cores=4."),
]
MinutesOption = Annotated[
    float | None,
    typer.Option(metavar="MINUTES", min=0, help="Start no further round of runs after this long."),
]


class Until(StrEnum):
    build = "build"
    collect = "collect"
    tables = "tables"
    publish = "publish"


def run(
    experiment: Annotated[
        Path | None,
        typer.Argument(metavar="EXPERIMENT.yaml", help="Default: the demo.", show_default=False),
    ] = None,
    results: ResultsOption = DEFAULT_RESULTS,
    until: Annotated[
        Until, typer.Option(help="Stop after this stage, to go on on another machine.")
    ] = Until.publish,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", "-n", help="Print the cells and commands, and stop.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Collect afresh. Earlier results stay.")
    ] = False,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Exit 1 unless every run is ok, or the gate surely passes."),
    ] = False,
    gpu: GpuOption = None,
    recorded: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use these captures in place of a GPU.")
    ] = None,
    profile: ProfileOption = "workstation",
    snakemake: SnakemakeOption = None,
    format: FormatOption = Format.table,
    against: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Gate the working tree against this commit."),
    ] = None,
    fail_if: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="With --against: a rule such as 'step > 3%'."),
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --against: write the verdict here.")
    ] = None,
    max_runs: Annotated[
        int | None,
        typer.Option(metavar="N", min=4, help=f"With --against: of both sides. Default: {RUNS}."),
    ] = None,
    max_minutes: MinutesOption = None,
) -> None:
    """Build, collect, store and publish an experiment.

    Only what is missing is done, so the same command goes on after an interruption.
    """
    from warpmeter.cli.run_preview import announce, print_preview
    from warpmeter.cli.run_progress import progress
    from warpmeter.cli.run_summary import conclude
    from warpmeter.support import shipped
    from warpmeter.support.errors import InputError
    from warpmeter.workflows.pipeline.checks import fit_to_machine
    from warpmeter.workflows.pipeline.launch import find_profile, is_cluster, run_snakemake
    from warpmeter.workflows.pipeline.plan import Stage
    from warpmeter.workflows.pipeline.planner import Options, make_plan

    stage: Stage = until.value
    if strict and stage in ("build", "collect"):
        raise InputError("--strict needs the runs' tables", "Use --until tables, or no --until.")
    folder = find_profile(profile)
    options = Options(experiment or shipped.DEMO, results, recorded, gpu, again, is_cluster(folder))
    if against is not None:
        from warpmeter.cli.questions import Asking
        from warpmeter.cli.run_against import gate_against

        if recorded or dry_run or experiment is None:
            cause = "--against measures an experiment file of yours"
            raise InputError(cause, "Name the file, and leave out --recorded and --dry-run.")
        limits = max_runs or RUNS, max_minutes
        asking = Asking(options, folder, snakemake or (), stage, fail_if or (), *limits)
        raise typer.Exit(gate_against(asking, against, strict, format, markdown))
    if fail_if or markdown or max_runs or max_minutes is not None:
        cause = "--fail-if, --markdown, --max-runs and --max-minutes need something to compare with"
        raise InputError(cause, "Name a commit, as in: --against main")
    plan = make_plan(options)
    if dry_run:
        print_preview(plan, format)
        return
    plan = fit_to_machine(plan, stage)
    announce(plan, stage)
    if plan.has_work(stage):
        with progress(plan, stage) as update:
            run_snakemake(plan, folder, stage, snakemake or (), update)
    all_ok = conclude(plan, stage, format)
    if strict and not all_ok:
        raise typer.Exit(1)
