"""MLflow as a mirror of the tables: a run for each experiment, with children if it has cells."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from warpmeter.support.errors import WarpmeterError

if TYPE_CHECKING:
    from warpmeter.store.results import Experiment, Results

_log = logging.getLogger(__name__)


def publish(results: Results, experiment: Experiment) -> bool:
    """Whether the mirror is complete. Where it cannot be written, this warns and returns False."""
    from warpmeter.outputs.mlflow.mirror import sync

    try:
        sync(results, [experiment])
    except WarpmeterError as error:
        _log.warning("warning: %s", error)
        return False
    return True
