"""The `spellcheck` defence: the corrector on Arrow texts, with edits that labels can follow."""

import json
import shutil
import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from raybench._noise.chunk import Chunk, chunks
from raybench._noise.edits import Edited, Splices, edit
from raybench._noise.words import distance, find_words
from raybench._spelling.vocabulary import english, frequent_words

if TYPE_CHECKING:
    from raybench._spelling.corrector import Corrector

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
        correction = self._corrector.correct_word
        return edit((chunk, _corrections(chunk, correction), None) for _, chunk in chunks(texts))

    def count_rewritten(self, texts: pa.Array) -> tuple[int, int]:
        """How many of the texts' words it would change, and how many they have."""
        correction = self._corrector.correct_word
        words = [word for _, chunk in chunks(texts) for word in find_words(chunk)[2]]
        return sum(word != correction(word) for word in words), len(words)

    def seconds_for(self, texts: list[str]) -> float:
        """The CPU time that the exported corrector takes, once loaded, for texts new to it."""
        corrector = self._corrector
        corrector.correct_word.cache_clear()
        started = time.thread_time()
        for text in texts:
            corrector(text)
        return time.thread_time() - started

    def export(self, folder: Path) -> None:
        shutil.copyfile(Path(__file__).with_name("corrector.py"), folder / "corrector.py")
        # Sorted, because the order in which the words were counted would give sentences away.
        words = json.dumps(_words(self._vocabulary, self._general), sort_keys=True, indent=0)
        (folder / "dictionary.json").write_text(words)

    @property
    def _corrector(self) -> "Corrector":
        return _corrector(self._vocabulary, self._general)


def _corrections(chunk: Chunk, correction: Callable[[str], str]) -> Splices:
    starts, lengths, words = find_words(chunk)
    corrected = list(map(correction, words))
    changed = [index for index, word in enumerate(words) if word != corrected[index]]
    costs = np.array([distance(words[index], corrected[index]) for index in changed], np.int64)
    new_words = [corrected[index] for index in changed]
    return Splices.of_words(starts[changed], lengths[changed], new_words, costs)


@lru_cache(maxsize=2)
def _corrector(vocabulary: Words, source: General) -> "Corrector":
    from raybench._spelling.corrector import Corrector

    return Corrector(**_words(vocabulary, source))


def _words(vocabulary: Words, source: General) -> dict[str, Any]:
    """The arguments of a `Corrector`."""
    if isinstance(source, str):
        general = frequent_words(source)
    else:
        general = dict(source) if source else english()
    return {"general": general, "own": dict(vocabulary), "case_folded": source is not None}
