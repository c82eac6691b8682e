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
        return random.choices(self.words[word], cum_weights=self._running_odds[word])[0]

    def allows(self, moves: Moves, move: Move) -> bool:
        """Typos never touch, so that they cannot undo each other or delete a whole word."""
        field, typo = move
        others = [other for name, other in moves if name == field]
        is_apart = all(other.end < typo.start or typo.end < other.start for other in others)
        return is_apart and edits_in(others) + typo.cost <= self.texts[field].budget

    def has_room(self, moves: Moves) -> bool:
        return edits_in(typo for _, typo in moves) < sum(t.budget for t in self.texts.values())

    def typed(self, moves: Moves) -> dict[str, str]:
        texts = {field: text.clean for field, text in self.texts.items()}
        for field, typo in sorted(moves, reverse=True):
            texts[field] = texts[field][: typo.start] + typo.new + texts[field][typo.end :]
        return texts

    def makes_a_word(self, move: Move) -> bool:
        """A typo that makes another word, as `fin` from `fun`, misleads more than gibberish."""
        field, typo = move
        clean = self.texts[field].clean
        before = clean[max(typo.start - _LONGEST_WORD, 0) : typo.start].rpartition(" ")[2]
        after = clean[typo.end : typo.end + _LONGEST_WORD].partition(" ")[0]
        return (before + typo.new + after).strip(punctuation).lower() in self._known


def edits_in(typos: Iterable[Typo]) -> int:
    return sum(typo.cost for typo in typos)
