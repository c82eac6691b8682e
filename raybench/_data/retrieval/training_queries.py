"""The texts that a query encoder is hardened on. They need no judgements."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

from raybench._data.parts import write_parts
from raybench._data.source import Split
from raybench._errors import InputError
from raybench._tasks.roles import Role

#: Without `limit.train`, phrases from the corpus make up this many texts. A small corpus gives
#: only so many for each of its distinct words.
USUAL_TEXTS, TEXTS_A_WORD = 4_000, 3
MOST_WORDS = 4
_TEXT, _PUNCTUATION = Role("text", "text"), ".,;:!?()[]\"'"


def write_training_queries(
    queries: Iterable[str], tested: Collection[str], corpus: Path, limit: int | None, folder: Path
) -> Split:
    """The user's own queries, but none that is tested, and then phrases from the corpus's parts."""

    def documents() -> Iterator[list[str]]:
        for part in sorted(corpus.iterdir()):
            yield from map(str.split, pq.read_table(part)["text"].to_pylist())

    held_out = {"", *map(_plain, tested)}
    texts = [query for query in dict.fromkeys(queries) if _plain(query) not in held_out][:limit]
    counts = Counter(_plain(word) for words in documents() for word in words)
    wanted = limit or min(USUAL_TEXTS, TEXTS_A_WORD * len(counts))
    texts += _phrases(documents, counts, wanted - len(texts))
    if not texts:
        raise InputError("the corpus has no words to harden a model on. Give queries as `train`.")
    batch = pa.record_batch({"row": range(len(texts)), "text": texts})
    return write_parts([batch], [_TEXT], _TEXT, folder)


def _phrases(
    documents: Callable[[], Iterator[list[str]]], counts: Counter[str], wanted: int
) -> Iterator[str]:
    """A few words around each drawn word. People search for rare words, so those are drawn more."""
    weights = {word: count**-0.5 for word, count in counts.items() if word.isalpha()}
    if wanted <= 0 or not weights:
        return
    # Only `random()` is promised to give the same numbers in every version of Python.
    draw = Random(0).random
    # Systematic sampling: a word is drawn whenever the running weight passes another gap.
    gap = sum(counts[word] * weight for word, weight in weights.items()) / wanted
    running = gap / 2
    for words in documents():
        for at, word in enumerate(words):
            running += weights.get(_plain(word), 0)
            while running >= gap:
                running -= gap
                length = 1 + int(draw() * MOST_WORDS)
                start = max(at - int(draw() * length), 0)
                yield " ".join(words[start : start + length]).strip(_PUNCTUATION)


def _plain(text: str) -> str:
    return " ".join(text.split()).strip(_PUNCTUATION).casefold()
