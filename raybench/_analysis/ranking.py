"""Which model is best at a level."""

from dataclasses import dataclass

from raybench._analysis.curves import Curve, State
from raybench._analysis.intervals import Interval
from raybench._errors import InputError
from raybench._job import CLEAN


@dataclass(frozen=True)
class Standing:
    curve: Curve
    score: Interval
    #: How far it is behind the leader, paired. None for the leader.
    gap: Interval | None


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
    def too_close(self) -> list[Standing]:
        """Those whose gap to the leader could be chance."""
        return [rival for rival in self.standings if rival.gap and rival.gap.includes_zero]

    @property
    def is_unopposed(self) -> bool:
        """Whether the leader has rivals, and none of them has a score."""
        return bool(self.unranked) and len(self.standings) == 1

    @property
    def between(self) -> tuple[float, float] | None:
        """The tested levels that the scores are interpolated from, if they are."""
        return self.curves[0].neighbours(self.level)


def check_reach(found: list[Curve], level: float) -> None:
    if not any(curve.reaches(level) for curve in found):
        spans = dict.fromkeys(f"{min(c.points):g} to {max(c.points):g}" for c in found)
        raise InputError(
            f"--at {level:g} is outside the job's levels ({', '.join(spans)}), and scores are "
            "never extrapolated. Choose a level in that range, or add this one to the job."
        )


def rank(group: list[Curve], level: float) -> Ranking:
    points = [(curve, curve.at(level)) for curve in group]
    scored = [(curve, point) for curve, point in points if point]
    scored.sort(key=lambda pair: -pair[1].observed.mean())
    standings = [
        Standing(curve, point.score(), (scored[0][1] - point).difference() if place else None)
        for place, (curve, point) in enumerate(scored)
    ]
    unranked = [(curve, curve.state(level)) for curve, point in points if not point]
    return Ranking(group, level, standings, unranked)


def baseline(options: list[Curve]) -> Curve:
    """Of one model's curves, the one that does least about typos."""

    def effort(curve: Curve) -> tuple[bool, bool]:
        name = curve.name
        return name.is_defended, name.protocol != CLEAN and name.train_level != 0

    return min(options, key=effort)
