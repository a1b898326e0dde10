"""Saved views for MLflow's UI, which by itself shows no params or metrics."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from warpmeter.outputs.mlflow.entries import Entry

KEY = "warpmeter"
TAG = f"mlflow.sharedViewState.{KEY}"
RECENT_KEY = "warpmeter-recent"
RECENT_TAG = f"mlflow.sharedViewState.{RECENT_KEY}"
# The UI asks the server for each of its experiments on a page, one request each.
MOST_HOMES = 20
_WHOLE = ("step_ns", "busy_share")
_STEP_PARTS = ("step/kernels_ns", "step/idle_ns", "step/copies_ns", "step/exposed_ns")
# As many as fit a wide screen. They also keep the tag under MLflow's 5,000 characters.
LONGEST_COLUMN = 90
MOST_PARAMS = 7
MOST_KERNEL_METRICS = 4
# The UI would give every column 100 pixels, and cut most keys short.
_CHARACTER_PX = 8
_NARROWEST_PX = 130
# Without this the UI shows its pages for language models.
_PLAIN = "workflowType=machine_learning"


def recent_page(mlflow_experiment_ids: Sequence[str]) -> str:
    """The address of all the runs in the last few of these."""
    homes = list(dict.fromkeys(reversed(mlflow_experiment_ids)))[:MOST_HOMES]
    listed = quote(json.dumps(homes, separators=(",", ":")))
    return f"/#/compare-experiments/s?experiments={listed}&{_PLAIN}&viewStateShareKey={RECENT_KEY}"


def cells_page(mlflow_experiment_id: str) -> str:
    """The address of the cells of the newest experiment there that has several."""
    return f"/#/experiments/{mlflow_experiment_id}/runs?{_PLAIN}&viewStateShareKey={KEY}"


def recent_view() -> str:
    """The newest first, with each experiment's cells folded under it."""
    metrics = [f"metrics.`{key}`" for key in (*_WHOLE, *_STEP_PARTS, "time_ns")]
    return _view("Recent experiments", 0, [*metrics, "tags.`status`", "params.`gpu`"], {})


def saved_view(parent: Entry, parent_id: str, cells: Sequence[Entry], created_ms: int) -> str:
    """One experiment's cells as a flat table: a sweep by time, and anything else by name."""
    names = dict.fromkeys(name for cell in cells for name in cell.params)
    varying = [name for name in names if len({cell.params.get(name) for cell in cells}) > 1]
    if parent.tags.get("origin") != "measured" and "origin" not in varying:
        varying.insert(0, "origin")
    counts = Counter(key for cell in cells for key in cell.metrics if "/" in key)
    whole = [key for key in _WHOLE if any(key in cell.metrics for cell in cells)]
    kernel_metrics = sorted(
        (key for key in counts if not key.startswith("step/")),
        key=lambda key: (_interest(key), -counts[key]),
    )
    swept = any(tag.startswith("best/") for tag in parent.tags)
    totals = ["time_ns", "time_low_ns", "time_high_ns", "rank"] if swept else ["time_ns"]
    # The outcome comes first, since the params can fill a screen.
    columns = [
        "tags.`status`",
        "metrics.`ranges`",
        *["tags.`reason`"] * any(cell.tags.get("reason") for cell in cells),
        *(f"metrics.`{key}`" for key in (*whole, *totals)),
        *(f"params.`{name}`" for name in varying[:MOST_PARAMS]),
        *(f"metrics.`{key}`" for key in kernel_metrics[:MOST_KERNEL_METRICS]),
    ]
    order = {
        "searchFilter": f"tags.`mlflow.parentRunId` = '{parent_id}'",
        "orderByKey": "metrics.`time_ns`" if swept else "tags.`mlflow.runName`",
        "orderByAsc": True,
    }
    return _view(parent.name[:100], created_ms, columns, order)


def _view(name: str, created_ms: int, columns: Sequence[str], order: Mapping[str, object]) -> str:
    columns = [column for column in columns if len(column) <= LONGEST_COLUMN]
    state = {
        **order,
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": {column: _width(column.split("`")[1]) for column in columns},
    }
    view = {
        "name": name,
        "createdAt": created_ms,
        "state": json.dumps(state, ensure_ascii=False),
    }
    return json.dumps(view, ensure_ascii=False)


def is_newer(created_ms: int, stored: str | None) -> bool:
    """The view follows the newest experiment, in whatever order they are logged."""
    try:
        return bool(created_ms >= json.loads(stored or "")["createdAt"])
    except (ValueError, KeyError, TypeError):
        return True


def _interest(key: str) -> tuple[bool, bool]:
    return not key.endswith("/duration_ns"), not key.endswith(".sum")


def _width(text: str) -> int:
    return max(_CHARACTER_PX * len(text), _NARROWEST_PX)
