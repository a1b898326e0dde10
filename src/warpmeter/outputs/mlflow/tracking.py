"""Where MLflow keeps the mirror: SQLite in the results folder, or `MLFLOW_TRACKING_URI`."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from warpmeter.outputs.mlflow.database import DATABASE, Database, sqlite_folder, sqlite_uri
from warpmeter.outputs.mlflow.leftovers import clean_leftovers
from warpmeter.outputs.mlflow.stores import Store
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError, WarpmeterError
from warpmeter.support.redaction import public_address, redact_complaint

ARTIFACTS = "mlflow-artifacts"
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_DISABLE_AGENT_HINT": "1"}
# Enough to wait out a rate limit (HTTP 429), whose Retry-After is obeyed. MLflow's own values would
# retry a dead server for four minutes. Users who set these keep their values.
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@dataclass(frozen=True)
class Tracking:
    given: str = field(repr=False)
    """The user's URI, if any."""
    artifacts: Path | None = None
    """Not set for a server, which has its own place. MLflow's default is the working folder."""
    database: Path | None = None
    """Set for the store in the results folder."""

    @property
    def uri(self) -> str:
        return sqlite_uri(self.database) if self.database else self.given

    @property
    def is_server(self) -> bool:
        return self.given.startswith(("http://", "https://", "databricks"))

    @property
    def address(self) -> str:
        return str(self.database or public_address(self.given))

    def has_moved(self, artifact_location: str) -> bool:
        """Whether an experiment was logged while the results folder was somewhere else."""
        if not (self.database and self.artifacts):
            return False
        folder = artifact_location.rpartition("/")[0]
        return folder.endswith(f"/{ARTIFACTS}") and folder != self.artifacts.as_uri()


def tracking_for(results: Results) -> Tracking:
    root = results.root.resolve()
    if uri := os.environ.get("MLFLOW_TRACKING_URI", "").strip():
        if uri.startswith(_DATABASES):
            return Tracking(uri, (sqlite_folder(uri) or root) / ARTIFACTS)
        return Tracking(uri)
    if "?" in str(root):
        raise InputError(
            f"MLflow cannot open a database under {root}, because of the '?'",
            "Rename the folder, or set MLFLOW_TRACKING_URI. Then run: warpmeter sync",
        )
    return Tracking("", root / ARTIFACTS, root / DATABASE)


@contextmanager
def writer(results: Results, tracking: Tracking) -> Iterator[Store]:
    """The results folder's only writer for now. The kernel frees the lock of a killed process."""
    os.environ.update(QUIET)
    added = {name: value for name, value in _IMPATIENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        with FileLock(results.root / ".mlflow.lock"):
            if tracking.database and tracking.artifacts:
                with closing(Database(tracking.database, tracking.artifacts)) as database:
                    yield database if database.is_known() else _client(tracking)
                clean_leftovers(tracking.database, tracking.artifacts)
            else:
                yield _client(tracking)
    except WarpmeterError:
        raise
    except Exception as error:  # MLflow lets through those of requests, SQLAlchemy and plug-ins.
        raise _failure(tracking, error) from None
    finally:
        for name in added:
            del os.environ[name]


def _client(tracking: Tracking) -> Store:
    from warpmeter.outputs.mlflow.client import Client

    # They announce each retry, and can quote a URI with its secret.
    for name in ("mlflow", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return Client(tracking.uri)


def _failure(tracking: Tracking, error: BaseException) -> WarpmeterError:
    while (cause := error.__cause__ or error.__context__) and str(cause):
        error = cause
    detail = redact_complaint(str(error), tracking.uri).strip().partition("\n")[0]
    fix = "The results are safe. When it works again, catch up with: warpmeter sync"
    is_elsewhere = isinstance(error, OSError | ImportError) or "is full" in detail
    if tracking.database and not is_elsewhere:
        fix += f"\n  If {DATABASE} is damaged or from another MLflow release, delete it first."
    return WarpmeterError(f"cannot write to MLflow at {tracking.address}: {detail}", fix)
