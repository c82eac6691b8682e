"""The protocols: which levels a model is trained on, and which it is then tested at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

#: The levels of one fit's training text. With several, each example draws its own.
TrainLevels = tuple[float, ...]


@dataclass(frozen=True)
class Protocol:
    #: How a model is trained, in words.
    description: str
    #: Given the job's levels, those of each fit.
    fits: Callable[[Sequence[float]], list[TrainLevels]]
    #: Whether a fit is tested only at the level that it was trained on.
    tests_own_level: bool = False
    #: Whether each fit has a curve of its own.
    curve_for_each_fit: bool = False
    #: Whether the fits have no one training level.
    mixes_levels: bool = False
    #: Whether a fit sees the clean text too, and new typos in every epoch.
    hardens: bool = False

    @property
    def has_one_fit(self) -> bool:
        return not (self.tests_own_level or self.curve_for_each_fit)

    def pairings(self, levels: Sequence[float]) -> list[tuple[TrainLevels, float]]:
        """The levels to train on and the level to test at, for each cell."""
        return [
            (trained, tested)
            for trained in self.fits(levels)
            for tested in (trained if self.tests_own_level else levels)
        ]


def _one_for_each(levels: Sequence[float]) -> list[TrainLevels]:
    return [(level,) for level in levels]


#: A hardened fit draws from these whatever the job's levels, so that a new level trains nothing.
HARDENING_LEVELS = (2, 5, 10, 20)

PROTOCOLS = {
    "matched": Protocol("trained at the level tested", _one_for_each, tests_own_level=True),
    "clean": Protocol("trained on clean text", lambda levels: [(0,)]),
    "mixed": Protocol("trained on mixed levels", lambda levels: [tuple(levels)], mixes_levels=True),
    "matrix": Protocol("trained at every level in turn", _one_for_each, curve_for_each_fit=True),
    "hardened": Protocol(
        "hardened", lambda levels: [HARDENING_LEVELS], mixes_levels=True, hardens=True
    ),
}
#: A system that is only tested is listed under this one.
CLEAN = "clean"


def hardening_levels(own_level: float) -> TrainLevels:
    """A channel as noisy as speech needs higher ones: up to half as much again as its own level."""
    scaled = (min(round(own_level * share), 60) for share in (0.25, 0.5, 1, 1.5))
    return tuple(map(max, HARDENING_LEVELS, scaled))
