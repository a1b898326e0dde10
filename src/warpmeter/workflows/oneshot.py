"""One program, now: the pipeline's steps called directly, so that they start fast."""

import importlib
import os
import pkgutil
import shutil
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from warpmeter.collect.capture import Capture, new_run_id, read_capture
from warpmeter.collect.injection import collector, standby_environment
from warpmeter.collect.interruptions import storing_first
from warpmeter.collect.machine.provenance import built_source, command_source, git_state
from warpmeter.collect.request import Invocation, Request
from warpmeter.collect.run import check_metrics, collect, usable_cards
from warpmeter.experiment.best import with_best_values
from warpmeter.experiment.cell import Cell, program_name
from warpmeter.experiment.options import Options
from warpmeter.support.errors import InputError
from warpmeter.support.findings import texts
from warpmeter.support.redaction import as_text
from warpmeter.toolchains.build import Build, plan_build, run_build
from warpmeter.toolchains.cache import cache_root
from warpmeter.toolchains.cupti import find_cupti, has_range_profiler, resolve_cupti
from warpmeter.toolchains.inputs import find_inputs
from warpmeter.workflows.parts import StoredByAnotherError, peers_of, store_with

if TYPE_CHECKING:
    from warpmeter.analyses.views import Views
    from warpmeter.store.results import Experiment, Results

# How long --pid records, unless it is told.
ATTACHED_S = 5.0
# What storing and summing up a run import, apart from each analysis's own module.
LATER_MODULES = (
    "warpmeter.sources.capture.run",
    "warpmeter.analyses.resources.verdict",
    "warpmeter.outputs.terminal.summary",
    "rich.cells",
    "numpy.ma",
)


def profile(program: Sequence[str], options: Options, results: "Results") -> "Experiment":
    """`program` is a command, or a `.cu` file followed by its arguments."""
    try:
        return profile_views(program, options, results.root)[0]
    except StoredByAnotherError as stored:
        return results.experiment(stored.experiment)


@storing_first()
def profile_views(
    program: Sequence[str], options: Options, root: Path
) -> "tuple[Experiment, Views]":
    """Like `profile`, and also gives the experiment's views."""
    request, invocation = _prepare(program, options)
    storing = Storing(root, options.name or request.cell.program)
    with peers_of(invocation, root) as peers:
        # Loading takes as long as a short pass, in which this thread only waits for the program.
        with ThreadPoolExecutor(1) as loader:
            if peers.is_first:
                loader.submit(_load_later_steps)

            def read(capture: Capture) -> None:
                loader.shutdown()
                storing.store_facts(capture)

            collect(request, invocation, storing.capture, peers, read)
        return store_with(peers, root, storing.name) if peers.part else storing.finish()


class Storing:
    """Where one run goes, as an experiment of its own."""

    def __init__(self, root: Path, name: str) -> None:
        self._root, self.name, self._key = root, name, new_run_id()
        self.capture = root / "captures" / f"{self._key}.zip"
        self.capture.parent.mkdir(parents=True, exist_ok=True)

    def store_facts(self, capture: Capture) -> None:
        from warpmeter.sources.capture.run import facts
        from warpmeter.store.results import Results

        Results(self._root).write_run(self._key, facts(capture))

    def finish(self) -> "tuple[Experiment, Views]":
        from warpmeter.analyses.views import Views
        from warpmeter.store.results import Results

        results = Results(self._root)
        if not results.is_whole(self._key):
            self.store_facts(read_capture(self.capture))
        experiment = results.add_experiment(as_text(self.name), [self._key])
        return experiment, Views(results, experiment).refresh()


def stand_by(program: Sequence[str], options: Options) -> NoReturn:
    """Becomes the program, with a collector in it that sleeps."""
    request, invocation = _prepare(program, options)
    variables = standby_environment(collector(find_cupti(request.cell.cupti)))
    print(
        f"standing by: record it with `warpmeter profile --pid {os.getpid()}`",
        file=sys.stderr,
        flush=True,
    )
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(invocation.argv[0], invocation.argv, {**os.environ, **variables})


def _load_later_steps() -> None:
    """Whatever fails here fails again, and is reported, in the step that needs it."""
    from warpmeter.analyses.registry import analyses
    from warpmeter.analyses.sql import database
    from warpmeter.hardware.devices.lookup import shipped_devices
    from warpmeter.support.library_kernels import compile_patterns

    for module in LATER_MODULES:
        importlib.import_module(module)
    for analysis in analyses():
        pkgutil.resolve_name(analysis.compute)
    database()
    shipped_devices()
    compile_patterns()
    texts()


def _prepare(program: Sequence[str], options: Options) -> tuple[Request, Invocation]:
    if options.pid:
        return _prepare_running(program, options, options.pid)
    _check_program(program, options)
    path = Path(program[0])
    gpu = usable_cards(None)[0].type
    build = (
        plan_build(path, options.flags, options.cuda, gpu.arch) if path.suffix == ".cu" else None
    )
    request = request_for(options, program, build)
    check_metrics(request, gpu.chip)
    if build is None:
        source = command_source(Path())
        return request, Invocation(
            tuple(program), env=options.env, source=source, all_cards=True, interactive=True
        )
    built = cache_root() / "programs" / build.key / path.stem
    if not built.exists():
        run_build(build, built)
    return request, Invocation(
        (str(built), *program[1:]),
        env=options.env,
        source=built_source(build, git_state(build.source.parent)),
        source_files=tuple(find_inputs(build.source, build.flags, build.directory).files),
        interactive=True,
    )


def _prepare_running(
    program: Sequence[str], options: Options, pid: int
) -> tuple[Request, Invocation]:
    from warpmeter.collect.attach.targets import running_program

    if program or options.flags or options.cuda or options.env:
        raise InputError("--pid names a program that is running already", "Give no other to start.")
    running = running_program(pid)
    if not (options.duration or options.steps or options.capture_range):
        options = replace(options, duration=ATTACHED_S)
    return request_for(options, running.argv), Invocation(
        running.argv,
        cwd=running.cwd,
        env=running.environment,
        source=command_source(running.cwd),
        all_cards=True,
        pids=running.pids,
        interactive=True,
    )


def _check_program(program: Sequence[str], options: Options) -> None:
    if not program:
        raise InputError("no program to profile", "Give FILE.cu, -- and a command, or --pid.")
    name = program[0]
    if Path(name).suffix == ".cu":
        if not Path(name).is_file():
            raise InputError(f"no source file {name}", "Give the path of a .cu file.")
    elif options.flags or options.cuda:
        raise InputError(
            f"{name} is a command, which warpmeter does not build",
            "Leave out --flag and --cuda, or give the .cu file.",
        )
    elif not shutil.which(name, path=options.env.get("PATH")):
        if not Path(name).is_file():
            fix = "Check its spelling and PATH."
        elif os.access(name, os.X_OK):
            fix = f"Write it as ./{name}"
        else:
            fix = "Make it executable, or name its interpreter, as in: -- python train.py"
        raise InputError(f"cannot run {name}", fix)


def request_for(options: Options, argv: Sequence[str], build: Build | None = None) -> Request:
    program, gpu = as_text(program_name(argv)), usable_cards(None)[0].type.name
    cupti = resolve_cupti(options.cupti)
    if options.api == "range" and not has_range_profiler(cupti):
        raise InputError(
            f"CUPTI {cupti} has no Range Profiler", "Use --api legacy, or --cupti 12.6 or later."
        )
    axes = {
        "cupti": cupti,
        "api": options.api,
        "range_mode": options.range_mode or (None if options.range_by == "launch" else "user"),
        "replay": options.replay,
        "boundary": options.boundary,
    }
    chosen = with_best_values({axis: value for axis, value in axes.items() if value})
    cuda = build.cuda if build else None
    cell = Cell.model_validate({"program": program, "gpu": gpu, "cuda": cuda, **chosen})
    return Request.of(options, options, cell=cell, switch_replay=options.replay is None)
