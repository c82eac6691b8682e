"""Answering with embeddings: exact search over stored parts, and the cosine of a pair."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from raybench._store import Hardware, SystemConditions
from raybench._systems.base import Arrivals, Loaded
from raybench._systems.retrieval.networks import Embedder
from raybench._systems.retrieval.searcher import DocumentIds, Searcher
from raybench._systems.retrieval.vectors import Vectors
from raybench._systems.worker import Worker
from raybench._tasks import Example
from raybench._training.recipe import Precision

Similarity = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
#: The queries that are compared with one part at a time.
_QUERIES_AT_ONCE = 1024


def nearest(
    queries: torch.Tensor, parts: Iterable[pa.Table], similarity: Similarity, depth: int
) -> list[DocumentIds]:
    """Holds one part of the vectors at a time, and the best documents so far."""
    best_scores = torch.empty(len(queries), 0)
    best_ids = np.empty((len(queries), 0), object)
    for part in parts:
        vectors = torch.tensor(part["vector"].combine_chunks().flatten().to_numpy())
        tops = [
            similarity(some, vectors.view(len(part), -1)).topk(min(depth, len(part)))
            for some in queries.split(_QUERIES_AT_ONCE)
        ]
        scores, places = (torch.cat(pieces).cpu() for pieces in zip(*tops, strict=True))
        scores = torch.cat([best_scores, scores], dim=1)
        ids = np.hstack([best_ids, part["id"].to_numpy()[places.numpy()]])
        best_scores, kept = scores.topk(min(depth, scores.shape[1]))
        best_ids = np.take_along_axis(ids, kept.numpy(), axis=1)
    return list(best_ids.tolist())


class _WithEmbedder(Loaded):
    def __init__(
        self, folder: Path, precision: Precision, worker: Worker, prefix: str | None
    ) -> None:
        self.embedder, self.prefix = Embedder(folder, precision, worker), prefix

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        return super().conditions(inputs, clean, answers) | {"precision": self.embedder.precision}

    def tokenizer(self) -> Any:
        return self.embedder.tokenizer

    def hardware(self) -> Hardware:
        return self.embedder.hardware()

    def close(self) -> None:
        self.embedder.close()


class DenseSearcher(_WithEmbedder, Searcher):
    def __init__(
        self,
        folder: Path,
        precision: Precision,
        worker: Worker,
        prefix: str | None,
        vectors: Vectors,
        is_hardened: bool = False,
    ) -> None:
        super().__init__(folder, precision, worker, prefix)
        self.vectors, self._store = vectors, worker.store
        # A hardened model embeds only queries, so the original is loaded if a part is missing.
        self._builder = cache(
            partial(vectors.builder, worker, None if is_hardened else self.embedder)
        )

    def search(self, queries: list[str], depth: int) -> list[DocumentIds]:
        embedded = self.embedder.queries(queries, self.prefix)
        return nearest(embedded, self._parts(), self.embedder.similarity, depth)

    def _parts(self) -> Iterator[pa.Table]:
        vectors, store = self.vectors, self._store
        key, shard = vectors.key, vectors.corpus.stored(store)
        for done, name in enumerate(shard.files, 1):
            yield store.embeddings(key, name) or self._builder()(name)
            self.on_progress(done / len(shard.files))


class PairComparer(_WithEmbedder):
    def ask(self, requests: Sequence[Example]) -> Arrivals:
        first, second = (
            self.embedder.sentences([request[role] for request in requests], self.prefix)
            for role in ("text", "text_pair")
        )
        cosines = enumerate(torch.cosine_similarity(first, second).tolist())
        yield {at: {"prediction": cosine, "is_cosine": True} for at, cosine in cosines}
