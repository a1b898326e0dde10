"""Keeps experiment trackers idle. The shield refuses them, and they would retry for minutes."""

from __future__ import annotations

import os
from typing import Any

from ..imports import after_import

IDLE = {
    "WANDB_MODE": "disabled",
    "COMET_START_ONLINE": "0",
    "COMET_MODE": "offline",
    "NEPTUNE_MODE": "debug",
    "CLEARML_OFFLINE_MODE": "1",
    "SWANLAB_MODE": "disabled",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}


def silence(folder: str) -> None:
    store = f"sqlite:///{folder}/mlflow.db"
    os.environ.update(IDLE, MLFLOW_TRACKING_URI=store, MLFLOW_REGISTRY_URI=store)
    for name in ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"):
        os.environ.pop(name, None)

    def of_wandb(wandb: Any) -> None:
        init = wandb.init
        wandb.init = lambda *given, **named: init(*given, **{**named, "mode": "disabled"})
        wandb.login = lambda *given, **named: True

    def of_mlflow(utils: Any) -> None:
        utils._resolve_tracking_uri = utils.get_tracking_uri = lambda *given, **named: store

    after_import("wandb", of_wandb)
    after_import("mlflow.tracking._tracking_service.utils", of_mlflow)
