"""What every search system has: a corpus in the store, and a way to rank it for a query."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from raybench._keys import NOT_HASHED, Unresolved
from raybench._store import Attempt, Store
from raybench._systems.base import Arrivals, Loaded
from raybench._tasks import DEPTH, Example

#: Document ids, best first.
DocumentIds = list[str]


@dataclass(frozen=True)
class Corpus:
    shard: str | Unresolved
    documents: int = field(default=0, metadata=NOT_HASHED)

    def stored(self, store: Store) -> Attempt:
        """This lists all the parts, so keep it while working through them."""
        return store.whole_shard(str(self.shard))

    def parts(self, store: Store) -> Iterator[pa.Table]:
        return store.shard_parts(str(self.shard))

    def texts(self, store: Store, ids: Collection[str]) -> dict[str, str]:
        wanted = pa.array(ids, pa.string())
        found = (part.filter(pc.is_in(part["id"], wanted)) for part in self.parts(store))
        return {row["id"]: row["text"] for part in found for row in part.to_pylist()}


class Searcher(Loaded):
    @abstractmethod
    def search(self, queries: list[str], depth: int) -> list[DocumentIds]: ...

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        rankings = self.search([request["text"] for request in requests], DEPTH)
        yield {at: {"prediction": ranking} for at, ranking in enumerate(rankings)}
