"""What MLflow should hold for an experiment. Nothing here talks to MLflow."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.mlflow.keys import Name, mlflow_keys
from warpmeter.outputs.mlflow.values import Values
from warpmeter.store.results import Experiment
from warpmeter.store.text import to_json
from warpmeter.support.model import AXES, digest
from warpmeter.support.redaction import without_home

T = TypeVar("T")

PROVENANCE = ("cell_id", "driver", "nvcc", "arch", "flags", "source_hash", "git_dirty")
SOURCE = "mlflow.source.name"
_OUTCOME = ("status", "origin", "verdict", "scope")
_OTHER_TAGS = ("reason", "findings", "run_ids", "cells", "counters", "kernels_left_out", "trial")
_TAG_PREFIXES = ("kernel/", "template/", "bound/", "best/", "mlflow.source.", "warpmeter.")
_TIMES = {
    "time_ns": "median_ns",
    "time_spread_ns": "spread_ns",
    "time_low_ns": "low_ns",
    "time_high_ns": "high_ns",
}


@dataclass(frozen=True)
class Entry:
    """One MLflow run."""

    key: str
    """Finds the run again, from any copy of the results."""
    name: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]
    run_ids: tuple[str, ...] = ()
    findings: tuple[Row, ...] = ()
    failed: bool = False


def experiment_key(experiment: Experiment) -> str:
    return digest(experiment.name, experiment.created.isoformat(), sorted(experiment.run_ids))


def is_logged_tag(tag: str) -> bool:
    """Any other is a user's, or MLflow's."""
    return tag in (*PROVENANCE, *_OUTCOME, *_OTHER_TAGS) or tag.startswith(_TAG_PREFIXES)


def entries(views: Views, experiment: Experiment) -> tuple[Entry, list[Entry]]:
    """The experiment's run, and its children. A lone cell is that run itself."""
    cells = views.rows("cells")
    values, swept = Values(views, cells), _swept_programs(cells)
    children, best = [], defaultdict(list)
    for cell in cells:
        name = without_home(cell["label"])
        if cell["program"] in swept and cell["best"]:
            best["best", cell["program"]].append(name.removeprefix(f"{cell['program']} "))
            name += f" ({cell['verdict']})"
        key = digest(experiment_key(experiment), (cell["cell_id"], cell["origin"]))
        children.append(_child(key, name, cell, views, values))
    findings = views.experiment_findings(experiment)
    parent = _parent(experiment, children, best, findings)
    if len(children) != 1:
        return parent, children
    (lone,) = children
    findings += lone.findings
    tags = {**lone.tags, **_texts({"findings": _codes(findings), SOURCE: "warpmeter"})}
    return replace(lone, key=parent.key, name=parent.name, tags=tags, findings=tuple(findings)), []


def _child(key: str, name: str, cell: Row, views: Views, values: Values) -> Entry:
    runs = [run for run_id in cell["run_ids"] for run in views.rows("runs", run_id)]
    findings = [one for run_id in cell["run_ids"] for one in views.rows("findings", run_id)]
    worst = next(run for run in runs if run["status"] == cell["status"])
    numbers, kernels = values.of_cell(cell)
    totals = {"ranges": cell["ranges"], "rank": cell["rank"]}
    if cell["rank"]:  # Sorting by time must not put a cell that went wrong on top.
        totals |= {name: cell[column] for name, column in _TIMES.items()}
    numbers |= {(name,): float(value) for name, value in totals.items() if value is not None}
    tags = {
        **{column: cell[column] for column in _OUTCOME},
        "reason": worst["reason"] or cell["reason"],
        "findings": _codes(findings),
        "run_ids": ", ".join(cell["run_ids"]),
        SOURCE: worst["program"],
        "mlflow.source.git.commit": worst["git_commit"],
        **{column: runs[0][column] for column in PROVENANCE},
    }
    failed = worst["status"] == "failed" or any(run["check_passed"] is False for run in runs)
    named, run_ids = _texts(tags) | _keyed(kernels), tuple(cell["run_ids"])
    return Entry(key, name, _params(cell), _keyed(numbers), named, run_ids, tuple(findings), failed)


def _parent(
    experiment: Experiment,
    children: Sequence[Entry],
    best: Mapping[tuple[str, str], list[str]],
    findings: list[Row],
) -> Entry:
    origins = sorted({child.tags["origin"] for child in children})
    name = f"{experiment.number} {experiment.name}"
    if unmeasured := [origin for origin in origins if origin != "measured"]:
        name += f" ({', '.join(unmeasured)})"
    statuses = Counter(child.tags["status"] for child in children).most_common()
    tags = _texts(
        {
            "origin": ", ".join(origins),
            "cells": ", ".join(f"{count} {status}" for status, count in statuses),
            "findings": _codes(findings),
            SOURCE: "warpmeter",
        }
    )
    tags |= _keyed({program: ", ".join(labels) for program, labels in best.items()})
    return Entry(experiment_key(experiment), name, {}, {}, tags, findings=tuple(findings))


def _params(run: Row) -> dict[str, str]:
    swept = json.loads(run["params"] or "{}")
    axes = _texts({axis: run[axis] for axis in AXES})
    names: dict[Name, str] = {
        ("param", name) if name.lower() in AXES else (name,): _text(value)
        for name, value in swept.items()
    }
    return _keyed(names) | axes


def _swept_programs(runs: Iterable[Row]) -> set[str]:
    """Cells that differ only in how they were profiled have no winner worth naming."""
    variants = {(run["program"], run["params"]) for run in runs}
    return {program for program, count in Counter(p for p, _ in variants).items() if count > 1}


def _codes(findings: list[Row]) -> str:
    return ", ".join(sorted({finding["code"] for finding in findings}))


def _keyed(values: Mapping[Name, T]) -> dict[str, T]:
    keys = mlflow_keys(values)
    return {keys[name]: value for name, value in values.items()}


def _text(value: object) -> str:
    text = value if isinstance(value, str) else to_json(value)
    return without_home(text) if "/" in text else text


def _texts(values: Mapping[str, object]) -> dict[str, str]:
    return {name: _text(value) for name, value in values.items() if value not in (None, "", [])}
