"""Curves: how one model's score falls with the test level, over all seeds."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

import numpy as np

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.cells import Result
from raybench._analysis.intervals import Interval, Resampled
from raybench._analysis.shortfalls import Shortfall, Shortfalls
from raybench._defenses.spec import NO_DEFENSE
from raybench._job import PROTOCOLS, REAL
from raybench._tasks import Task

State = Literal["done", "failed", "missing", "undefined"]


@dataclass(frozen=True)
class CurveName:
    dataset: str
    model: str
    noise: str
    protocol: str
    defense: str
    #: Set under `matrix`, which has a curve for each training level.
    train_level: float | None

    @property
    def is_defended(self) -> bool:
        return self.defense != NO_DEFENSE

    @property
    def undefended(self) -> "CurveName":
        return replace(self, defense=NO_DEFENSE)

    @property
    def is_real(self) -> bool:
        """Whether its two points are clean text, and the text as people typed it."""
        return self.noise == REAL

    @property
    def is_row_of_a_matrix(self) -> bool:
        return PROTOCOLS[self.protocol].curve_for_each_fit

    @property
    def has_a_fit_for_each_level(self) -> bool:
        return PROTOCOLS[self.protocol].tests_own_level


@dataclass(frozen=True, eq=False)
class Curve:
    name: CurveName
    task: Task
    #: For each test level, lowest first, the result of each seed.
    points: dict[float, list[Result]]
    #: False for a model that is only tested.
    trained: bool
    #: Whether its typos were searched for, and not drawn at random.
    is_worst_case: bool
    shortfalls: Shortfalls
    bootstrap: Bootstrap

    @property
    def seeds(self) -> int:
        return len(next(iter(self.points.values())))

    @property
    def is_unlabelled(self) -> bool:
        return self.task.is_unlabelled

    @property
    def results(self) -> list[Result]:
        return [result for point in self.points.values() for result in point]

    def nearest_level(self, level: float) -> float:
        """The nearest tested level. For a level above 0 it is one above 0 too, if there is any."""
        return min(
            self.points, key=lambda tested: (bool(level) and not tested, abs(tested - level))
        )

    def reaches(self, level: float) -> bool:
        return min(self.points) <= level <= max(self.points)

    def neighbours(self, level: float) -> tuple[float, float] | None:
        """The tested levels on either side of this one. None if it is tested, or beyond them."""
        if level in self.points:
            return None
        levels = list(self.points)
        at = bisect(levels, level)
        return (levels[at - 1], levels[at]) if 0 < at < len(levels) else None

    def levels_behind(self, *levels: float) -> tuple[float, ...]:
        """The tested levels that the scores at these levels are read or interpolated from."""
        behind = ((level,) if level in self.points else self.neighbours(level) for level in levels)
        return sum(filter(None, behind), ())

    def shortfall(self, *levels: float) -> Shortfall | None:
        """The first system behind the scores at these levels that hardly beats a constant."""
        tested = self.levels_behind(*levels)
        results = (result for level in tested for result in self.points[level] if result.score)
        return next(filter(None, map(self.shortfalls.of, results)), None)

    def mean(self, level: float, metric: str | None = None) -> float | None:
        """Over the seeds. None unless every seed is done and the metric is defined for it."""
        metric = metric or self.task.metrics[0]
        seeds = self.points[level]
        values = (seed.score.record.get(metric) for seed in seeds if seed.score)
        defined = [value for value in values if value is not None]
        return fmean(defined) if len(defined) == len(seeds) else None

    def state(self, *levels: float) -> State:
        """`done` if all these levels have a mean, and otherwise the reason that one has none."""
        tested = self.levels_behind(*levels)
        results = [result for level in tested for result in self.points[level]]
        if any(result.failure is not None for result in results):
            return "failed"
        if not all(result.score for result in results):
            return "missing"
        return "undefined" if None in map(self.mean, tested) else "done"

    def condition(self, level: float, name: str) -> float | None:
        """The mean of a figure in the predictions' records, such as `token_ratio`."""
        records = [seed.prediction.record for seed in self.points[level] if seed.prediction]
        values = [record[name] for record in records if record.get(name) is not None]
        return fmean(values) if values else None

    def by_level(self, name: str) -> dict[float, float]:
        """The `condition` at each level that has it."""
        return {k: value for k in self.points if (value := self.condition(k, name)) is not None}

    def at(self, level: float) -> Resampled | None:
        """Its score on each resample, interpolated between tested levels. None if it has none."""
        if between := self.neighbours(level):
            below, above = map(self.at, between)
            share = (level - between[0]) / (between[1] - between[0])
            return below and above and below.towards(above, share)
        if level not in self.points or self.mean(level) is None:
            return None
        seeds = [self.bootstrap.of(seed, trained=self.trained) for seed in self.points[level]]
        return Resampled.of_seeds(list(filter(None, seeds))) if all(seeds) else None

    def score(self, level: float) -> Interval | None:
        return point.score() if (point := self.at(level)) else None

    def loss(self, level: float) -> Interval | None:
        """The paired drop from level 0."""
        return _difference(self.at(0), self.at(level)) if level else None

    def lead(self, other: "Curve", level: float) -> Interval | None:
        return _difference(self.at(level), other.at(level))

    def within(self, examples: np.ndarray) -> "Curve":
        """With intervals for only the examples with these indices."""
        return replace(self, bootstrap=Bootstrap(self.bootstrap.store, examples))

    def on(self, metric: str) -> "Curve":
        """With intervals for another metric than the primary one."""
        if metric == self.task.metrics[0]:
            return self
        return replace(self, bootstrap=Bootstrap(self.bootstrap.store, metric=metric))

    def paper(self, level: float) -> float | None:
        return self.points[level][0].cell.paper


def _difference(first: Resampled | None, second: Resampled | None) -> Interval | None:
    return (first - second).difference() if first and second else None


def grouped(found: Iterable[Curve], *fields: str) -> list[list[Curve]]:
    """The curves whose names agree in the given fields, in the job's order."""
    groups: dict[tuple[object, ...], list[Curve]] = {}
    for curve in found:
        groups.setdefault(tuple(getattr(curve.name, field) for field in fields), []).append(curve)
    return list(groups.values())


def panels(found: Iterable[Curve]) -> list[list[Curve]]:
    """The curves that share a table: the models under one set of conditions."""
    return grouped(found, "dataset", "noise", "protocol", "defense")


def rivals(found: Iterable[Curve]) -> list[list[Curve]]:
    """The groups of models that were trained and tested alike, and so can be ranked.

    A model that is only tested has no protocol, so it joins every group with the same test text.
    It is no rival of its own hardened version, which is one of its remedies.
    """
    groups = []
    for same_text in grouped(found, "dataset", "noise", "defense"):
        only_tested = [curve for curve in same_text if not curve.trained]
        trained = grouped((c for c in same_text if c.trained), "protocol", "train_level")
        hardened = {curve.name.model for curve in same_text if curve.trained}
        others = [curve for curve in only_tested if curve.name.model not in hardened]
        if len(others) < len(only_tested) or not trained:
            groups.append(only_tested)
        groups += [group + others for group in trained]
    return groups
