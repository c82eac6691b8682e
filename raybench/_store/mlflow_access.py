"""Where a store's MLflow is, and the settings under which raybench talks to any."""

import os
from pathlib import Path

from raybench._environment import cache_folder
from raybench._keys import make_key
from raybench._store.store import Store

#: MLflow reads these as it is imported, or on each request.
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
#: By default one call to a server that is down takes four minutes.
_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def settings() -> dict[str, str]:
    """Environment variables. The user's own time limits stay."""
    return {name: value for name, value in _DEFAULTS.items() if name not in os.environ} | QUIET


def users_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def own_database(store: Store) -> Path:
    """For a user with no server. It lies in this machine's cache if the store is remote."""
    return (store.files.folder or cache_folder() / make_key("mlflow", str(store))) / "mlflow.db"


def database_uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()
