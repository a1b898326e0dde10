"""Executes a run's passes, one after the other, into a folder that becomes its capture."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from warpmeter.collect.announcements import announce_going_on, announce_interruption
from warpmeter.collect.capture import CHUNK_BYTES, pass_folder
from warpmeter.collect.injection import injection_environment, write_plan
from warpmeter.collect.interruptions import defer_signals, interruption
from warpmeter.collect.job.peers import Moment, Peers
from warpmeter.collect.launch.enough_counted import EnoughCounted
from warpmeter.collect.launch.left_running import leave_running
from warpmeter.collect.launch.process import (
    POLL_S,
    STDERR,
    STDOUT,
    Execution,
    ProgramNotStartedError,
    execute,
    output_tail,
    started,
)
from warpmeter.collect.launch.standard_input import RepeatedInput
from warpmeter.collect.manifest import Ending, Pass
from warpmeter.collect.passes.part import PassPlan, Setup
from warpmeter.collect.stacks import Stacks
from warpmeter.collect.window import LOOK_S, Window
from warpmeter.support.findings import Finding, finding

QUOTED_OUTPUT_CHARACTERS = 500

Ends = Callable[[], Ending | None]


class Passes:
    def __init__(self, setup: Setup, peers: Peers) -> None:
        self.setup = setup
        self.peers = peers
        self.folder = setup.folder
        self.findings: list[Finding] = []
        self.done: list[Pass] = []
        self._request = setup.request
        self._invocation = setup.invocation
        self._environment = setup.environment
        self._stacks = Stacks()
        self._scratch = setup.scratch
        source = 0 if setup.invocation.interactive else None
        self._input = RepeatedInput(source, setup.scratch / "stdin")

    def folder_of(self, number: int) -> Path:
        return self.folder / pass_folder(number)

    def warm_up(self) -> None:
        for _ in range(self._request.warmup):
            self._execute(self._scratch, self._environment, lambda: None)
            self.peers.await_execution()

    @contextmanager
    def window(self, pids: Sequence[int] = ()) -> Iterator[Window]:
        """The timing pass's. `pids` are the program's processes, if it is running already."""
        (folder := self.folder_of(0)).mkdir(parents=True)
        window = Window(self._request.selection, folder, self._scratch / "orders", self.peers)
        try:
            if pids:
                self._stacks.start(pids, folder)
            yield window
        finally:
            self.findings += self._stacks.stop()
        self.findings += window.finish()

    def write_plan(self, plan: PassPlan, window: Window | None) -> Path:
        settings = [*plan.settings, *(window.settings() if window else ())]
        if capture_range := self._request.selection.capture_range:
            settings.append(("capture_range", capture_range))
        folder, file = self.folder_of(len(self.done)), self._scratch / "plan"
        write_plan(replace(plan, settings=settings), self.setup.cupti, folder, file)
        return file

    def run(self, plan: PassPlan) -> Pass:
        folder = self.folder_of(len(self.done))
        with nullcontext() if self.done else self.window() as window:
            folder.mkdir(exist_ok=True)
            ends = self._end_of_timing(window) if window else self._end_of_counting(plan, folder)
            plan_file = self.write_plan(plan, window)
            injection = injection_environment(plan, self.setup.collector, plan_file)
            defer_signals()
            execution = self._execute(folder, {**self._environment, **injection}, ends, window)
        self.done.append(
            Pass(
                kind=plan.kind,
                metrics=plan.metrics,
                replay=plan.replay,
                index=plan.index,
                of=plan.of,
                exit_code=execution.exit_code,
                ending=execution.ending,
                wall_ns=execution.wall_ns,
            )
        )
        return self.done[-1]

    def check(self) -> list[Finding]:
        """Runs the request's check on the first pass's output. Nothing means that it passed."""
        folder = self._scratch / "check"
        folder.mkdir()
        try:
            with (self.folder_of(0) / STDOUT).open("rb") as output:
                execution = execute(
                    self._request.check,
                    cwd=self._invocation.cwd,
                    env=self._environment,
                    stdin=output.fileno(),
                    folder=folder,
                    timeout_s=self._request.timeout_s,
                )
        except ProgramNotStartedError as error:
            return [finding("check-failed", str(error))]
        if execution.exit_code == 0:
            return []
        printed = "".join(self._tail(folder / name) for name in (STDOUT, STDERR))
        quoted = printed.strip()[-QUOTED_OUTPUT_CHARACTERS:]
        return [finding("check-failed", f"exit status {execution.exit_code}: {quoted}")]

    def files(self) -> dict[str, bytes | Iterable[bytes]]:
        """Large ones are read only as they are written, so the folder must last until then."""
        files: dict[str, bytes | Iterable[bytes]] = {}
        for path in sorted(filter(Path.is_file, self.folder.rglob("*"))):
            printed = path.name in (STDOUT, STDERR)
            if content := self._tail(path).encode() if printed else _chunks(path):
                files[path.relative_to(self.folder).as_posix()] = content
        return files

    def _tail(self, path: Path) -> str:
        return output_tail(path, self._invocation.secrets)

    def _end_of_timing(self, window: Window) -> Ends:
        request, selection = self._request, self._request.selection
        # What follows the pass, in a sweep too, must have the card and the output to itself.
        may_go_on = self._invocation.interactive and not (request.reruns or request.check)
        after_window: Ending | None = "killed" if selection.kill else None
        after_window = after_window or ("running" if may_go_on else None)
        enough = None
        if selection.kill and selection.count:
            from warpmeter.collect.launch.enough_timed import EnoughTimed

            enough = EnoughTimed(self.folder_of(0), request)

        def ends() -> Ending | None:
            if window.is_over() and after_window:
                return after_window
            return "killed" if enough and enough() else None

        return ends

    def _end_of_counting(self, plan: PassPlan, folder: Path) -> Ends:
        if self.done[0].ending == "exited":
            return lambda: None
        enough = EnoughCounted(folder, plan.totals, self.done[0].wall_ns)
        return lambda: "killed" if enough() else None

    def _stopped(self) -> Ending | None:
        if interruption():
            return "interrupted"
        # With nobody watching, ranks would wait for a dead one until the job's time is up.
        return "killed" if not self._invocation.interactive and self.peers.lost else None

    def _execute(
        self, folder: Path, environment: Mapping[str, str], ends: Ends, window: Window | None = None
    ) -> Execution:
        """Only the timing pass has a window."""
        argv, cwd = self._invocation.argv, self._invocation.cwd
        show = self._invocation.interactive and window is not None
        with ExitStack() as held:
            stdin = held.enter_context(self._input.for_pass(shown=show))
            program = held.enter_context(
                started(argv, cwd=cwd, env=environment, stdin=stdin, folder=folder, show=show)
            )
            if window:
                self._stacks.start([program.pid], folder)
            ending = program.follow(
                lambda: self._stopped() or ends(),
                self._request.timeout_s,
                LOOK_S if window and self._request.selection.window_closes else POLL_S,
            )
            wall_ns = program.wall_ns
            # Slurm and systemd signal the program too, which can end before this notices.
            if interruption():
                ending = "interrupted"
                announce_interruption()
            if window and ending != "exited":
                window.close()
            if ending == "killed":
                # The other parts' ranks would fail without these.
                self.peers.await_moment(Moment.CLOSED)
            if ending == "running":
                announce_going_on()
                leave_running(program, held.pop_all())
                return Execution(0, ending, wall_ns)
        return Execution(program.exit_code(), ending, wall_ns)


def _chunks(path: Path) -> Iterator[bytes]:
    from warpmeter.collect.rows.layouts import LAYOUTS, whole_rows

    with path.open("rb") as file:
        if (suffix := path.suffix[1:]) in LAYOUTS:
            yield from whole_rows(suffix, file)
        else:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")
