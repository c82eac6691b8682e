"""A sentence-transformers model as a system."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raybench._keys import NOT_HASHED
from raybench._systems.abilities import Instructions, Trainer, TrainingData
from raybench._systems.base import About, Loaded, Needs, System
from raybench._systems.pretrained.resolving import Pretrained
from raybench._systems.retrieval.searcher import Corpus
from raybench._systems.retrieval.vectors import Vectors
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import Precision, Recipe

if TYPE_CHECKING:
    from raybench._systems.retrieval.dense import DenseSearcher

_SNIPPETS = Path(__file__).with_name("snippets")
_QUERIES_ONLY = (
    "This model is for queries only. Keep the index that you have, and embed new documents with "
    "the original model. Its vocabulary may hold misspelt parts of words from the corpus and the "
    "training queries."
)


@dataclass(frozen=True)
class Embedding(System):
    kind, needs, hardening_version = "embedding", Needs.INFERENCE, 2

    #: None where it compares pairs of texts.
    corpus: Corpus | None
    model: Pretrained
    precision: Precision
    #: None leaves the model's own prompt.
    query_prefix: str | None = None
    document_prefix: str | None = None
    #: For hardening its query encoder. Only then is it part of a key, that of the fit.
    recipe: Recipe = field(default=Recipe(), metadata=NOT_HASHED)

    @property
    def about(self) -> About:
        note = None if self.corpus else "scores each pair by the cosine of its embeddings"
        if self.model.files and "modules.json" not in self.model.files:
            note = "is not saved as a sentence-transformers model, so it gets the default pooling"
        names = "query_prefix", "document_prefix", "precision"
        return self.model.about({name: getattr(self, name) for name in names}, note=note)

    def index(self) -> Vectors | None:
        if not self.corpus:
            return None
        return Vectors(self.corpus, self.model, self.precision, self.document_prefix)

    def training_recipe(self) -> Recipe:
        return self.recipe

    def load(self, task: Task, worker: Worker) -> Loaded:
        from raybench._systems.retrieval.dense import DenseSearcher, PairComparer

        arguments = self.model.fetch(worker), self.precision, worker, self.query_prefix
        index = self.index()
        return DenseSearcher(*arguments, index) if index else PairComparer(*arguments)

    def load_trained(self, task: Task, worker: Worker, weights: Path) -> "DenseSearcher":
        from raybench._systems.retrieval.dense import DenseSearcher

        index = self.index()
        assert index, "only retrieval is hardened"
        return DenseSearcher(weights, "fp32", worker, self.query_prefix, index, is_hardened=True)

    def start_training(self, task: Task, worker: Worker, data: TrainingData) -> Trainer:
        from raybench._systems.retrieval.query_encoder import QueryEncoder

        loaded = self.load_trained(task, worker, self.model.fetch(worker))
        steps = QueryEncoder(loaded, self.precision).training(worker, data, self.recipe)
        return Trainer(loaded, steps, loaded.embedder.save)

    def export(
        self, task: Task, worker: Worker, weights: Path | None, folder: Path
    ) -> Instructions:
        from raybench._systems.retrieval.networks import Embedder

        Embedder(weights or self.model.fetch(worker), "fp32", worker).save(folder)
        return self._instructions(is_hardened=bool(weights))

    def instructions(self, task: Task, config: Mapping[str, Any]) -> Instructions:
        return self._instructions(is_hardened=True)

    def _instructions(self, *, is_hardened: bool) -> Instructions:
        snippet = "embed_query" if self.corpus else "compare_pair"
        code = (_SNIPPETS / f"{snippet}.txt").read_text().format(prefix=self.query_prefix)
        notes = [_QUERIES_ONLY] if is_hardened else []
        if self.corpus and self.document_prefix:
            notes.append(f"Documents were embedded with the prefix {self.document_prefix!r}.")
        function = "embed_query" if self.corpus else "predict"
        return Instructions(("sentence-transformers",), code, function, tuple(notes))
