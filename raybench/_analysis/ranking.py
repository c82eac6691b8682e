"""Which model is best at a level, and what each remedy gains there."""

from dataclasses import dataclass, replace

from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve, State, rivals
from raybench._analysis.intervals import Interval
from raybench._errors import InputError
from raybench._job import CLEAN


@dataclass(frozen=True)
class Standing:
    curve: Curve
    score: Interval
    #: How far it is behind the leader, paired. None for the leader.
    gap: Interval | None
    #: Whether it has rivals, and none of them has a score.
    is_unopposed: bool = False

    @property
    def verdict(self) -> str:
        if self.gap is None:
            return "the only score" if self.is_unopposed else "leads"
        return "too close to call" if self.gap.includes_zero else "behind"


@dataclass(frozen=True)
class Ranking:
    """Models that were trained and tested alike, at one level."""

    curves: list[Curve]
    level: float
    #: The best first.
    standings: list[Standing]
    #: The curves that have no score at this level, and why.
    unranked: list[tuple[Curve, State]]

    @property
    def between(self) -> tuple[float, float] | None:
        """The tested levels that the scores are interpolated from, if they are."""
        return self.curves[0].neighbours(self.level)


@dataclass(frozen=True)
class Remedy:
    """One way to train and defend a model, at one level."""

    curve: Curve
    score: Interval | None
    #: Over the baseline, paired: at the level, and on clean text. None for the baseline itself.
    gain: Interval | None
    clean_gain: Interval | None


def rankings(found: list[Curve], level: float, bootstrap: Bootstrap) -> list[Ranking]:
    """One for each group of rivals whose levels reach `level`."""
    check_reach(found, level)
    return [rank(group, level, bootstrap) for group in rivals(found) if group[0].reaches(level)]


def check_reach(found: list[Curve], level: float) -> None:
    if not any(curve.reaches(level) for curve in found):
        spans = dict.fromkeys(f"{min(c.points):g} to {max(c.points):g}" for c in found)
        raise InputError(
            f"--at {level:g} is outside the job's levels ({', '.join(spans)}), and scores are "
            "never extrapolated. Choose a level in that range, or add this one to the job."
        )


def rank(group: list[Curve], level: float, bootstrap: Bootstrap) -> Ranking:
    points = [(curve, bootstrap.at(curve, level)) for curve in group]
    scored = [(curve, point) for curve, point in points if point]
    scored.sort(key=lambda pair: -pair[1].observed.mean())
    standings = [
        Standing(curve, point.score(), (scored[0][1] - point).difference() if place else None)
        for place, (curve, point) in enumerate(scored)
    ]
    unranked = [(curve, state_at(curve, level)) for curve, point in points if not point]
    if unranked and len(standings) == 1:
        standings = [replace(standings[0], is_unopposed=True)]
    return Ranking(group, level, standings, unranked)


def state_at(curve: Curve, level: float) -> State:
    """`done` if the curve has a score at a level within its range, and otherwise the reason."""
    return curve.state(*curve.levels_behind(level))


def lead(ahead: Curve, behind: Curve, level: float, bootstrap: Bootstrap) -> Interval | None:
    """The paired difference, if both have a score at the level."""
    first, second = bootstrap.at(ahead, level), bootstrap.at(behind, level)
    return (first - second).difference() if first and second else None


def loss(curve: Curve, level: float, bootstrap: Bootstrap) -> Interval | None:
    """The paired drop from level 0, if the curve has both scores."""
    clean, noisy = bootstrap.at(curve, 0), bootstrap.at(curve, level)
    return (clean - noisy).difference() if level and clean and noisy else None


def baseline(options: list[Curve]) -> Curve:
    """Of one model's curves, the one that does least about typos."""
    return min(options, key=lambda c: (c.name.is_defended, not _trained_clean(c)))


def remedies(options: list[Curve], level: float, bootstrap: Bootstrap) -> list[Remedy]:
    """One model's curves against its baseline, which comes first."""
    plain = baseline(options)
    # A matrix's other training levels are shown in its heat map instead.
    others = [c for c in options if c is not plain and not c.name.is_row_of_a_matrix]

    def gain(curve: Curve, at: float) -> Interval | None:
        return None if curve is plain else lead(curve, plain, at, bootstrap)

    def score(curve: Curve) -> Interval | None:
        return point.score() if (point := bootstrap.at(curve, level)) else None

    return [Remedy(c, score(c), gain(c, level), gain(c, 0)) for c in (plain, *others)]


def _trained_clean(curve: Curve) -> bool:
    return curve.name.protocol == CLEAN or curve.name.train_level == 0
