"""A spell-checker: each unknown word becomes the commonest of the nearest known words.

It needs only symspellpy, because `raybench export` copies this file beside its dictionary:

    correct = Corrector.load("dictionary.json")
    correct("my crad has not arived")  # "my card has not arrived"
"""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from symspellpy import SymSpell, Verbosity

MAX_EDITS = 2
#: A word that touches one of these is a code or a name in a program, and stays as it is.
_JOINERS = frozenset("0123456789_")


class Corrector:
    """Knows the `general` words of a language and the user's `own`, in lower case with counts."""

    def __init__(
        self, general: Mapping[str, int], own: Mapping[str, int], *, case_folded: bool
    ) -> None:
        """`case_folded` is for a list that writes ß as ss. Making the index takes some seconds."""
        self._general, self._own, self._case_folded = general, own, case_folded
        self._totals = sum(general.values()), sum(own.values()) or 1
        self._index = _index(general.keys() | own.keys())
        self.correct_word = lru_cache(maxsize=1 << 18)(self._correct_word)

    @classmethod
    def load(cls, dictionary: str | Path) -> "Corrector":
        return cls(**json.loads(Path(dictionary).read_text(encoding="utf-8")))

    def __call__(self, text: str) -> str:
        """Replace whole words, keeping their capitals and everything between them."""
        runs = ((is_word, "".join(run)) for is_word, run in groupby(text, _is_in_a_word))
        return "".join(
            self.correct_word(run) if is_word and _JOINERS.isdisjoint(run) else run
            for is_word, run in runs
        )

    def _correct_word(self, word: str) -> str:
        lower = word.lower()
        if lower in self._general or lower in self._own:
            return word
        if self._case_folded and word.casefold() in self._general:
            return word
        # At most half of a word may change.
        nearest = self._index.lookup(lower, Verbosity.CLOSEST, min(MAX_EDITS, len(lower) // 2))
        if not nearest:
            return word
        best = min(nearest, key=lambda one: (one.distance, -self._share(one.term), one.term))
        return _with_capitals(best.term, word)

    def _share(self, word: str) -> float:
        """Shares, because a training set's counts would vanish beside those of the whole web."""
        general_total, own_total = self._totals
        return self._general.get(word, 0) / general_total + self._own.get(word, 0) / own_total


def _index(words: Iterable[str]) -> SymSpell:
    index = SymSpell(MAX_EDITS)
    for word in words:
        index.create_dictionary_entry(word, 1)
    return index


def _is_in_a_word(character: str) -> bool:
    """Letters of any script, and their combining marks."""
    return character in _JOINERS or unicodedata.category(character)[0] in "LM"


def _with_capitals(word: str, typed: str) -> str:
    if len(typed) > 1 and typed.isupper():
        return word.upper()
    return "".join(
        letter.upper() if typed[place : place + 1].isupper() else letter
        for place, letter in enumerate(word)
    )
