"""`warpmeter try`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Annotated

import typer

from warpmeter.cli.commands.run import GpuOption, ProfileOption, SnakemakeOption
from warpmeter.cli.options import DEFAULT_RESULTS, FormatOption, NameOption, ResultsOption
from warpmeter.outputs.formats import Format
from warpmeter.support.errors import InputError

LAUNCHERS = {"torchrun", "torch.distributed.run", "accelerate", "deepspeed", "mpirun"}


def try_(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", show_default=False)],
    fix: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE.py|NAME=VALUE",
            help="Try this fix, and none that is not named. Repeatable. Default: all that fit.",
        ),
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Leave this fix out. Repeatable.")
    ] = None,
    gpus: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Default: 1, or all under torchrun and its like."),
    ] = None,
    network: Annotated[
        bool, typer.Option("--network", help="Let trials connect to servers, as for their data.")
    ] = False,
    timeout: Annotated[
        float | None,
        typer.Option(
            min=1, metavar="SECONDS", help="The limit for a trial's warm-up. Default: 900."
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the same command's last trials.")
    ] = False,
    gpu: GpuOption = None,
    profile: ProfileOption = "workstation",
    snakemake: SnakemakeOption = None,
    name: NameOption = None,
    results: ResultsOption = DEFAULT_RESULTS,
    format: FormatOption = Format.table,
) -> None:
    """Patch fixes into a PyTorch job, and measure them.

    It prints the lines that are worth adding. Each trial runs a few dozen steps and is then killed.
    It changes none of your files.
    """
    from warpmeter.analyses.views import Views
    from warpmeter.cli.run_progress import progress
    from warpmeter.cli.run_summary import say_outcome
    from warpmeter.collect.trial.environment import NETWORK
    from warpmeter.collect.trial.fixes import check_command, identify
    from warpmeter.experiment.cell import program_name
    from warpmeter.experiment.file import given
    from warpmeter.hardware.gpus import cards
    from warpmeter.outputs.terminal.output import print_doubts, print_table, say
    from warpmeter.outputs.terminal.trials import print_trials
    from warpmeter.workflows.pipeline.launch import find_profile, is_cluster
    from warpmeter.workflows.pipeline.planner import Options
    from warpmeter.workflows.trying import try_fixes
    from warpmeter.workflows.variants import Variants

    chosen, left_out = _names(fix), _names(without)
    check_command(command)
    for one in (*chosen, *left_out):
        identify(one, Path.cwd())
    folder = find_profile(profile)
    if not (is_cluster(folder) or cards()):
        fix_it = "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --profile slurm."
        raise InputError("no NVIDIA GPU is visible on this machine", fix_it)
    has_launcher = any(PurePath(word).name in LAUNCHERS for word in command)
    program = {
        "name": program_name(command),
        "command": command,
        "gpus": gpus or max(1, has_launcher * len(cards())),
        "env": {NETWORK: "1"} if network else {},
        "timeout_s": timeout,
    }
    settings = {"name": name or f"try-{program['name']}", "slurm": {"minutes_per_run": 10}}
    loaded = given(settings | {"programs": [program]}, Path.cwd())
    options = Options(results=results, gpu=gpu, again=not resume, cluster=is_cluster(folder))
    question = [chosen, left_out]
    variants = Variants(loaded, "fixes", options, folder, question, snakemake or (), progress)
    say("First the command runs twice as it is, for a few steps: once timed, and once profiled.")
    say("No trial changes your files" + ("." if network else ", or connects to a server."))
    try:
        try_fixes(variants, chosen, left_out, _announce)
    except KeyboardInterrupt:
        say("For that, give it --resume.")
        raise
    experiment = variants.experiment()
    views = Views(variants.results, experiment)
    if format == Format.table:
        print_trials(views)
    else:
        print_table(views.table("trials"), format)
    print_doubts(views.table("findings"))
    variants.publish()
    say_outcome(views.table("runs"), experiment, variants.results.root, "publish")


def _names(given: Sequence[str] | None) -> list[str]:
    """Commas part names, but not a variable's value."""
    names = [x.strip() for one in given or () for x in ([one] if "=" in one else one.split(","))]
    if joined := next((name for name in names if "+" in name), None):
        fix = "Give each fix its own --fix, and those that win are combined."
        raise InputError(f"{joined!r} has a '+', which joins fixes", fix)
    return list(filter(None, names))


def _announce(fixes: Sequence[str], unfit: Mapping[str, str], trial_s: float) -> None:
    from warpmeter.outputs.terminal.output import say
    from warpmeter.support.quantities import count_text
    from warpmeter.workflows.trying import COMPILING, runs_to_come

    for name, reason in unfit.items():
        say(f"  not tried: {name}, since {reason}")
    if fixes:
        least, most = runs_to_come(len(fixes))
        minutes = count_text(math.ceil(most * trial_s / 60), "minute")
        compiling = " Compiling can add minutes." if set(fixes) & set(COMPILING) else ""
        say(f"Trying {', '.join(fixes)}.")
        say(
            f"The command will run {least} to {most} more times, for about {trial_s:.0f} s each: "
            f"up to {minutes}, and less where they fit side by side.{compiling}"
        )
