"""A cross-encoder that puts another system's best documents in a new order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from raybench._keys import Unresolved
from raybench._store import Hardware
from raybench._systems.abilities import Index, index_of
from raybench._systems.base import About, Arrivals, Loaded, Needs, System
from raybench._systems.pretrained.resolving import Pretrained
from raybench._systems.retrieval.bm25 import Bm25
from raybench._systems.retrieval.embedding import Embedding
from raybench._systems.retrieval.searcher import Searcher
from raybench._systems.worker import Worker
from raybench._tasks import DEPTH, Example, Task
from raybench._training.recipe import Precision

#: Enough pairs to sort into even batches, and few enough to show progress.
_PAIRS_AT_ONCE = 512


@dataclass(frozen=True)
class Reranked(System):
    kind, needs = "reranked", Needs.INFERENCE

    first: Embedding | Bm25
    model: Pretrained
    depth: int
    precision: Precision

    @property
    def about(self) -> About:
        first = self.first.about
        settings = {
            "first_stage": self.first.kind,
            "depth": self.depth,
            "precision": self.precision,
        }
        own = self.model.about({**first.parameters, **settings}, note=first.note)
        is_read = isinstance(own.revision, str) and isinstance(first.revision, str)
        return replace(
            own,
            revision=f"{own.revision} over {first.revision}" if is_read else Unresolved(own.source),
            local_files=first.local_files + own.local_files,
            size=first.size + own.size,
        )

    def index(self) -> Index | None:
        return index_of(self.first)

    def load(self, task: Task, worker: Worker) -> Loaded:
        return _Reranker(self, task, worker)


class _Reranker(Loaded):
    def __init__(self, system: Reranked, task: Task, worker: Worker) -> None:
        from raybench._systems.retrieval.networks import PairScorer

        assert system.first.corpus
        self._corpus, self._depth, self._store = system.first.corpus, system.depth, worker.store
        self._scorer = PairScorer(system.model.fetch(worker), system.precision, worker)
        first = system.first.load(task, worker)
        assert isinstance(first, Searcher)
        self._first = first

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        queries, top = [request["text"] for request in requests], self._depth
        rankings = self._first.search(queries, max(DEPTH, top))
        documents = {document for found in rankings for document in found[:top]}
        texts, size = self._corpus.texts(self._store, documents), _PAIRS_AT_ONCE // top + 1
        for start in range(0, len(queries), size):
            batch = range(start, min(start + size, len(queries)))
            pairs = [(at, document) for at in batch for document in rankings[at][:top]]
            scores = self._scorer.scores([(queries[at], texts[document]) for at, document in pairs])
            score = dict(zip(pairs, scores, strict=True))
            best = {
                at: sorted(rankings[at][:top], key=lambda document: -score[at, document])
                for at in batch
            }
            yield {at: {"prediction": [*best[at], *rankings[at][top:]][:DEPTH]} for at in batch}

    def tokenizer(self) -> Any:
        return self._scorer.tokenizer

    def hardware(self) -> Hardware:
        return self._scorer.hardware()

    def close(self) -> None:
        self._first.close()
        self._scorer.close()
