"""The pages of MLflow's UI that raybench links to."""

from raybench._plan import Plan
from raybench._tracking import internals, wording
from raybench._tracking.experiment import KEY, STORE_ID, Experiment, is_active
from raybench._tracking.points import average_name, curve_name, has_fractions, level_name
from raybench._tracking.runs import Run
from raybench._tracking.values import LONGEST_TAG, text
from raybench._tracking.writer import DESCRIPTION


def links(server: str, experiment: Experiment, plan: Plan, curves: list[Run]) -> dict[str, str]:
    """By their titles: a chart for each data set, and a table."""
    if not experiment.id:
        return {}
    tasks, step = {cell.dataset: cell.scored_task for cell in plan.cells}, _step(plan)
    charts = {
        f"The {tasks[name].metric_title} on {name}, where the step is {step}": link
        for name, link in _charts(server, experiment, plan, curves).items()
    }
    table = internals.table_link(server, experiment.id)
    return charts | {"Every curve and every fit, in a table": table}


def runs_link(server: str, experiment_id: str, kind: str) -> str:
    """To the charts of all the curves, or of all the fits."""
    return internals.charts_link(server, experiment_id, f"tags.kind = '{kind}'")


def describe(experiment: Experiment, plan: Plan, curves: list[Run]) -> None:
    """Give the experiment its description, and the columns of its table."""
    if not experiment.id:
        return
    # An address that starts with `#` holds wherever the server is.
    charts = {name: link[1:] for name, link in _charts("", experiment, plan, curves).items()}
    description = wording.experiment_description(charts, _step(plan))
    if not charts or len(description) > LONGEST_TAG:
        charts = {"all the data": runs_link("", experiment.id, "curve")[1:]}
        description = wording.experiment_description(charts, _step(plan))
    experiment.set_tag(DESCRIPTION, description)
    experiment.set_tag(*internals.table_view_tag(_score_columns(plan)))


def _charts(server: str, experiment: Experiment, plan: Plan, curves: list[Run]) -> dict[str, str]:
    """By data set. Each has the job's curves, and those of the other stores."""
    assert experiment.id
    own = (logged for run in curves for logged in experiment.copies_of(run)[:1])
    # Of another store's curves that have the same names, the newest stands for its job as it is.
    others = {
        (it.data.tags[STORE_ID], it.data.tags[KEY].partition("/")[2]): it
        for it in sorted(experiment.curves(), key=lambda logged: logged.info.start_time)
        if experiment.is_of_another_store(it)
    }
    shown, charts = [*filter(is_active, own), *others.values()], {}
    for name, task in {cell.dataset: cell.scored_task for cell in plan.cells}.items():
        if ids := [it.info.run_id for it in shown if it.data.params.get("dataset") == text(name)]:
            metric = curve_name(task, has_fractions(plan))
            charts[name] = internals.chart_link(server, experiment.id, ids, metric)
    return charts


def _step(plan: Plan) -> str:
    return "ten times the level" if has_fractions(plan) else "the level"


def _score_columns(plan: Plan) -> list[str]:
    tasks = dict.fromkeys(cell.scored_task for cell in plan.cells)
    levels = sorted({cell.test_level for cell in plan.cells})
    names = (
        name
        for task in tasks
        for name in (average_name(task), *(level_name(task, k) for k in levels))
    )
    return list(dict.fromkeys(names))
