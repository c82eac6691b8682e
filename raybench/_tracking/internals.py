"""All that raybench knows of MLflow beyond its public API: its connections and the UI's state.

tests/tracking/test_internals.py and test_in_a_browser.py fail when MLflow changes any of it.
"""

import json
from urllib.parse import quote, urlencode

from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

#: The UI takes a run's colour from this tag. Without it, two curves often get the same one.
COLOUR_TAG = "mlflow.runColor"
#: Without this, MLflow opens on an empty page about generative models.
_TRAINING_PAGES = {"workflowType": "machine_learning"}
#: The view is kept in a tag, which has room for so many columns.
_TABLE_VIEW, _MOST_COLUMNS = "runs", 30

_SCROLL_TO_SECTIONS = """<script>
addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  document.getElementById(link.hash.slice(1)).scrollIntoView();
});
</script>"""


def create_database(uri: str, artifacts_uri: str) -> None:
    SqlAlchemyStore(uri, artifacts_uri).engine.dispose()


def close_connections(uri: str) -> None:
    """MLflow keeps them while the process lives, even to a file that has since been replaced."""
    if engine := SqlAlchemyStore._engine_map.get(uri):
        engine.dispose()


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
