"""A cross-encoder that puts another system's best documents in a new order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from raybench._keys import Unresolved
from raybench._store.records import Hardware
from raybench._systems.base import Arrivals, Index, Loaded, Needs, System
from raybench._systems.checkpoints import Checkpoint
from raybench._systems.search.bm25 import Bm25
from raybench._systems.search.corpus import Corpus
from raybench._systems.search.embedding import Embedding
from raybench._systems.search.searcher import Searcher
from raybench._systems.search.spec import SearchSpec
from raybench._systems.work import TextSize, Work
from raybench._systems.worker import LocalFiles, Worker
from raybench._tasks import Task
from raybench._tasks.base import Example
from raybench._tasks.retrieval import DEPTH
from raybench._training.recipe import Precision

#: Enough pairs to sort into even batches, and few enough to show progress.
_PAIRS_AT_ONCE = 512


@dataclass(frozen=True)
class Reranked(System):
    kind = "reranked"
    spec = SearchSpec
    needs = Needs.INFERENCE

    first: Embedding | Bm25
    model: Checkpoint
    depth: int
    precision: Precision

    @property
    def corpus(self) -> Corpus:
        assert self.first.corpus
        return self.first.corpus

    @property
    def source(self) -> str:
        return self.model.path

    @property
    def revision(self) -> str | Unresolved:
        if isinstance(self.first.revision, Unresolved) or isinstance(
            self.model.revision, Unresolved
        ):
            return Unresolved(self.source)
        return f"{self.model.revision} over {self.first.revision}"

    @property
    def parameters(self) -> dict[str, Any]:
        own = {"first_stage": self.first.kind, "depth": self.depth, "precision": self.precision}
        return self.first.parameters | own

    @property
    def local_files(self) -> tuple[LocalFiles, ...]:
        return (*self.first.local_files, *self.model.local_files)

    @property
    def size(self) -> int:
        return self.first.size + self.model.size

    @property
    def note(self) -> str | None:
        return self.first.note

    @property
    def index(self) -> Index | None:
        return self.first.index

    def load(self, task: Task, worker: Worker) -> Loaded:
        return _Reranker(self, task, worker)

    def work(self, task: Task, text: TextSize, *, training: bool) -> Work:
        tokens = self.depth * (text.tokens + text.examples * self.corpus.tokens_each)
        first = self.first.work(task, text, training=training)
        return first + Work(2 * self.model.matrix_weights * tokens)


class _Reranker(Loaded):
    def __init__(self, system: Reranked, task: Task, worker: Worker) -> None:
        from raybench._systems.search.networks import PairScorer

        self._system, self._store = system, worker.store
        self._scorer = PairScorer(system.model.fetch(worker), system.precision, worker)
        first = system.first.load(task, worker)
        assert isinstance(first, Searcher)
        self._first = first

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        queries, top = [request["text"] for request in requests], self._system.depth
        rankings = self._first.search(queries, max(DEPTH, top))
        documents = {document for found in rankings for document in found[:top]}
        texts, size = self._system.corpus.texts(self._store, documents), _PAIRS_AT_ONCE // top + 1
        for start in range(0, len(queries), size):
            batch = range(start, min(start + size, len(queries)))
            pairs = [(at, document) for at in batch for document in rankings[at][:top]]
            scores = self._scorer.scores([(queries[at], texts[one]) for at, one in pairs])
            score = dict(zip(pairs, scores, strict=True))
            best = {at: sorted(rankings[at][:top], key=lambda one: -score[at, one]) for at in batch}
            yield {at: {"prediction": [*best[at], *rankings[at][top:]][:DEPTH]} for at in batch}

    def hardware(self) -> Hardware:
        return self._scorer.hardware()

    def close(self) -> None:
        self._first.close()
        self._scorer.close()
