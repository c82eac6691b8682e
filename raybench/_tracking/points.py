"""The metrics of a fit's run and of a curve's. A score's step is its level."""

import re
from collections.abc import Iterator
from dataclasses import astuple
from statistics import fmean
from typing import NamedTuple

from raybench._analysis.cells import Result
from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._analysis.summary import Tolerance, mean_score, tolerance
from raybench._defenses.spec import NO_DEFENSE
from raybench._plan import Fit, Plan
from raybench._tasks import Task

_MOST_LOSS_POINTS = 500
_CONDITIONS = ("realised_level", "token_ratio", "truncated_share")
#: The prefixes of the figures that sum up a curve. They alone change as it gains levels.
SUMMARY, AVERAGE = "summary/", "Average "


class Point(NamedTuple):
    """Its time comes from the store, because MLflow drops a repeat only if that matches too."""

    metric: str
    value: float
    step: int
    time: float


def fit_points(fit: Fit, results: list[Result], fractions: bool) -> list[Point]:
    points = []
    if attempt := results[0].fit:
        losses = attempt.record.get("losses") or ()
        width = len(losses) // _MOST_LOSS_POINTS + 1
        for start in range(0, len(losses), width):
            window = losses[start : start + width]
            points.append(Point("loss", fmean(window), start + len(window), attempt.published))
    for result in results:
        if not result.score:
            continue
        cell, time = result.cell, result.score.published
        path = [cell.noise] if cell.defense == NO_DEFENSE else [cell.noise, cell.defense]
        # A model that is only tested has one fit for all seeds, with a result for each seed's
        # typos.
        if fit.seed is None and cell.seed != 0:
            path.append(f"seed {cell.seed}")
        prefix = "/".join(re.sub(r"[^a-zA-Z0-9]+", "_", part).strip("_")[:100] for part in path)
        for metric, value in result.score.record.items():
            points += _score(f"test/{prefix}/{metric}", value, cell.test_level, time, fractions)
    return list(dict.fromkeys([*_leading(results), *points]))


def _leading(results: list[Result]) -> Iterator[Point]:
    """A fit's scores under its first noise, defence and seed."""
    first = results[0].cell
    for one in results:
        cell = one.cell
        is_alike = (cell.noise, cell.defense, cell.seed) == (first.noise, first.defense, first.seed)
        if is_alike and one.score and one.value is not None:
            yield Point(level_name(one.task, cell.test_level), one.value, 0, one.score.published)


def average_name(task: Task) -> str:
    """MLflow lists metrics by name, capitals first, so these are the ones that a user meets."""
    return AVERAGE + _title(task)


def level_name(task: Task, level: float) -> str:
    """With a space before a single digit, so that level 5 is listed before level 10."""
    return f"Level {' ' * (level < 10)}{level:g} {_title(task)}"


def _title(task: Task) -> str:
    return task.metric_title.replace("@", " at ")


def curve_points(curve: Curve, fractions: bool) -> list[Point]:
    primary, done = curve.task.metrics[0], finished_levels(curve)
    ended, mean = max(map(latest, done.values())), mean_score(curve)
    # The first metric that was logged is the one that MLflow's Compare page plots.
    points = [Point(average_name(curve.task), mean.value, 0, ended)] if mean else []
    for level, results in done.items():
        time = latest(results)
        if (value := curve.mean(level)) is not None:
            points.append(Point(level_name(curve.task, level), value, 0, time))
        for metric in curve.task.metrics:
            points += _score(metric, curve.mean(level, metric), level, time, fractions)
        low, high = (score.low, score.high) if (score := curve.score(level)) else (None, None)
        others = {name: curve.condition(level, name) for name in _CONDITIONS}
        for name, value in (others | {f"{primary}_low": low, f"{primary}_high": high}).items():
            points += _on_the_curve(name, value, level, time, fractions)
    summary: dict[str, Interval | Tolerance | None] = {
        "clean_score": curve.score(0),
        **{f"drop_at_{level:g}": curve.loss(level) for level in curve.points},
        "mean_score": mean,
        "level_10_percent_lost": tolerance(curve),
    }
    for name, figure in summary.items():
        numbers = zip(("", "_low", "_high"), astuple(figure), strict=True) if figure else ()
        points += (Point(SUMMARY + name + end, n, 0, ended) for end, n in numbers if n is not None)
    return points


def finished_levels(curve: Curve) -> dict[float, list[Result]]:
    return {
        level: results
        for level, results in curve.points.items()
        if all(result.score for result in results)
    }


def latest(results: list[Result], default: float = 0.0) -> float:
    """When the last of their scores was published."""
    return max((result.score.published for result in results if result.score), default=default)


def has_fractions(plan: Plan) -> bool:
    return any(cell.test_level != int(cell.test_level) for cell in plan.cells)


def _score(
    name: str, value: float | None, level: float, time: float, fractions: bool
) -> list[Point]:
    """MLflow's tables show a metric only at its highest step, so each level also gets a name."""
    if value is None:
        return []
    named = Point(f"{name}_at_{level:g}", value, 0, time)
    return [*_on_the_curve(name, value, level, time, fractions), named]


def _on_the_curve(
    name: str, value: float | None, level: float, time: float, fractions: bool
) -> list[Point]:
    """MLflow's steps are integers, so fractional levels need a finer scale of their own."""
    points = []
    if value is not None and level == int(level):
        points.append(Point(name, value, int(level), time))
    if value is not None and fractions:
        points.append(Point(f"{name}_per_mille", value, round(10 * level), time))
    return points
