"""Opening MLflow: the user's server, or else a SQLite file on this machine."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from urllib.parse import urlsplit

from raybench._environment import variables
from raybench._secrets import redact
from raybench._store import Store, mlflow_access
from raybench._store.mlflow_access import users_uri
from raybench._tracking.database import Database


def users_server() -> str | None:
    """Its address for links, without any password."""
    parts = urlsplit(users_uri() or "")
    if parts.scheme not in ("http", "https"):
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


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
    return variables(**mlflow_access.settings())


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


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))


@contextmanager
def ignoring(error_code: str) -> Iterator[None]:
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code != error_code:
            raise


def first_cause(error: BaseException) -> str:
    """MLflow wraps a refused connection in three other errors."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return redact(f"{type(error).__name__}: {' '.join(str(error).split())}")[:300]
