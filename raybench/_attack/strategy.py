"""Which typos to try next on one example. It sees only the margin of each answer.

First every word gets one typo, which shows the words that matter. Then typos are added one at a
time, each the most harmful of a few. Once the budget is spent, each in turn is swapped for a worse.
"""

from collections.abc import Generator
from itertools import count
from random import Random

import numpy as np

from raybench._attack.space import Move, Moves, Space

#: Yields attempts, and is sent their margins. The caller ends it at a success or the last query.
Strategy = Generator[list[Moves], list[float], None]
#: A word's index, and a typo in that word.
_Option = tuple[int, Move]
#: The attempts in one round. Few, so that a success wastes few queries.
ROUND = 8
#: The share of the queries that the first typo in each word may take.
PROBING_SHARE = 1 / 3
#: A word's chance of getting the next typo falls with its rank, to this power.
FOCUS = 1.0
#: The chance that a typo is put last because one of the same shape has been tried.
ALIKE_WAITS = 0.8
_DRAWS = 20


def strategy(space: Space, clean_margin: float, queries: int, random: Random) -> Strategy:
    climb = _Climb(space, clean_margin, random)
    words = random.sample(range(len(space.words)), len(space.words))
    probes = [(word, space.draw(word, random)) for word in words]
    probes = probes[: int(PROBING_SHARE * queries) + 1]
    margins = yield from climb.add_one_of(frozenset(), probes)
    if all(margin == clean_margin for margin in margins):
        yield from _guess(space, {frozenset(), *(frozenset([move]) for _, move in probes)}, random)
        return

    idle = 0
    for turn in count():
        base = climb.best
        if base and (idle or not space.has_room(base)):
            base -= {sorted(base)[turn % len(base)]}
        margins = yield from climb.add_one_of(base, climb.candidates(base))
        idle = 0 if margins else idle + 1
        if idle > len(climb.best) + 1:
            return


def _guess(space: Space, tried: set[Moves], random: Random) -> Strategy:
    """Without scores nothing shows the way, so each attempt spends the whole budget at random."""
    while True:
        guesses = dict.fromkeys(_filled_at_random(space, random) for _ in range(ROUND * 2))
        if not (attempts := [guess for guess in guesses if guess not in tried]):
            return
        tried.update(attempts)
        yield attempts


def _filled_at_random(space: Space, random: Random) -> Moves:
    """Long words can get more typos, and so are drawn more often."""
    budget, sizes = sum(text.budget for text in space.texts.values()), list(map(len, space.words))
    words = random.choices(range(len(sizes)), sizes, k=2 * budget)
    return space.fitting(space.draw(word, random) for word in words)


class _Climb:
    def __init__(self, space: Space, clean_margin: float, random: Random) -> None:
        self._space, self._random = space, random
        self.best: Moves = frozenset()
        #: Of every attempt so far.
        self._margins = {self.best: clean_margin}
        #: How far each typo lowered the margin, as a share of the largest change in its round.
        self._harm: dict[_Option, float] = {}
        #: For each word, the harm of every typo that was tried in it.
        self._word_harms: list[list[float]] = [[] for _ in space.words]

    def add_one_of(
        self, base: Moves, candidates: list[_Option]
    ) -> Generator[list[Moves], list[float], list[float]]:
        """Try each candidate on top of the typos in `base`."""
        if not candidates:
            return []
        attempts = [base | {move} for _, move in candidates]
        margins = yield attempts
        self._margins.update(zip(attempts, margins, strict=True))
        falls = self._margins.get(base, np.median(margins)) - np.array(margins)
        for (word, move), harm in zip(candidates, falls / (abs(falls).max() or 1), strict=True):
            self._harm[word, move] = (self._harm.get((word, move), harm) + harm) / 2
            self._word_harms[word].append(harm)
        worst = attempts[np.argmin(margins)]
        # Another typo is kept even if it does no harm yet, since it may with the next.
        if min(margins) <= self._margins[self.best] or len(worst) > len(self.best):
            self.best = worst
        return margins

    def candidates(self, base: Moves) -> list[_Option]:
        """The typos that did most harm before, and new ones in the words that matter most."""

        def can_add(option: _Option) -> bool:
            _, move = option
            return self._space.allows(base, move) and base | {move} not in self._margins

        proven = sorted(self._harm, key=self._harm.__getitem__, reverse=True)[: ROUND * 2]
        chosen = [*filter(can_add, proven)][: ROUND // 4]
        return [*dict.fromkeys([*chosen, *filter(can_add, self._drawn())])][:ROUND]

    def _drawn(self) -> list[_Option]:
        """Random typos, with those that are unlike any tried so far mostly first."""
        # A word matters if its typos move the margin, whichever way they have moved it so far.
        sway = [np.mean(np.square(harms or [1])) for harms in self._word_harms]
        ranked = sorted(range(len(sway)), key=sway.__getitem__, reverse=True)
        weights = [rank**-FOCUS for rank in range(1, len(ranked) + 1)]
        words = self._random.choices(ranked, weights, k=ROUND * _DRAWS)
        tried_shapes = {_shape(move) for _, move in self._harm}

        def can_wait(option: _Option) -> bool:
            _, move = option
            is_alike = _shape(move) in tried_shapes and not self._space.makes_a_word(move)
            return option in self._harm or (is_alike and self._random.random() < ALIKE_WAITS)

        options = [(word, self._space.draw(word, self._random)) for word in words]
        return sorted(options, key=can_wait)


def _shape(move: Move) -> tuple[str, int, int, int]:
    """Typos that differ only in their letters tend to have the same effect."""
    field, typo = move
    return field, typo.start, typo.end, len(typo.new)
