"""Giving a test set its level. Typos are drawn at random, so a small set can be far off it."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa

from raybench._keys import make_key
from raybench._noise import Noise
from raybench._noise.learned.noise import LearnedNoise
from raybench._plan import Shard
from raybench._store import Pins
from raybench._tasks import TASKS
from raybench._trials.editing import add_typos

#: A test set gets its level within this share of it.
_TOLERANCE = 0.1
#: Rates are counted in steps, of which a level has this many. The highest level is 100.
_STEPS, _MOST_STEPS = 100, 100 * 100
_GUESSES = 6
#: Chance never takes so many texts a tenth off their level.
_ENOUGH_TEXTS = 50_000
#: Slips of several edits multiply the variance of the edits by no more than this.
_EDITS_A_SLIP = 8


@dataclass(frozen=True)
class Rates:
    pins: Pins
    #: Those that were loaded, by name.
    noises: Mapping[str, Noise]
    #: Gives a clean shard's examples by its key, if they are at hand.
    examples: Callable[[str], pa.Table | None]

    def of(self, shard: Shard) -> float | None:
        """The rate to draw a test shard's typos at, or None where its level will do."""
        assert shard.typos
        key = make_key("rate", replace(shard, defense=None))
        if pinned := self.pins.get(key):
            rate: float | None = pinned["rate"]
            return rate
        noise = self.noises.get(shard.typos.name)
        # `per: letters` is the paper's noise, which stays as the paper has it.
        if not noise or noise.per == "letters" or shard.rows >= _ENOUGH_TEXTS:
            return None
        if not (examples := self.examples(shard.clean.key)):
            return None
        self.pins.add(key, {"rate": (rate := _rate(examples, shard, noise))})
        return rate


def _rate(examples: pa.Table, shard: Shard, noise: Noise) -> float | None:
    """The nearest to the level that is within the tolerance, so higher levels still nest."""
    typos, task = shard.typos, TASKS[shard.task]
    assert typos
    [level] = typos.levels
    texts = (text for field in typos.fields for text in task.texts(examples, field).to_pylist())
    wanted = level * sum(map(len, texts)) / 100
    if _spread(noise, len(examples), wanted) < _TOLERANCE / 5:
        return None
    least, most = (1 - _TOLERANCE) * wanted, (1 + _TOLERANCE) * wanted

    @cache
    def edits(steps: int) -> int:
        at_rate = replace(shard, typos=replace(typos, levels=(steps / _STEPS,)))
        edited = [add_typos(examples, field, at_rate, noise) for field in typos.fields]
        # A fixed kind falls short of what it asks only where no rate would help.
        is_learned = isinstance(noise, LearnedNoise)
        return sum(int((text.edits if is_learned else text.asked).sum()) for text in edited)

    if least <= edits(start := round(level * _STEPS)) <= most:
        return None
    if edits(start) < least:
        above = _first_reaching(least, edits, start)
        sides = [above - 1, min(above, _MOST_STEPS)]
    else:
        above = _first_reaching(int(most) + 1, edits, start)
        sides = [above, max(above - 1, 1)]
    # One long slip can leap over the whole tolerance, and then the nearer side is taken.
    best = min(sides, key=lambda steps: abs(edits(steps) - wanted))
    return None if edits(best) == edits(start) else best / _STEPS


def _first_reaching(bound: float, edits: Callable[[int], int], steps: int) -> int:
    """The fewest steps that give `bound` edits, looking first at `steps`.

    Each look adds typos to the whole set. Edits grow about in proportion to the rate, so a few
    guesses usually leave nothing to bisect.
    """
    low, high = 0, _MOST_STEPS + 1
    for _ in range(_GUESSES):
        low, high = (steps, high) if edits(steps) < bound else (low, steps)
        if high - low == 1:
            break
        steps = min(max(round(steps * bound / (edits(steps) or 1)), low + 1), high - 1)
    return bisect_left(range(high), bound, low + 1, key=edits)


def _spread(noise: Noise, texts: int, edits: float) -> float:
    """A bound on the standard deviation of a set's edits, as a share of them."""
    rates = np.array(noise.profile.clustering if isinstance(noise, LearnedNoise) else [1])
    # Texts of unequal length count as half as many.
    between_texts = rates.var() / rates.mean() ** 2 / (texts / 2)
    return float(np.sqrt(between_texts + _EDITS_A_SLIP / max(edits, 1)))
