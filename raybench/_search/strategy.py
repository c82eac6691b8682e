"""Which typos to try next on one example. It sees only the margin of each answer.

First every word gets one typo, which shows the words that matter. Then typos are added one at a
time, each the most harmful of a few. Once the budget is spent, each in turn is swapped for a worse.
"""

from collections.abc import Generator
from itertools import count
from random import Random

import numpy as np

from raybench._search.space import Move, Moves, Space

#: Yields attempts, and is sent their margins. The caller ends it at a success or the last query.
Strategy = Generator[list[Moves], list[float], None]
#: The attempts in one round. Few, so that a success wastes few queries.
ROUND = 8
#: The share of the queries that the first typo in each word may take.
PROBING_SHARE = 1 / 3
#: A word's chance of getting the next typo falls with its rank, to this power.
FOCUS = 1.0
_DRAWS = 20


def strategy(space: Space, clean_margin: float, queries: int, random: Random) -> Strategy:
    climb = _Climb(space, random)
    words = random.sample(range(len(space.words)), len(space.words))
    probes = [(word, space.draw(word, random)) for word in words]
    margins = yield from climb.add_one_of(frozenset(), probes[: int(PROBING_SHARE * queries) + 1])
    if all(margin == clean_margin for margin in margins):
        # The system has no scores, so nothing shows the way. Whole budgets are the best guess.
        while attempts := climb.untried([climb.filled_at_random() for _ in range(ROUND * 2)]):
            yield attempts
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


class _Climb:
    def __init__(self, space: Space, random: Random) -> None:
        self._space, self._random = space, random
        self.best: Moves = frozenset()
        self._lowest = np.inf
        self._tried: set[Moves] = {self.best}
        #: How harmful each typo was when last tried: from 0, to 1 for the worst of its round.
        self._harm: dict[tuple[int, Move], float] = {}
        #: The same for each word, as a running mean.
        self._word_harm = np.full(len(space.words), 0.5)

    def add_one_of(
        self, base: Moves, candidates: list[tuple[int, Move]]
    ) -> Generator[list[Moves], list[float], list[float]]:
        """Try each candidate, which is a word and a typo in it, on top of some other typos."""
        if not candidates:
            return []
        attempts = [base | {move} for _, move in candidates]
        self._tried.update(attempts)
        margins = yield attempts
        for (word, move), margin in zip(candidates, margins, strict=True):
            harm = float(np.mean(np.sign(np.array(margins) - margin)) + 1) / 2
            self._harm[word, move] = harm
            self._word_harm[word] += (harm - self._word_harm[word]) / 2
        worst = attempts[np.argmin(margins)]
        # Another typo is kept even if it does no harm yet, since it may with the next.
        if min(margins) <= self._lowest or len(worst) > len(self.best):
            self.best, self._lowest = worst, min(margins)
        return margins

    def candidates(self, base: Moves) -> list[tuple[int, Move]]:
        """The typos that did most harm before, and new ones in the words that matter most."""

        def is_new(move: Move) -> bool:
            return self._space.allows(base, move) and base | {move} not in self._tried

        proven = sorted(self._harm, key=self._harm.__getitem__, reverse=True)[: ROUND * 2]
        chosen = [one for one in proven if is_new(one[1])][: ROUND // 4]
        ranked = np.argsort(-self._word_harm, kind="stable").tolist()
        weights = [rank**-FOCUS for rank in range(1, len(ranked) + 1)]
        for word in self._random.choices(ranked, weights, k=ROUND * _DRAWS):
            one = word, self._space.draw(word, self._random)
            if len(chosen) < ROUND and one not in chosen and is_new(one[1]):
                chosen.append(one)
        return chosen

    def filled_at_random(self) -> Moves:
        """Long words can get more typos, and so are drawn more often."""
        moves, words = frozenset[Move](), self._space.words
        budget = sum(text.budget for text in self._space.texts.values())
        for word in self._random.choices(range(len(words)), list(map(len, words)), k=2 * budget):
            if self._space.allows(moves, move := self._space.draw(word, self._random)):
                moves |= {move}
        return moves

    def untried(self, attempts: list[Moves]) -> list[Moves]:
        new = [one for one in dict.fromkeys(attempts) if one not in self._tried]
        self._tried.update(new)
        return new
