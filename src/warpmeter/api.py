"""The Python API: what the commands do, with Arrow tables and DuckDB relations for results."""

from __future__ import annotations

import inspect
import io
import os
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from inspect import Parameter
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from warpmeter.analyses.views import Views, view_schemas
from warpmeter.experiment.options import Options, declared, split_names
from warpmeter.outputs.sql.queries import QUERIES
from warpmeter.store.results import Experiment, Results
from warpmeter.support.errors import InputError, WarpmeterError, suggestion
from warpmeter.support.typed_path import typed_path

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

__all__ = [
    "Experiment",
    "InputError",
    "ResultSet",
    "WarpmeterError",
    "import_files",
    "open",
    "profile",
    "project",
    "record",
]

PathLike = str | os.PathLike[str]


class ResultSet:
    """The runs of a results folder, or of one of its experiments."""

    def __init__(self, results: Results, experiment: Experiment | None = None) -> None:
        self._results = results
        self._experiment = experiment

    def __repr__(self) -> str:
        scope = f", experiment {self._experiment.number}" if self._experiment else ""
        return f"<ResultSet of {self._results.root}{scope}>"

    @property
    def experiments(self) -> tuple[Experiment, ...]:
        """Oldest first."""
        return (self._experiment,) if self._experiment else self._results.experiments()

    def experiment(self, ref: str | None = None) -> ResultSet:
        """Narrows to a number such as `e001` or the newest of a name. Default: the newest."""
        if ref is None and self._experiment:
            return self
        return ResultSet(self._results, self._results.experiment(ref))

    def table(self, view: str) -> pa.Table:
        """A view's stored columns. Except for the named queries, this needs no DuckDB."""
        if view in QUERIES:
            return pa.table(self.sql(f"FROM {view}"))
        if view not in view_schemas():
            names = [*view_schemas(), *QUERIES]
            fix = suggestion(view, names).strip() or f"Use one of: {', '.join(names)}."
            raise InputError(f"no view {view!r}", fix)
        return Views(self._results, self._experiment).table(view)

    def connect(self) -> DuckDBPyConnection:
        """A new in-memory connection with every view, over the files stored so far."""
        from warpmeter.outputs.sql.connection import connect

        return connect(self._results, experiment=self._experiment)

    def sql(self, query: str, *parameters: object) -> DuckDBPyRelation:
        """Each `?` in the query takes one of the parameters. Each call has its own connection."""
        from warpmeter.outputs.sql.connection import connect
        from warpmeter.outputs.sql.query import views_in

        connection = connect(self._results, experiment=self._experiment, views=views_in(query))
        return connection.sql(query, params=parameters or None)

    def project(
        self, to: str | Sequence[str], *, source: str | None = None, overrides: Sequence[str] = ()
    ) -> pa.Table:
        """Projects the newest experiment onto devices, with no GPU. The rows are stored too."""
        from warpmeter.workflows.projecting.project import project

        experiment = self._experiment or self._results.experiment()
        projected = project(
            self._results, experiment, _names(to), source=source, overrides=_words(overrides)
        )
        return projected.launches()

    def merge(self, *sources: PathLike) -> None:
        """Adds other results folders to this one."""
        from warpmeter.workflows.merging import merge_folders

        list(merge_folders(list(map(Results, sources)), self._results))
        Views(self._results).refresh()

    def rebuild(self, *, remove_secrets: bool = False) -> None:
        """Like `warpmeter rebuild`. Raises WarpmeterError for what cannot be made again."""
        from warpmeter.workflows.rebuilding import rebuild

        number = self._experiment.number if self._experiment else None
        done = rebuild(self._results, number, redact=remove_secrets)
        if done.problems:
            raise WarpmeterError("\n".join(done.problems))
        for path in done.secrets:
            warnings.warn(f"{path} holds a secret: use remove_secrets=True", stacklevel=2)

    def sync(self) -> None:
        """Logs to MLflow whatever it lacks. Raises WarpmeterError if it cannot be written."""
        from warpmeter.outputs.mlflow.mirror import sync

        sync(self._results, self.experiments)


def open(results: PathLike = "results") -> ResultSet:
    return ResultSet(_folder(results).require())


def profile(
    program: PathLike | Sequence[PathLike] = (), *, results: PathLike = "results", **options: Any
) -> ResultSet:
    """Like `warpmeter profile`. A collection that fails is a result: see its `runs.status`."""
    from pydantic import ValidationError

    from warpmeter.workflows import oneshot

    store = _folder(results)
    try:
        return ResultSet(store, oneshot.profile(_words(program), _options(options), store))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][-1]}={first['input']!r}: {first['msg']}") from None


class Recording(ResultSet):
    """The run of a recorded block. It has results once the block has ended."""

    def __repr__(self) -> str:
        from warpmeter.outputs.formats import Format
        from warpmeter.outputs.terminal.summary import print_summary

        if not self._experiment:
            return "<Recording of a block that has not ended>"
        with redirect_stdout(io.StringIO()) as summary:
            print_summary(Views(self._results, self._experiment), Format.table)
        return summary.getvalue().rstrip()

    def _show(self, experiment: Experiment, views: Views) -> None:
        from warpmeter.outputs.terminal.output import print_findings

        self._experiment = experiment
        print(repr(self), flush=True)
        print_findings(views.table("findings"))


@contextmanager
def record(*, results: PathLike = "results", **options: Any) -> Iterator[Recording]:
    """Records what this process does on its GPUs within the block, and prints the summary."""
    from warpmeter.workflows import recording

    store = _folder(results)
    run = Recording(store)
    with recording.record(_options(options), store.root, run._show):
        yield run


def _name_the_options(function: Callable[..., object]) -> None:
    """Shows each option as a keyword, in `help` and in a notebook's completion."""
    signature = inspect.signature(function)
    keywords = [
        Parameter(one.keyword, Parameter.KEYWORD_ONLY, default=one.default, annotation=one.type)
        for one in declared(Options)
    ]
    own = [one for one in signature.parameters.values() if one.kind != Parameter.VAR_KEYWORD]
    function.__signature__ = signature.replace(parameters=own + keywords)  # type: ignore[attr-defined]


_name_the_options(profile)
_name_the_options(record)


def project(
    program: PathLike | Sequence[PathLike],
    *,
    to: str | Sequence[str],
    accuracy: Literal["low", "medium", "high"] | None = None,
    overrides: Sequence[str] = (),
    results: PathLike = "results",
    **options: Any,
) -> ResultSet:
    """Like `warpmeter project`: collects the program, and fills the `projections` view."""
    from warpmeter.hardware.devices.lookup import find_targets
    from warpmeter.workflows.projecting.steps import collect_for_projection

    find_targets(_names(to), _words(overrides))  # before any GPU time is spent
    store = _folder(results)
    experiment = collect_for_projection(_words(program), _options(options), store, accuracy)
    collected = ResultSet(store, experiment)
    collected.project(to, overrides=overrides)
    return collected


_name_the_options(project)


def import_files(
    files: PathLike | Sequence[PathLike],
    *,
    source: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    name: str | None = None,
    results: PathLike = "results",
) -> ResultSet:
    """Like `warpmeter import`, with `source` for `--from`. It needs no GPU."""
    from warpmeter.sources.ncu.numbers import DecimalMark
    from warpmeter.workflows import importing

    if decimal not in (None, *DecimalMark):
        raise InputError(f"decimal={decimal!r} is no decimal mark", "Use 'point' or 'comma'.")
    paths = [files] if isinstance(files, str | os.PathLike) else files
    store, mark = _folder(results), DecimalMark(decimal) if decimal else None
    experiment = importing.import_files(
        list(map(typed_path, paths)), store, source=source, decimal=mark, name=name
    )
    return ResultSet(store, experiment)


def _options(keywords: Mapping[str, Any]) -> Options:
    known = {one.keyword: one for one in declared(Options)}
    splits: dict[str | None, Callable[[Any], Any]] = {"names": split_names, "words": _words}
    values = {}
    for keyword, value in keywords.items():
        if keyword not in known:
            raise TypeError(f"no option {keyword!r}. {suggestion(keyword, known)}".strip())
        if value is not None:
            split = splits.get(known[keyword].option.split)
            values[known[keyword].name] = split(value) if split else value
    return Options(**values)


def _folder(results: PathLike) -> Results:
    """Absolute, so that a notebook may change its directory afterwards."""
    return Results(typed_path(results).absolute())


def _names(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)


def _words(words: PathLike | Sequence[PathLike]) -> list[str]:
    """Text is split as a shell would, unless it is a file's name."""
    if isinstance(words, str) and not os.path.isfile(words):  # noqa: PTH113 (takes any length)
        try:
            return shlex.split(words)
        except ValueError as error:
            raise InputError(f"cannot split {words!r}: {error}", "Pass a list.") from None
    if isinstance(words, str | os.PathLike):
        return [os.fspath(words)]
    return [os.fspath(word) for word in words]
