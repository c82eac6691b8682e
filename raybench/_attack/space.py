"""The typos that one example may get, and the texts that they make."""

import re
from bisect import bisect
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from random import Random
from string import punctuation

from raybench._noise import Typo

#: A typo, after the name of the input that it is in.
Move = tuple[str, Typo]
#: The typos of one attempt to break an answer.
Moves = frozenset[Move]
#: How much more often a typo that makes a known word is drawn than any other.
REAL_WORD_ODDS = 10
_LONGEST_WORD = 30


@dataclass(frozen=True)
class Text:
    """One input of an example."""

    clean: str
    #: With the typos that chance gave it, and how many edits those are.
    random: str
    random_edits: int
    #: The most edits that it may get.
    budget: int
    typos: list[Typo]


class Space:
    def __init__(self, texts: Mapping[str, Text], known_words: Container[str] = ()) -> None:
        self.texts, self._known = texts, known_words
        by_word: dict[tuple[str, int], list[Move]] = {}
        for field, text in texts.items():
            starts = [word.start() for word in re.finditer(r"\S+", text.clean)]
            for typo in (typo for typo in text.typos if typo.cost <= text.budget):
                by_word.setdefault((field, bisect(starts, typo.start)), []).append((field, typo))
        #: For each word, the typos that it can get.
        self.words = list(by_word.values())
        self._running_odds = [
            list(accumulate(REAL_WORD_ODDS if self.makes_a_word(move) else 1 for move in word))
            for word in self.words
        ]

    def draw(self, word: int, random: Random) -> Move:
        # The draw that `Random.choices` makes, without the checks that take most of its time.
        odds = self._running_odds[word]
        return self.words[word][bisect(odds, random.random() * odds[-1])]

    def allows(self, moves: Moves, move: Move) -> bool:
        return move not in moves and move in self.fitting([*moves, move])

    def fitting(self, moves: Iterable[Move]) -> Moves:
        """Those that fit the budget, and touch no earlier one.

        Typos that touched could undo each other, or delete a whole word.
        """
        left = {field: text.budget for field, text in self.texts.items()}
        touched: dict[str, set[int]] = {field: set() for field in self.texts}
        kept = []
        for field, typo in moves:
            places = range(typo.start, typo.end + 1)
            if typo.cost <= left[field] and touched[field].isdisjoint(places):
                kept.append((field, typo))
                touched[field].update(places)
                left[field] -= typo.cost
        return frozenset(kept)

    def has_room(self, moves: Moves) -> bool:
        return edits_in(typo for _, typo in moves) < sum(t.budget for t in self.texts.values())

    def typed(self, moves: Moves) -> dict[str, str]:
        pieces: dict[str, list[str]] = {field: [] for field in self.texts}
        done = dict.fromkeys(self.texts, 0)
        for field, typo in sorted(moves):
            pieces[field] += self.texts[field].clean[done[field] : typo.start], typo.new
            done[field] = typo.end
        return {
            field: "".join(pieces[field]) + text.clean[done[field] :]
            for field, text in self.texts.items()
        }

    def makes_a_word(self, move: Move) -> bool:
        """A typo that makes another word, as `fin` from `fun`, misleads more than gibberish."""
        field, typo = move
        clean = self.texts[field].clean
        before = clean[max(typo.start - _LONGEST_WORD, 0) : typo.start].rpartition(" ")[2]
        after = clean[typo.end : typo.end + _LONGEST_WORD].partition(" ")[0]
        return (before + typo.new + after).strip(punctuation).lower() in self._known


def edits_in(typos: Iterable[Typo]) -> int:
    return sum(typo.cost for typo in typos)
