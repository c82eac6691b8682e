"""The pages of MLflow's UI that raybench links to."""

from typing import TYPE_CHECKING

from raybench._plan import Plan
from raybench._tracking.points import average_name, curve_name, has_fractions, level_name
from raybench._tracking.runs import Run
from raybench._tracking.values import text

if TYPE_CHECKING:
    from raybench._tracking.experiment import Experiment


def links(server: str, experiment: "Experiment", plan: Plan, curves: list[Run]) -> dict[str, str]:
    """By their titles: a chart for each data set, with other stores' curves too, and a table."""
    from raybench._tracking import internals
    from raybench._tracking.experiment import STORE_ID, is_active

    if not experiment.id:
        return {}
    own = (logged for run in curves for logged in experiment.copies_of(run)[:1])
    # Of another store's curves that have the same name, the newest stands for its job as it is.
    others = {
        (
            logged.data.tags[STORE_ID],
            logged.info.run_name,
            logged.data.params.get("dataset"),
        ): logged
        for logged in sorted(experiment.curves(), key=lambda logged: logged.info.start_time)
        if experiment.is_of_another_store(logged)
    }
    shown, fractions, found = [*filter(is_active, own), *others.values()], has_fractions(plan), {}
    step = "ten times the level" if fractions else "the level"
    for name, task in {cell.dataset: cell.scored_task for cell in plan.cells}.items():
        ids = [it.info.run_id for it in shown if it.data.params.get("dataset") == text(name)]
        if ids:
            title = f"The {task.metric_title} on {name}, where the step is {step}"
            metric = curve_name(task, fractions)
            found[title] = internals.chart_link(server, experiment.id, ids, metric)
    table = internals.table_link(server, experiment.id)
    return found | {"Every curve and every fit, in a table": table}


def all_curves_link(server: str, experiment_id: str) -> str:
    from raybench._tracking import internals

    return internals.charts_link(server, experiment_id, "tags.kind = 'curve'")


def describe(experiment: "Experiment", plan: Plan) -> None:
    """Give the experiment its description, and the columns of its table."""
    from raybench._tracking import internals
    from raybench._tracking.writer import DESCRIPTION

    if experiment.id:
        link = all_curves_link("", experiment.id).removeprefix("/")
        experiment.set_tag(
            DESCRIPTION,
            f"[See the curves]({link}). Their step is the level: typos in 100 characters. "
            "A `curve` run is a mean over seeds, and a `fit` run is one model.",
        )
        experiment.set_tag(*internals.table_view_tag(_score_columns(plan)))


def _score_columns(plan: Plan) -> list[str]:
    tasks = dict.fromkeys(cell.scored_task for cell in plan.cells)
    levels = sorted({cell.test_level for cell in plan.cells})
    names = (
        name
        for task in tasks
        for name in (average_name(task), *(level_name(task, k) for k in levels))
    )
    return list(dict.fromkeys(names))
