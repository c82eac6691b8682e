"""Answering with embeddings: exact search over stored parts, and the cosine of a pair."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import torch

from raybench._store import Store
from raybench._store.records import Hardware, SystemConditions
from raybench._systems.base import Loaded, Tabular
from raybench._systems.search.embedding import Vectors
from raybench._systems.search.networks import Encoder
from raybench._systems.search.searcher import Ranking, Searcher

Similarity = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
#: The queries that are compared with one part at a time.
_QUERIES_AT_ONCE = 1024


def nearest(
    queries: torch.Tensor, parts: Iterable[pa.Table], similarity: Similarity, depth: int
) -> list[Ranking]:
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


class _WithEncoder(Loaded):
    def __init__(self, encoder: Encoder, prefix: str | None) -> None:
        self._encoder, self._prefix = encoder, prefix

    def conditions(self, inputs: pa.Table, clean: pa.Table, answers: pa.Table) -> SystemConditions:
        return super().conditions(inputs, clean, answers) | {"precision": self._encoder.precision}

    def hardware(self) -> Hardware:
        return self._encoder.hardware()

    def close(self) -> None:
        self._encoder.close()


class DenseSearcher(_WithEncoder, Searcher):
    def __init__(
        self,
        encoder: Encoder,
        prefix: str | None,
        vectors: Vectors,
        store: Store,
        embed: Callable[[str], pa.Table],
    ) -> None:
        """`embed` makes the vectors of a part of the corpus, where the store lacks them."""
        super().__init__(encoder, prefix)
        self._vectors, self._store, self._embed = vectors, store, embed

    def search(self, queries: list[str], depth: int) -> list[Ranking]:
        embedded = self._encoder.queries(queries, self._prefix)
        return nearest(embedded, self._parts(), self._encoder.similarity, depth)

    def _parts(self) -> Iterator[pa.Table]:
        vectors, store = self._vectors, self._store
        key, shard = vectors.key, vectors.corpus.stored(store)
        for done, name in enumerate(shard.files, 1):
            yield store.embeddings(key, name) or self._embed(name)
            self.on_progress(done / len(shard.files))


class PairComparer(_WithEncoder, Tabular):
    def answer(self, inputs: pa.Table) -> pa.Table:
        first, second = (
            self._encoder.sentences(inputs[role].to_pylist(), self._prefix)
            for role in ("text", "text_pair")
        )
        cosines = torch.cosine_similarity(first, second).double().numpy()
        return pa.table({"prediction": cosines, "is_cosine": pa.repeat(True, len(inputs))})
