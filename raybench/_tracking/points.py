"""The few metrics that people compare runs by, and the table that holds all the others."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

from raybench._analysis.cells import Result
from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.results import metrics_of
from raybench._analysis.summary import Tolerance, mean_score, tolerance
from raybench._plan import Plan
from raybench._store import LegRecord
from raybench._store.heartbeats import Heartbeat, Load, mean_losses
from raybench._tasks import TASKS, Task

_CONDITIONS = ("realised_level", "token_ratio", "truncated_share")
#: MLflow's own names, which its page of system metrics expects.
_LOAD_NAMES = {
    "cpu_percent": "system/cpu_utilization_percentage",
    "memory_megabytes": "system/system_memory_usage_megabytes",
    "gpu_percent": "system/gpu_0_utilization_percentage",
    "gpu_memory_megabytes": "system/gpu_0_memory_usage_megabytes",
}
#: The prefixes of a curve's mean, which changes as it gains levels, and of one level's score.
AVERAGE, LEVEL = "Average ", "Level "


class Point(NamedTuple):
    metric: str
    value: float
    step: int
    #: When it was measured. None for a score, whose time must rise with its step, because the
    #: point that MLflow calls the latest is the one with the latest time.
    time: float | None = None


def curve_name(task: Task, fractions: bool) -> str:
    """MLflow charts the metrics that have a folder before all the others."""
    return f"Curves/{_title(task)} by {'tenths of a ' * fractions}level"


def average_name(task: Task) -> str:
    """MLflow lists metrics by name, capitals first, so these are the ones that a user meets."""
    return AVERAGE + _title(task)


def level_name(task: Task, level: float) -> str:
    """With a zero before a single digit, so that level 5 is listed before level 10."""
    return f"{LEVEL}{'0' * (level < 10)}{level:g} {_title(task)}"


def _title(task: Task) -> str:
    return metric_name(task.metric_title)


def metric_name(name: str) -> str:
    """In the characters that MLflow allows, whatever a user's own metric is called."""
    kept = (char if char.isalnum() or char in "_-" else " " for char in name.replace("@", " at "))
    return " ".join("".join(kept).split())[:200] or "metric"


def fit_points(results: list[Result], heartbeats: list[Heartbeat]) -> list[Point]:
    points = list(first_scores(results))
    if attempt := results[0].fit:
        losses = attempt.record.get("losses") or []
        start = attempt.published - attempt.record["seconds"]
        points += _losses(mean_losses(losses, len(losses)), start, attempt.published)
    elif heartbeats and "candidate" not in heartbeats[-1]:
        last = heartbeats[-1]
        points += _losses(last["losses"], last["started"], last["updated"])
    for load in (Load(*fields) for heartbeat in heartbeats for fields in heartbeat["loads"]):
        second = round(load.time - heartbeats[0]["started"])
        for field, name in _LOAD_NAMES.items():
            if (value := getattr(load, field)) is not None:
                points.append(Point(name, value, second, load.time))
    return points


def candidate_points(task: Task, legs: list[LegRecord]) -> list[Point]:
    """At each rung that it reached."""
    names = f"Validation {_title(TASKS[task.name])}", "loss"
    return [
        Point(name, value, leg["step"])
        for leg in legs
        for name, value in zip(names, (leg["score"], leg["loss"]), strict=True)
        if value is not None
    ]


def _losses(losses: Sequence[tuple[int, float]], start: float, end: float) -> Iterator[Point]:
    """No step's time is kept, so the steps are spread evenly."""
    for step, loss in losses:
        yield Point("loss", loss, step, start + (end - start) * step / losses[-1][0])


def first_scores(results: list[Result]) -> Iterator[Point]:
    """A fit's scores under its first noise, defence and seed."""
    first = results[0].cell
    for result in results:
        cell = result.cell
        is_alike = (cell.noise, cell.defense, cell.seed) == (first.noise, first.defense, first.seed)
        if is_alike and result.value is not None:
            yield Point(level_name(result.task, cell.test_level), result.value, 0)


def curve_points(curve: Curve, fractions: bool) -> list[Point]:
    """MLflow's steps are integers, so only the primary curve shows fractional levels."""
    task, mean = curve.task, mean_score(curve)
    # The first metric that was logged is the one that MLflow's Compare page plots.
    points = [Point(average_name(task), mean.value, 0)] if mean else []
    for level in finished_levels(curve):
        if (primary := curve.mean(level)) is not None:
            step = round(10 * level) if fractions else int(level)
            points.append(Point(curve_name(task, fractions), primary, step))
            points.append(Point(level_name(task, level), primary, 0))
        for metric in task.metrics if level == int(level) else ():
            if (value := curve.mean(level, metric)) is not None:
                points.append(Point(metric_name(metric), value, int(level)))
    return points


def fit_table(results: list[Result]) -> str:
    return _table(
        {name: getattr(result.cell, name) for name in ("noise", "defense", "seed")}
        | {"level": result.cell.test_level}
        | metrics_of(result)
        for result in results
        if result.score
    )


def curve_table(curve: Curve) -> str:
    """Means over seeds, with the primary metric's interval and its drop from level 0."""
    primary, *others = curve.task.metrics
    return _table(
        {"level": level, primary: curve.mean(level)}
        | {name: value for name, value in _figure(primary, curve.score(level)) if name != primary}
        | dict(_figure("drop", curve.loss(level)))
        | {metric: curve.mean(level, metric) for metric in others}
        | {name: curve.condition(level, name) for name in _CONDITIONS}
        for level in finished_levels(curve)
    )


def summary_table(curve: Curve) -> str:
    figures = {
        "clean_score": curve.score(0),
        "mean_score": mean_score(curve),
        "level_10_percent_lost": tolerance(curve),
    }
    return _table({"figure": name} | dict(_figure("value", it)) for name, it in figures.items())


def _figure(name: str, figure: Interval | Tolerance | None) -> Iterator[tuple[str, float | None]]:
    numbers = astuple(figure) if figure else (None, None, None)
    return zip((name, f"{name}_low", f"{name}_high"), numbers, strict=False)


def _table(rows: Iterator[Mapping[str, Any]]) -> str:
    """As `mlflow.log_table` would write it. That call appends, and so cannot be repeated."""
    listed = list(rows)
    columns = list(dict.fromkeys(name for row in listed for name in row))
    return json.dumps({"columns": columns, "data": [[*map(row.get, columns)] for row in listed]})


def finished_levels(curve: Curve) -> dict[float, list[Result]]:
    return {
        level: results
        for level, results in curve.points.items()
        if all(result.score for result in results)
    }


def has_fractions(plan: Plan) -> bool:
    return any(cell.test_level != int(cell.test_level) for cell in plan.cells)
