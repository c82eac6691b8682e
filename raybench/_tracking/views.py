"""The pages of MLflow's UI that `raybench ui` links to."""

from dataclasses import dataclass

from raybench._keys import make_key
from raybench._plan import Plan
from raybench._tracking.points import has_fractions

#: The tag by which a chart finds its curves.
CHART_TAG = "raybench.chart"


@dataclass(frozen=True)
class SavedView:
    #: A later job of the same name has the same keys, so that a saved link shows the latest.
    key: str
    title: str
    #: The metric of its chart, or None for the table of runs.
    metric: str | None = None
    caption: str = ""
    #: Which runs it draws, in MLflow's search syntax.
    filter: str = ""


def views(plan: Plan) -> list[SavedView]:
    """A chart for each data set, and then the table."""
    tasks = {cell.dataset: cell.scored_task for cell in plan.cells}
    caption, suffix = "The step is the level of typos", ""
    if has_fractions(plan):
        caption, suffix = "The step is ten times the level", "_per_mille"
    found = []
    for dataset, task in tasks.items():
        runs = f"tags.kind = 'curve' AND tags.`{CHART_TAG}` = '{chart_key(plan, dataset)}'"
        key, title = make_key("curves", dataset), f"The curves on {dataset}"
        found.append(SavedView(key, title, task.metrics[0] + suffix, caption, runs))
    return [*found, SavedView("runs", "Every curve and every fit, in a table")]


def chart_key(plan: Plan, dataset: str) -> str:
    """A chart leaves out the curves that only an earlier version of the job had."""
    return make_key("chart", [plan.key, dataset])
