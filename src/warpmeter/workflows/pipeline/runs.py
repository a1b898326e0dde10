"""From cells to runs: the build, the request and the key of each."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from warpmeter.collect.machine.provenance import built_source, git_state
from warpmeter.collect.request import Request, Source
from warpmeter.collect.trial.fixes import check_command, identify, split
from warpmeter.experiment.file import LoadedExperiment
from warpmeter.experiment.matrix import Point
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError
from warpmeter.support.findings import finding
from warpmeter.support.model import digest
from warpmeter.toolchains.build import Build, build_inputs
from warpmeter.toolchains.project import Project
from warpmeter.workflows.pipeline.checkouts import Tree, tree_of
from warpmeter.workflows.pipeline.jobs import Layout, RunJob
from warpmeter.workflows.pipeline.keys import Generations
from warpmeter.workflows.pipeline.plan import BuildJob
from warpmeter.workflows.pipeline.programs import ProgramPlanner, Runnable
from warpmeter.workflows.pipeline.recordings import Recordings

# Those that start ranks on other nodes themselves.
LAUNCHERS = ("mpirun", "mpiexec", "srun")


class RunPlanner:
    def __init__(
        self,
        loaded: LoadedExperiment,
        results: Results,
        recordings: Recordings | None,
        again: bool,
        question: str | None = None,
    ) -> None:
        """The runs of a `question` are its own, since those of another day would bring drift."""
        self.loaded, self.results, self.recordings, self.again = loaded, results, recordings, again
        self.generations = Generations(results)
        self.builds: dict[Path, BuildJob] = {}
        self._question = question
        self._programs = cache(
            lambda revision: ProgramPlanner(loaded, results, tree_of(loaded, results, revision))
        )
        self._git_state = cache(git_state)
        self._files = cache(lambda build: build_inputs(build).files)

    def runs(self, point: Point, repeats: Iterable[int] | None = None) -> Iterator[RunJob]:
        programs = self._programs(point.cell.revision)
        tree = programs.tree
        try:
            program = programs.runnable(point)
        except InputError as error:
            if not tree.commit:
                raise
            # Such as a source that this commit does not have yet.
            program = Runnable(tree.commit, tree.root, (), {}, ())
            point = replace(point, skipped=finding("build-failed", error.cause))
        build, folder, source = program.build, None, self._source(program, tree)
        if build:
            folder = self.results.build_folder(build.key)
            self.builds.setdefault(folder, BuildJob(build=build, folder=folder))
        has_markers = isinstance(build, Build)
        layout = self._layout(point, program)
        # One card and one task are left out, since the keys of stored runs do not have them.
        gpus = [layout] if layout.tasks > 1 else [layout.gpus] * (layout.gpus > 1)
        question = [self._question] if self._question else []
        fixes = self._fixes(point, program)
        for repeat in range(point.settings.repeats) if repeats is None else repeats:
            request = self._request(point, repeat)
            recording = None
            if self.recordings and not point.skipped:
                # Nothing here changes what was recorded, and there is nothing to collect again.
                recording = self.recordings.find(request, source)
                key = digest(request, recording.manifest.run_id)
            else:
                # With the reason to skip, a cell runs once the program declares user replay.
                skipped = point.skipped and point.skipped.code
                identity = digest(request, *program.identity, skipped, *gpus, *question, *fixes)
                key = self.generations.key(identity, self.again)
            yield RunJob(
                key=key,
                request=request,
                capture=self.results.capture_path(key),
                cwd=program.cwd,
                build=folder,
                is_project=isinstance(build, Project),
                libraries=build.libraries if build else (),
                layout=layout,
                words=program.words,
                env=tree.environment(program.env) if point.cell.revision else dict(program.env),
                source=source,
                source_files=self._files(build) if has_markers and request.regions else (),
                recording=recording.path if recording else None,
                skipped=point.skipped,
            )

    def _layout(self, point: Point, program: Runnable) -> Layout:
        layout = Layout(**{name: getattr(point.settings, name) for name in Layout.model_fields})
        launcher = Path(program.words[0]).name if program.words else ""
        if layout.tasks > 1 and (point.cell.fixes or launcher in LAUNCHERS):
            where = self.loaded.place(
                point.index, "nodes" if layout.nodes > 1 else "tasks_per_node"
            )
            if point.cell.fixes:
                cause, fix = "fixes are tried on one node, in one task", "Leave out one of the two."
            else:
                cause = f"each of the {layout.tasks} tasks would start a job with {launcher}"
                fix = f"Leave out {launcher}, and give the ranks of a node as `tasks_per_node`."
            raise self.loaded.document.error(where, cause, fix)
        return layout

    def _fixes(self, point: Point, program: Runnable) -> list[str]:
        if not point.cell.fixes or point.skipped:
            return []
        try:
            check_command(program.words or ("",))
            return [identify(fix, program.cwd) for fix in split(point.cell.fixes)]
        except InputError as error:
            where = self.loaded.place(point.index, "matrix", "fixes")
            raise self.loaded.document.error(where, error.cause, error.fix) from None

    def _source(self, program: Runnable, tree: Tree) -> Source:
        build = program.build
        folder = build.source.parent if isinstance(build, Build) else tree.folder
        commit, dirty = (tree.commit, False) if tree.commit else self._git_state(folder)
        if build:
            return built_source(build, (commit, dirty))
        return Source(source_hash=program.hash, git_commit=commit, git_dirty=dirty)

    def _request(self, point: Point, repeat: int) -> Request:
        settings = point.settings
        return Request.of(
            settings.select,
            settings,
            cell=point.cell,
            metrics=tuple(sorted({*settings.metrics, *self._projection_metrics()})),
            switch_replay=not settings.matrix.replay,
            repeat=repeat,
            check=settings.check,
        )

    def _projection_metrics(self) -> tuple[str, ...]:
        if not self.loaded.file.project:
            return ()
        from warpmeter.workflows.projecting.accuracy import metric_sets

        return metric_sets(self.loaded.file.accuracy)
