"""A sentence-transformers model, and the embeddings of its corpus."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from raybench._keys import make_key
from raybench._store import Attempt, Store
from raybench._store.retries import with_retries
from raybench._systems.base import Loaded, Needs, System
from raybench._systems.checkpoints import Checkpoint, FromCheckpoint
from raybench._systems.search.corpus import Corpus
from raybench._systems.search.spec import SearchSpec
from raybench._systems.work import TextSize, Work
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import Precision

if TYPE_CHECKING:
    from raybench._systems.search.networks import Encoder

#: For a forecast: the bytes of one vector, at a usual width.
_VECTOR_BYTES = 4 * 768


@dataclass(frozen=True)
class Vectors:
    """One model's embeddings of one corpus, with a file for each of the corpus's parts."""

    corpus: Corpus
    model: Checkpoint
    precision: Precision
    document_prefix: str | None

    @property
    def key(self) -> str:
        return make_key("embeddings", self)

    @property
    def work(self) -> Work:
        documents = self.corpus.documents
        operations = 2 * self.model.matrix_weights * documents * self.corpus.tokens_each
        return Work(operations, bytes_stored=documents * _VECTOR_BYTES)

    def missing_parts(self, store: Store) -> list[str]:
        return sorted(set(self.corpus.stored(store).files) - store.embedded_parts(self.key))

    def builder(self, worker: Worker) -> Callable[[str], object]:
        from raybench._systems.search.networks import Encoder

        encoder, store = Encoder(self.model, self.precision, worker), worker.store
        return partial(self.embed, encoder, store, with_retries(lambda: self.corpus.stored(store)))

    def embed(self, encoder: "Encoder", store: Store, shard: Attempt, name: str) -> pa.Table:
        part = with_retries(lambda: store.part(shard, name))
        vectors = encoder.documents(part["text"].to_pylist(), self.document_prefix)
        column = pa.FixedSizeListArray.from_arrays(vectors.numpy().ravel(), vectors.shape[1])
        table = pa.table({"id": part["id"], "vector": column})
        with_retries(partial(store.save_embeddings, self.key, name, table))
        return table


@dataclass(frozen=True)
class Embedding(FromCheckpoint, System):
    kind = "embedding"
    spec = SearchSpec
    needs = Needs.INFERENCE

    #: None where it compares pairs of texts.
    corpus: Corpus | None
    model: Checkpoint
    precision: Precision
    #: None leaves the model's own prompt.
    query_prefix: str | None = None
    document_prefix: str | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        names = "query_prefix", "document_prefix", "precision"
        return {name: getattr(self, name) for name in names}

    @property
    def note(self) -> str | None:
        if self.model.files and "modules.json" not in self.model.files:
            return "is not saved as a sentence-transformers model, so it gets the default pooling"
        return None if self.corpus else "scores each pair by the cosine of its embeddings"

    @property
    def index(self) -> Vectors | None:
        if self.corpus is None:
            return None
        return Vectors(self.corpus, self.model, self.precision, self.document_prefix)

    def load(self, task: Task, worker: Worker) -> Loaded:
        from raybench._systems.search.dense import DenseSearcher, PairComparer
        from raybench._systems.search.networks import Encoder

        encoder = Encoder(self.model, self.precision, worker)
        if self.index:
            return DenseSearcher(encoder, self.query_prefix, self.index, worker.store)
        return PairComparer(encoder, self.query_prefix)

    def work(self, task: Task, text: TextSize, *, training: bool) -> Work:
        comparisons = text.examples * self.corpus.documents if self.corpus else 0
        return Work(2 * self.model.matrix_weights * text.tokens + comparisons * _VECTOR_BYTES / 2)
