"""Opening MLflow: the user's server, or else a SQLite file on this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from raybench._environment import variables
from raybench._store import Store
from raybench._tracking.database import Database

#: MLflow reads these as it is imported, or on each request.
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
#: By default one call to a server that is down takes four minutes.
_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def users_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def tracking_uri(store: Store) -> str:
    return users_uri() or Database.of(store).uri


def experiment_name(job_name: str) -> str:
    """On Databricks it must be an absolute path, in a folder that exists."""
    on_databricks = (users_uri() or "").partition(":")[0] == "databricks"
    if on_databricks and not job_name.startswith("/"):
        return f"/Shared/raybench-{job_name.replace('/', '-')}"
    return job_name


def settings() -> AbstractContextManager[None]:
    """The mirror's settings for MLflow. A program that calls raybench then gets its own back."""
    unset = {name: value for name, value in _DEFAULTS.items() if name not in os.environ}
    return variables(**unset, **QUIET)


@contextmanager
def quiet_logs() -> Iterator[None]:
    """Enter `settings` first, because this imports MLflow."""
    # The import sets the level of MLflow's logger, so it must come before we do.
    import mlflow  # noqa: F401

    levels = {logger: logger.level for logger in map(logging.getLogger, ("mlflow", "alembic"))}
    for logger in levels:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def open_client(store: Store) -> Any:
    from mlflow import MlflowClient

    if not users_uri():
        Database.of(store).prepare()
    return MlflowClient(tracking_uri(store))
