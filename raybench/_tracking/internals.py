"""All that raybench knows of MLflow beyond its public API: its database and the UI's state.

tests/tracking/test_internals.py and test_in_a_browser.py fail when MLflow changes any of it.
"""

import json
import sqlite3
import uuid
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

#: The UI takes a run's colour from this tag. Without it, two curves often get the same one.
COLOUR_TAG = "mlflow.runColor"
#: Without this, MLflow opens on an empty page about generative models.
_TRAINING_PAGES = {"workflowType": "machine_learning"}
#: The view is kept in a tag, which has room for so many columns.
_TABLE_VIEW, _MOST_COLUMNS = "runs", 30

#: The tables and columns that say where artifacts lie.
_ARTIFACT_COLUMNS = (
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("experiments", "artifact_location"),
)
_TABLES_TAG = "mlflow.loggedArtifacts"

_SCROLL_TO_SECTIONS = """<script>
addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  document.getElementById(link.hash.slice(1)).scrollIntoView();
});
</script>"""


def create_database(path: Path, artifacts_uri: str) -> None:
    """In memory first, since MLflow's migrations would wait for the disk a thousand times."""
    uri = f"sqlite:///file:{uuid.uuid4().hex}?mode=memory&uri=true"
    with SqlAlchemyStore(uri, artifacts_uri).engine.connect() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
    SqlAlchemyStore._engine_map.pop(uri).dispose()


def close_connections(uri: str) -> None:
    """MLflow keeps them, and where artifacts lie, even after the file is moved or replaced."""
    _artifact_repos_cache.clear()
    if engine := SqlAlchemyStore._engine_map.get(uri):
        engine.dispose()


def move_artifacts(database: Path, artifacts_uri: str) -> None:
    """MLflow keeps absolute paths, and has no call that changes them after a folder has moved."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        places = connection.execute(
            "SELECT DISTINCT artifact_location FROM experiments "
            "WHERE artifact_location LIKE 'file:%/mlflow' AND artifact_location != ?",
            [artifacts_uri],
        )
        for [old] in places.fetchall():
            for table, column in _ARTIFACT_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column} || '/', :old || '/') = 1",
                    {"old": old, "new": artifacts_uri},
                )


def leave_input_to_the_model(signature: Any) -> None:
    """Otherwise a signature with named columns refuses a plain list of texts."""
    signature._is_signature_from_type_hint = True


def tables_tag(paths: list[str], tags: Mapping[str, str]) -> dict[str, str]:
    """The run's tag by which the UI shows these files as tables, with those that it lists now."""
    listed = json.loads(tags.get(_TABLES_TAG, "[]"))
    tables = ({"path": path, "type": "table"} for path in paths)
    return {_TABLES_TAG: json.dumps(listed + [table for table in tables if table not in listed])}


def with_working_links(report: str) -> str:
    """MLflow shows HTML in a sandboxed frame, where browsers refuse to follow a link to `#name`.

    The script comes before the report's security policy, which forbids any script after it.
    """
    return report.replace("<head>", f"<head>{_SCROLL_TO_SECTIONS}", 1)


def chart_link(server: str, experiment_id: str, run_ids: list[str], metric: str) -> str:
    """The metric's own page keeps its state in its address. A shared view is lost on reload."""
    values = {"runs": run_ids, "metric": metric, "experiments": [experiment_id]}
    query = {name: json.dumps(value) for name, value in values.items()}
    query |= {"plot_metric_keys": json.dumps([metric]), "x_axis": "step", "show_point": "true"}
    return f"{server}/#/metric?{urlencode(query | _TRAINING_PAGES, quote_via=quote)}"


def charts_link(server: str, experiment_id: str, search: str) -> str:
    query = _TRAINING_PAGES | {"compareRunsMode": "CHART", "searchFilter": search}
    return f"{server}/#/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"


def table_link(server: str, experiment_id: str) -> str:
    query = _TRAINING_PAGES | {"compareRunsMode": "TABLE", "viewStateShareKey": _TABLE_VIEW}
    return f"{server}/#/experiments/{experiment_id}/runs?{urlencode(query)}"


def table_view_tag(metrics: list[str]) -> tuple[str, str]:
    """The experiment tag that holds the table's view: curves first, with their scores."""
    name, scores = (
        "attributes.`Run Name`",
        [f"metrics.`{metric}`" for metric in metrics[:_MOST_COLUMNS]],
    )
    state = {
        "orderByKey": "tags.`kind`",
        "orderByAsc": True,
        "selectedColumns": [*scores, "tags.`kind`"],
        "columnOrder": [name, *scores, "tags.`kind`"],
        "columnWidths": {name: 400, **dict.fromkeys(scores, 160)},
    }
    return f"mlflow.sharedViewState.{_TABLE_VIEW}", json.dumps(state)
