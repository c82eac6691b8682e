"""A sentence-transformers model, and the embeddings of its corpus."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from raybench._keys import NOT_HASHED, make_key
from raybench._store import Attempt, Store
from raybench._store.retries import with_retries
from raybench._systems.base import Loaded, Needs, Trainable, Trainer, TrainingData, Usage
from raybench._systems.checkpoints import Checkpoint, FromCheckpoint
from raybench._systems.search.corpus import Corpus
from raybench._systems.search.spec import SearchSpec
from raybench._systems.work import TextSize, Work, training_work
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import Precision, Recipe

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

    def builder(self, worker: Worker) -> Callable[[str], pa.Table]:
        from raybench._systems.search.networks import Encoder

        encoder, store = Encoder(self.model.fetch(worker), self.precision, worker), worker.store
        return partial(self.embed, encoder, store, with_retries(lambda: self.corpus.stored(store)))

    def embed(self, encoder: "Encoder", store: Store, shard: Attempt, name: str) -> pa.Table:
        from raybench._systems.search.networks import vector_column

        part = with_retries(lambda: store.part(shard, name))
        vectors = encoder.documents(part["text"].to_pylist(), self.document_prefix)
        table = pa.table({"id": part["id"], "vector": vector_column(vectors)})
        with_retries(partial(store.save_embeddings, self.key, name, table))
        return table


@dataclass(frozen=True)
class Embedding(FromCheckpoint, Trainable):
    kind = "embedding"
    spec = SearchSpec
    needs = Needs.INFERENCE
    hardening_version = 2

    #: None where it compares pairs of texts.
    corpus: Corpus | None
    model: Checkpoint
    precision: Precision
    #: None leaves the model's own prompt.
    query_prefix: str | None = None
    document_prefix: str | None = None
    #: For hardening its query encoder. Only then is it part of a key, that of the fit.
    recipe: Recipe = field(default=Recipe(), metadata=NOT_HASHED)

    @property
    def training_recipe(self) -> Recipe:
        return self.recipe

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

        encoder, store = Encoder(self.model.fetch(worker), self.precision, worker), worker.store
        if not (index := self.index):
            return PairComparer(encoder, self.query_prefix)
        embed = partial(index.embed, encoder, store, index.corpus.stored(store))
        return DenseSearcher(encoder, self.query_prefix, index, store, embed)

    def load_trained(self, task: Task, worker: Worker, weights: Path) -> Loaded:
        from raybench._systems.search.networks import Encoder

        return self._with_query_encoder(Encoder(weights, "fp32", worker), worker)

    def start_training(self, task: Task, worker: Worker, data: TrainingData) -> Trainer:
        from raybench._systems.search.networks import Encoder
        from raybench._systems.search.query_encoder import QueryEncoder

        encoder = Encoder(self.model.fetch(worker), "fp32", worker)
        steps = QueryEncoder(self, encoder).training(worker, data)
        return Trainer(self._with_query_encoder(encoder, worker), steps, encoder.save)

    def work(self, task: Task, text: TextSize, *, training: bool) -> Work:
        reading = 2 * self.model.matrix_weights * text.tokens
        if training:
            return training_work(self.recipe, text.examples, reading, self.size)
        comparisons = text.examples * self.corpus.documents if self.corpus else 0
        return Work(reading + comparisons * _VECTOR_BYTES / 2)

    def export(self, task: Task, worker: Worker, weights: Path | None, folder: Path) -> Usage:
        from raybench._systems.search.export import export_embedding

        return export_embedding(self, worker, weights, folder)

    def _with_query_encoder(self, encoder: "Encoder", worker: Worker) -> Loaded:
        """Documents keep the original model's vectors, so that is loaded if any are missing."""
        from raybench._systems.search.dense import DenseSearcher

        index = self.index
        assert index, "only retrieval is hardened"
        original = cache(partial(index.builder, worker))
        return DenseSearcher(
            encoder, self.query_prefix, index, worker.store, lambda part: original()(part)
        )
