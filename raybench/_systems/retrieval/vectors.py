"""One model's embeddings of one corpus, with a file for each of the corpus's parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from raybench._keys import make_key
from raybench._store import Store, with_retries
from raybench._systems.pretrained.resolving import Pretrained
from raybench._systems.retrieval.searcher import Corpus
from raybench._systems.worker import Worker
from raybench._training.recipe import Precision

if TYPE_CHECKING:
    from raybench._systems.retrieval.networks import Embedder

#: At a usual width.
_VECTOR_BYTES = 4 * 768


@dataclass(frozen=True)
class Vectors:
    corpus: Corpus
    model: Pretrained
    precision: Precision
    document_prefix: str | None

    @property
    def key(self) -> str:
        return make_key("embeddings", self)

    def size(self) -> int:
        return self.corpus.documents * _VECTOR_BYTES

    def missing_parts(self, store: Store) -> list[str]:
        return sorted(set(self.corpus.stored(store).files) - store.embedded_parts(self.key))

    def builder(
        self, worker: Worker, loaded: "Embedder | None" = None
    ) -> Callable[[str], pa.Table]:
        """`loaded` is this model, if it is in memory already."""
        from raybench._systems.retrieval.networks import Embedder, vector_column

        embedder = loaded or Embedder(self.model.fetch(worker), self.precision, worker)
        store, shard = worker.store, with_retries(self.corpus.stored, worker.store)

        def build(name: str) -> pa.Table:
            part = with_retries(store.part, shard, name)
            vectors = embedder.documents(part["text"].to_pylist(), self.document_prefix)
            table = pa.table({"id": part["id"], "vector": vector_column(vectors)})
            with_retries(store.save_embeddings, self.key, name, table)
            return table

        return build
