"""What every search system does once it is loaded."""

from abc import abstractmethod

import pyarrow as pa

from raybench._systems.base import Loaded
from raybench._tasks.retrieval import DEPTH

#: Document ids, best first.
Ranking = list[str]


class Searcher(Loaded):
    def __init__(self) -> None:
        #: Many queries are the same at several levels, and a spell-checker restores more.
        self._known: dict[str, Ranking] = {}

    @abstractmethod
    def search(self, queries: list[str], depth: int) -> list[Ranking]: ...

    def answer(self, inputs: pa.Table, **options: int) -> pa.Table:
        queries = inputs["text"].to_pylist()
        if new := [query for query in dict.fromkeys(queries) if query not in self._known]:
            self._known.update(zip(new, self.search(new, DEPTH), strict=True))
        rankings = [self._known[query] for query in queries]
        return pa.table({"prediction": pa.array(rankings, pa.list_(pa.string()))})
