"""What every search system does once it is loaded."""

from abc import abstractmethod
from collections.abc import Sequence

from raybench._systems.base import Arrivals, Loaded
from raybench._tasks.base import Example
from raybench._tasks.retrieval import DEPTH

#: Document ids, best first.
Ranking = list[str]


class Searcher(Loaded):
    @abstractmethod
    def search(self, queries: list[str], depth: int) -> list[Ranking]: ...

    def ask(self, requests: Sequence[Example]) -> Arrivals:
        rankings = self.search([request["text"] for request in requests], DEPTH)
        yield {at: {"prediction": ranking} for at, ranking in enumerate(rankings)}
