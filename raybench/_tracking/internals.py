"""All that raybench knows of MLflow beyond its public API: its connections and the UI's state.

tests/tracking/test_internals.py and test_in_a_browser.py fail when MLflow changes any of it.
"""

import json
from urllib.parse import urlencode

from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from raybench._tracking.views import SavedView

#: The UI takes a run's colour from this tag. Without it, two curves often get the same one.
COLOUR_TAG = "mlflow.runColor"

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


def view_tag(view: SavedView) -> tuple[str, str]:
    """The experiment tag in which the UI keeps a shared view."""
    state = _chart_state(view) if view.metric else _table_state()
    return f"mlflow.sharedViewState.{view.key}", json.dumps(state, ensure_ascii=False)


def view_link(server: str, experiment_id: str, view: SavedView) -> str:
    query = {
        # Without this, MLflow opens on an empty page about generative models.
        "workflowType": "machine_learning",
        "compareRunsMode": "CHART" if view.metric else "TABLE",
        "viewStateShareKey": view.key,
    }
    return f"{server}/#/experiments/{experiment_id}/runs?{urlencode(query)}"


def _chart_state(chart: SavedView) -> dict[str, object]:
    """One chart as wide as the page. The UI adds its own for the other metrics, below it."""
    section = {
        "uuid": "curves",
        "name": chart.caption,
        "display": True,
        "isReordered": True,
        "columns": 1,
        # The most that fits below the controls in a window 800 pixels high.
        "cardHeight": 345,
    }
    card = {
        "uuid": "scores",
        "metricSectionId": "curves",
        "type": "LINE",
        "metricKey": chart.metric,
        "xAxisKey": "step",
        "scaleType": "linear",
        "lineSmoothness": 0,
        "displayPoints": True,
    }
    return {
        "searchFilter": chart.filter,
        "compareRunSections": [section],
        "compareRunCharts": [card],
        "isAccordionReordered": True,
        "runListHidden": True,
        "runsHiddenMode": "SHOW_ALL",
    }


def _table_state() -> dict[str, object]:
    """Curves first, and with room for the whole of each name."""
    name = "attributes.`Run Name`"
    return {
        "orderByKey": "tags.`kind`",
        "orderByAsc": True,
        "selectedColumns": ["tags.`kind`"],
        "columnOrder": [name],
        "columnWidths": {name: 400},
    }
