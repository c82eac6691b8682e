"""BM25 through bm25s, set up as MTEB's baseline is: English stems, and no stop words."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import numpy as np
import regex

from raybench._store import Hardware, Store
from raybench._systems.base import About, Needs, System
from raybench._systems.retrieval.searcher import Corpus, DocumentIds, Searcher
from raybench._systems.worker import Worker
from raybench._tasks import UNSPACED_RUN, WORD, Task

BM25 = "bm25"


_PARAMETERS = {"method": "lucene", "k1": 1.5, "b": 0.75}


@dataclass(frozen=True)
class Bm25(System):
    kind, needs = BM25, Needs.CORE

    corpus: Corpus
    #: Raise this when a change alters the rankings.
    bm25_version: int = 1
    #: Set for a corpus that MTEB's way of finding words would fail on.
    any_script: bool | None = None

    @property
    def about(self) -> About:
        return About(BM25, f"version {self.bm25_version}", _PARAMETERS)

    def load(self, task: Task, worker: Worker) -> "LoadedBm25":
        return LoadedBm25(self.corpus, worker.store, bool(self.any_script))


class LoadedBm25(Searcher):
    def __init__(self, corpus: Corpus, store: Store, any_script: bool = False) -> None:
        import bm25s
        from Stemmer import Stemmer

        self._ids: list[str] = []

        def texts() -> Iterator[str]:
            for part in corpus.parts(store):
                self._ids += part["id"].to_pylist()
                yield from part["text"].to_pylist()

        as_mteb = partial(
            bm25s.tokenize, stopwords="en", stemmer=Stemmer("english"), show_progress=False
        )

        def in_any_script(texts: Iterable[str], **options: Any) -> Any:
            return as_mteb(map(_spaced, texts), token_pattern=r"\S+", **options)

        self._tokenize: Callable[..., Any] = in_any_script if any_script else as_mteb
        self._index = bm25s.BM25(**_PARAMETERS)
        self._index.index(self._tokenize(texts()), show_progress=False)

    def search(self, queries: list[str], depth: int) -> list[DocumentIds]:
        return [self._best(words, depth) for words in self._tokenize(queries, return_ids=False)]

    def hardware(self) -> Hardware:
        return super().hardware() | {"versions": {"bm25s": version("bm25s")}}

    def _best(self, words: list[str], depth: int) -> DocumentIds:
        if not (known := self._index.get_tokens_ids(words)):
            return []
        scores = self._index.get_scores_from_ids(known)
        # A document that has none of the words is not found, wherever it stands in the corpus.
        found = np.flatnonzero(scores > 0)
        return [self._ids[at] for at in found[np.argsort(-scores[found], kind="stable")[:depth]]]


def _spaced(text: str) -> str:
    """Its terms. Where words have no spaces, those are each letter and each pair of neighbours."""
    terms = [word for word in WORD.findall(UNSPACED_RUN.sub(" ", text)) if word[1:]]
    for run in UNSPACED_RUN.findall(text):
        letters = regex.findall(r"\X", run)
        terms += [*letters, *map("".join, pairwise(letters))]
    return " ".join(terms)
