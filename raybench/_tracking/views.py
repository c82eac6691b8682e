"""The pages of MLflow's UI that `raybench ui` links to."""

from dataclasses import dataclass

from raybench._plan import Plan
from raybench._tracking.points import average_name, has_fractions, level_name


@dataclass(frozen=True)
class CurvesPage:
    dataset: str
    metric: str
    title: str


def curves_pages(plan: Plan) -> list[CurvesPage]:
    """One for each data set."""
    tasks = {cell.dataset: cell.scored_task for cell in plan.cells}
    step, suffix = (
        ("ten times the level", "_per_mille") if has_fractions(plan) else ("the level", "")
    )
    return [
        CurvesPage(
            name,
            task.metrics[0] + suffix,
            f"The {task.metric_title} on {name}, where the step is {step}",
        )
        for name, task in tasks.items()
    ]


def score_columns(plan: Plan) -> list[str]:
    """The metrics that the table of runs shows."""
    tasks = dict.fromkeys(cell.scored_task for cell in plan.cells)
    levels = sorted({cell.test_level for cell in plan.cells})
    names = (
        name
        for task in tasks
        for name in (average_name(task), *(level_name(task, k) for k in levels))
    )
    return list(dict.fromkeys(names))
