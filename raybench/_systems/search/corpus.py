"""The corpus that a system searches, as the store holds it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from raybench._keys import NOT_HASHED, Unresolved
from raybench._store import Attempt, Store
from raybench._systems.work import tokens_in


@dataclass(frozen=True)
class Corpus:
    shard: str | Unresolved
    documents: int = field(default=0, metadata=NOT_HASHED)
    characters: int = field(default=0, metadata=NOT_HASHED)

    @property
    def tokens_each(self) -> float:
        """For a forecast. Most models read only the start of a long document."""
        return min(tokens_in(self.characters / (self.documents or 1)), 400)

    def stored(self, store: Store) -> Attempt:
        """This lists all the parts, so keep it while working through them."""
        return store.whole_shard(str(self.shard))

    def parts(self, store: Store) -> Iterator[pa.Table]:
        return store.parts(self.stored(store))

    def texts(self, store: Store, ids: Collection[str]) -> dict[str, str]:
        wanted = pa.array(ids, pa.string())
        found = (part.filter(pc.is_in(part["id"], wanted)) for part in self.parts(store))
        return {row["id"]: row["text"] for part in found for row in part.to_pylist()}
