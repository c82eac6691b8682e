"""A curve in a few figures, each with its interval."""

from dataclasses import dataclass

import numpy as np

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve, CurveName, curves
from raybench._analysis.intervals import Interval, Resampled
from raybench._analysis.results import Results

#: The share of the clean score whose loss marks a curve's tolerance.
LOSS = 0.1


@dataclass(frozen=True)
class Tolerance:
    """The level at which 10% of the clean score is lost. None is beyond the highest level."""

    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Summary:
    curve: Curve
    #: At each level that is complete. Level 0 is the clean score.
    scores: dict[float, Interval]
    #: From level 0.
    drops: dict[float, Interval]
    #: These two need every level.
    mean: Interval | None
    tolerance: Tolerance | None


@dataclass(frozen=True)
class Figures:
    """A summary as flat numbers, for MLflow."""

    bounds: dict[float, tuple[float, float]]
    summary: dict[str, float]


def summarise(curve: Curve, bootstrap: Bootstrap) -> Summary:
    points = {level: found for level in curve.points if (found := bootstrap.at(curve, level))}
    clean, complete = points.get(0), len(points) == len(curve.points)
    return Summary(
        curve,
        scores={level: point.score() for level, point in points.items()},
        drops={k: (clean - point).difference() for k, point in points.items() if clean and k},
        mean=_mean(list(points.values())).score() if complete else None,
        tolerance=_tolerance(points) if complete else None,
    )


def figures(results: Results) -> dict[CurveName, Figures]:
    bootstrap = Bootstrap(results.store)
    return {curve.name: _flatten(summarise(curve, bootstrap)) for curve in curves(results)}


def _mean(points: list[Resampled]) -> Resampled:
    mean = points[0]
    for count, point in enumerate(points[1:], start=2):
        mean = mean.towards(point, 1 / count)
    return mean


def _tolerance(points: dict[float, Resampled]) -> Tolerance | None:
    """Where the margin over 90% of the clean score reaches zero, and where its bounds do."""
    if 0 not in points or len(points) < 2 or points[0].observed.mean() <= 0:
        return None
    margins = [(point - points[0].times(1 - LOSS)).difference() for point in points.values()]
    heights = np.array([(margin.value, margin.low, margin.high) for margin in margins])
    return Tolerance(*(_first_zero(list(points), line) for line in heights.T))


def _first_zero(levels: list[float], heights: np.ndarray) -> float | None:
    reached = np.flatnonzero(heights.round(12) <= 0)
    if not len(reached):
        return None
    at = reached[0]
    before = max(at - 1, 0)
    return round(float(np.interp(0, heights[[at, before]], [levels[at], levels[before]])), 9)


def _flatten(summary: Summary) -> Figures:
    named: dict[str, Interval | Tolerance | None] = {
        "clean_score": summary.scores.get(0),
        **{f"drop_at_{level:g}": drop for level, drop in summary.drops.items()},
        "mean_score": summary.mean,
        "level_10_percent_lost": summary.tolerance,
    }
    flat = {
        name + suffix: number
        for name, figure in named.items()
        if figure
        for suffix, number in (("", figure.value), ("_low", figure.low), ("_high", figure.high))
        if number is not None
    }
    return Figures({level: (one.low, one.high) for level, one in summary.scores.items()}, flat)
