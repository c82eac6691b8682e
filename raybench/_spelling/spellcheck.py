"""The `spellcheck` defence: each unknown word becomes the commonest of the nearest known words."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from raybench._noise.chunk import Chunk, chunks
from raybench._noise.edits import Edited, Splices, edit
from raybench._noise.words import distance, find_words, match_case
from raybench._spelling.vocabulary import english, frequent_words

if TYPE_CHECKING:
    from raybench._spelling.index import Index

SPELLCHECK_VERSION = 1
Words = frozenset[tuple[str, int]]
#: A dictionary, a language's code, or None for English.
General = Words | str | None


class Spellchecker:
    """Knows the words of `vocabulary`, and those of English, or of a `language` or `dictionary`.

    It is cheap to make and to pickle. The search index is built on first use, once in a process.
    """

    def __init__(
        self,
        vocabulary: Mapping[str, int],
        language: str | None = None,
        dictionary: Mapping[str, int] | None = None,
    ) -> None:
        self._vocabulary = frozenset(vocabulary.items())
        self._general: General = frozenset(dictionary.items()) if dictionary else language

    def correct(self, texts: pa.Array) -> Edited:
        """Replace whole words, keeping their capitals and everything between them."""
        correction = _corrector(self._vocabulary, self._general)
        return edit((chunk, _corrections(chunk, correction), None) for _, chunk in chunks(texts))

    def count_rewritten(self, texts: pa.Array) -> tuple[int, int]:
        """How many of the texts' words it would change, and how many they have."""
        correction = _corrector(self._vocabulary, self._general)
        words = [word for _, chunk in chunks(texts) for word in find_words(chunk)[2]]
        return sum(word != correction(word) for word in words), len(words)


def _corrections(chunk: Chunk, correction: Callable[[str], str]) -> Splices:
    starts, lengths, words = find_words(chunk)
    corrected = list(map(correction, words))
    changed = [index for index, word in enumerate(words) if word != corrected[index]]
    costs = np.array([distance(words[index], corrected[index]) for index in changed], np.int64)
    new_words = [corrected[index] for index in changed]
    return Splices.of_words(starts[changed], lengths[changed], new_words, costs)


@lru_cache(maxsize=4)
def _corrector(vocabulary: Words, source: General) -> Callable[[str], str]:
    from raybench._spelling.index import Index

    (general, index), own = _general(source), dict(vocabulary)
    general_total, own_total = sum(general.values()), sum(own.values()) or 1
    indexes = index, Index(own.keys() - general.keys())

    def rank(candidate: tuple[int, str]) -> tuple[int, float, str]:
        # Shares, because a training set's counts would vanish beside those of the whole web.
        edits, word = candidate
        return edits, -(general.get(word, 0) / general_total + own.get(word, 0) / own_total), word

    @lru_cache(maxsize=1 << 18)
    def correction(word: str) -> str:
        lower = word.lower()
        # wordfreq writes ß as ss.
        if lower in general or lower in own or (source and word.casefold() in general):
            return word
        candidates = [candidate for index in indexes for candidate in index.nearest(lower)]
        return match_case(min(candidates, key=rank)[1], word) if candidates else word

    return correction


@lru_cache(maxsize=2)
def _general(source: General) -> tuple[Mapping[str, int], "Index"]:
    from raybench._spelling.index import Index

    if isinstance(source, str):
        words = frequent_words(source)
    else:
        words = dict(source) if source else english()
    return words, Index(words)
