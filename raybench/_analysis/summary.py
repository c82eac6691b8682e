"""A whole curve in a figure or two, each with its interval."""

from dataclasses import dataclass

import numpy as np

from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval, Resampled

#: The share of the clean score whose loss marks a curve's tolerance.
LOSS = 0.1


@dataclass(frozen=True)
class Tolerance:
    """The level at which 10% of the clean score is lost. None is beyond the highest level."""

    value: float | None
    low: float | None
    high: float | None


def mean_score(curve: Curve) -> Interval | None:
    """Over the levels. None unless they all have a score."""
    if not (points := _every_point(curve)):
        return None
    mean = points[0]
    for count, point in enumerate(points[1:], start=2):
        mean = mean.towards(point, 1 / count)
    return mean.score()


def tolerance(curve: Curve) -> Tolerance | None:
    """Where the margin over 90% of the clean score reaches zero, and where its bounds do."""
    points = _every_point(curve)
    if 0 not in curve.points or len(points) < 2 or points[0].observed.mean() <= 0:
        return None
    margins = [(point - points[0].times(1 - LOSS)).difference() for point in points]
    heights = np.array([(margin.value, margin.low, margin.high) for margin in margins])
    return Tolerance(*(_first_zero(list(curve.points), line) for line in heights.T))


def _every_point(curve: Curve) -> list[Resampled]:
    points = list(filter(None, map(curve.at, curve.points)))
    return points if len(points) == len(curve.points) else []


def _first_zero(levels: list[float], heights: np.ndarray) -> float | None:
    reached = np.flatnonzero(heights.round(12) <= 0)
    if not len(reached):
        return None
    at = reached[0]
    before = max(at - 1, 0)
    return round(float(np.interp(0, heights[[at, before]], [levels[at], levels[before]])), 9)
